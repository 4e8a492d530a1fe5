// The 17 collectives. Each converts only the arguments that matter to the calling rank.

#include "api/c/collective.hpp"

namespace minimpi::c {
namespace {

// One buffer, which holds a single block or equal ones.
struct Data {
  const void* buffer;
  MPI_Count count;
  MPI_Datatype type;
};

// One buffer of unequal blocks. Types is one datatype, or an array of them.
template <class Types>
struct Scattered {
  const void* buffer;
  IntegerArray counts;
  IntegerArray displacements;
  Types types;
};
using Varied = Scattered<MPI_Datatype>;
using Mixed = Scattered<const MPI_Datatype*>;

[[gnu::always_inline]] inline Payload single(Description& it, const Data& data) {
  return it.payload(data.buffer, data.count, data.type);
}

// Null unless the data is one run of bytes.
const std::byte* start_of(const Payload& data) {
  return data.contiguous() && data.size() != 0 ? data.data() : nullptr;
}

// Converts a buffer that has a block for each peer, and returns the start of this rank's block.
const std::byte* for_each_peer(Description& it, const Data& data, Payload& whole,
                               std::span<const Payload>& /*blocks*/) {
  const Communicator& peers = it.comm.peers;
  whole = it.blocks(data.buffer, data.count, data.type, peers.size());
  if (it.comm.is_inter() || start_of(whole) == nullptr) return nullptr;
  return whole.data() + peers.rank() * data.count * to_datatype(data.type).size();
}

template <class Types>
const std::byte* for_each_peer(Description& it, const Scattered<Types>& data, Payload& /*whole*/,
                               std::span<const Payload>& blocks) {
  const Communicator& peers = it.comm.peers;
  blocks = it.cut(data.buffer, data.counts, data.displacements, data.types, peers.size());
  return it.comm.is_inter() ? nullptr : start_of(blocks[static_cast<std::size_t>(peers.rank())]);
}

[[noreturn]] void reject_same_buffer() {
  reject(MPI_ERR_BUFFER, "the send and receive buffers are the same; use MPI_IN_PLACE");
}

void check_apart(const std::byte* send, const std::byte* recv) {
  if (send != nullptr && send == recv) reject_same_buffer();
}

// Notes whether the buffer is MPI_IN_PLACE, which intercommunicators lack.
bool in_place(Description& it, const void* buffer) {
  return it.call.in_place = buffer == MPI_IN_PLACE && !it.comm.is_inter();
}

// What a rank is in a rooted collective. Only on an intercommunicator is the root not a member
// too, and are there ranks that are neither.
struct Part {
  bool root;
  bool member;
};

Part part_in(Description& it, int root) {
  const Communicator& peers = it.comm.peers;
  it.call.root = root;
  if (root >= 0 && root < peers.size()) return {root == peers.rank() && !it.comm.is_inter(), true};
  if (!it.comm.is_inter() || (root != MPI_ROOT && root != MPI_PROC_NULL)) {
    reject(MPI_ERR_ROOT, "invalid root {}: the communicator has {} ranks", root, peers.size());
  }
  return {root == MPI_ROOT, false};
}

void finish_as(Description& it, Collective kind) {
  it.call.kind = kind;
  if (it.comm.is_inter()) [[unlikely]] {
    static_assert(MPI_ROOT == kThisRankIsRoot && MPI_PROC_NULL == kAnotherRankIsRoot);
    route_between(*it.comm.sides, it.call);
  }
}

void describe_bcast(Description& it, const Data& data, int root) {
  const Part part = part_in(it, root);
  if (part.root || part.member) it.call.recv = single(it, data);
  finish_as(it, Collective::bcast);
}

template <class Blocks>
void describe_gather(Description& it, Collective kind, const Data& send, const Blocks& recv,
                     int root) {
  const Part part = part_in(it, root);
  if (part.member && !(part.root && in_place(it, send.buffer))) it.call.send = single(it, send);
  if (part.root) {
    check_apart(start_of(it.call.send), for_each_peer(it, recv, it.call.recv, it.call.recv_blocks));
  }
  finish_as(it, kind);
}

template <class Blocks>
void describe_scatter(Description& it, Collective kind, const Blocks& send, const Data& recv,
                      int root) {
  const Part part = part_in(it, root);
  if (part.member && !(part.root && in_place(it, recv.buffer))) it.call.recv = single(it, recv);
  if (part.root) {
    check_apart(for_each_peer(it, send, it.call.send, it.call.send_blocks), start_of(it.call.recv));
  }
  finish_as(it, kind);
}

template <class Blocks>
void describe_allgather(Description& it, Collective kind, const Data& send, const Blocks& recv) {
  if (!in_place(it, send.buffer)) it.call.send = single(it, send);
  check_apart(start_of(it.call.send), for_each_peer(it, recv, it.call.recv, it.call.recv_blocks));
  finish_as(it, kind);
}

template <class Blocks>
void describe_alltoall(Description& it, Collective kind, const Blocks& send, const Blocks& recv) {
  const std::byte* own = nullptr;
  if (!in_place(it, send.buffer)) own = for_each_peer(it, send, it.call.send, it.call.send_blocks);
  check_apart(own, for_each_peer(it, recv, it.call.recv, it.call.recv_blocks));
  finish_as(it, kind);
}

// The buffers of a rank that gives `input` and gets a result of `result_count` instances.
void convert_operands(Description& it, const Data& input, void* result, MPI_Count result_count) {
  if (in_place(it, input.buffer)) {
    it.call.recv = it.payload(result, input.count, input.type);
    return;
  }
  it.call.send = single(it, input);
  it.call.recv = it.payload(result, result_count, input.type);
  if (input.buffer == result && it.call.recv.size() != 0) reject_same_buffer();
}

void describe_reduce(Description& it, const Data& input, void* result, MPI_Op op, int root) {
  const Part part = part_in(it, root);
  if (part.root && part.member) {
    convert_operands(it, input, result, input.count);
  } else if (part.root) {
    it.call.recv = it.payload(result, input.count, input.type);
  } else if (part.member) {
    it.call.send = single(it, input);
  }
  if (part.root || part.member) it.set_reducer(op, input.type);
  finish_as(it, Collective::reduce);
}

void describe_allreduce(Description& it, const Data& input, void* result, MPI_Op op) {
  convert_operands(it, input, result, input.count);
  it.set_reducer(op, input.type);
  finish_as(it, Collective::allreduce);
}

void describe_reduce_scatter_block(Description& it, const Data& block, void* result, MPI_Op op) {
  const MPI_Count total = total_count(block.count, it.comm.local_size());
  convert_operands(it, {block.buffer, total, block.type}, result, block.count);
  it.set_reducer(op, block.type);
  finish_as(it, Collective::reduce_scatter_block);
}

void describe_reduce_scatter(Description& it, const void* input, void* result, IntegerArray counts,
                             MPI_Datatype type, MPI_Op op) {
  const MPI_Count total = it.set_bounds(counts, type, it.comm.local_size());
  convert_operands(it, {input, total, type}, result, counts[it.comm.peers.rank()]);
  it.set_reducer(op, type);
  finish_as(it, Collective::reduce_scatter);
}

void describe_scan(Description& it, Collective kind, const Data& input, void* result, MPI_Op op) {
  if (it.comm.is_inter()) reject(MPI_ERR_COMM, "an intercommunicator has no prefix reductions");
  if (kind == Collective::exscan && it.comm.peers.rank() == 0 && input.buffer != MPI_IN_PLACE) {
    // It gets no result, but must refuse what the other ranks refuse.
    it.call.send = single(it, input);
    if (input.buffer == result && it.call.send.size() != 0) reject_same_buffer();
  } else {
    convert_operands(it, input, result, input.count);
  }
  it.set_reducer(op, input.type);
  finish_as(it, kind);
}

}  // namespace

MINIMPI_COLLECTIVE_FORMS(MINIMPI_ENTRY, MPI_Barrier, MPI_Ibarrier, (MPI_Comm comm),
                         finish_as(it, Collective::barrier))

MINIMPI_COLLECTIVE(MPI_Bcast, MPI_Ibcast,
                   (void* buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm),
                   describe_bcast(it, {buffer, count, type}, root))

MINIMPI_COLLECTIVE(MPI_Gather, MPI_Igather,
                   (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                    Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm),
                   describe_gather(it, Collective::gather, {sendbuf, sendcount, sendtype},
                                   Data{recvbuf, recvcount, recvtype}, root))

MINIMPI_COLLECTIVE(MPI_Gatherv, MPI_Igatherv,
                   (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                    const Count* recvcounts, const Displ* displs, MPI_Datatype recvtype, int root,
                    MPI_Comm comm),
                   describe_gather(it, Collective::gatherv, {sendbuf, sendcount, sendtype},
                                   Varied{recvbuf, recvcounts, displs, recvtype}, root))

MINIMPI_COLLECTIVE(MPI_Scatter, MPI_Iscatter,
                   (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                    Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm),
                   describe_scatter(it, Collective::scatter, Data{sendbuf, sendcount, sendtype},
                                    {recvbuf, recvcount, recvtype}, root))

MINIMPI_COLLECTIVE(MPI_Scatterv, MPI_Iscatterv,
                   (const void* sendbuf, const Count* sendcounts, const Displ* displs,
                    MPI_Datatype sendtype, void* recvbuf, Count recvcount, MPI_Datatype recvtype,
                    int root, MPI_Comm comm),
                   describe_scatter(it, Collective::scatterv,
                                    Varied{sendbuf, sendcounts, displs, sendtype},
                                    {recvbuf, recvcount, recvtype}, root))

MINIMPI_COLLECTIVE(MPI_Allgather, MPI_Iallgather,
                   (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                    Count recvcount, MPI_Datatype recvtype, MPI_Comm comm),
                   describe_allgather(it, Collective::allgather, {sendbuf, sendcount, sendtype},
                                      Data{recvbuf, recvcount, recvtype}))

MINIMPI_COLLECTIVE(MPI_Allgatherv, MPI_Iallgatherv,
                   (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                    const Count* recvcounts, const Displ* displs, MPI_Datatype recvtype,
                    MPI_Comm comm),
                   describe_allgather(it, Collective::allgatherv, {sendbuf, sendcount, sendtype},
                                      Varied{recvbuf, recvcounts, displs, recvtype}))

MINIMPI_COLLECTIVE(MPI_Alltoall, MPI_Ialltoall,
                   (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                    Count recvcount, MPI_Datatype recvtype, MPI_Comm comm),
                   describe_alltoall(it, Collective::alltoall, Data{sendbuf, sendcount, sendtype},
                                     Data{recvbuf, recvcount, recvtype}))

MINIMPI_COLLECTIVE(MPI_Alltoallv, MPI_Ialltoallv,
                   (const void* sendbuf, const Count* sendcounts, const Displ* sdispls,
                    MPI_Datatype sendtype, void* recvbuf, const Count* recvcounts,
                    const Displ* rdispls, MPI_Datatype recvtype, MPI_Comm comm),
                   describe_alltoall(it, Collective::alltoallv,
                                     Varied{sendbuf, sendcounts, sdispls, sendtype},
                                     Varied{recvbuf, recvcounts, rdispls, recvtype}))

MINIMPI_COLLECTIVE(MPI_Alltoallw, MPI_Ialltoallw,
                   (const void* sendbuf, const Count* sendcounts, const Displ* sdispls,
                    const MPI_Datatype* sendtypes, void* recvbuf, const Count* recvcounts,
                    const Displ* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm),
                   describe_alltoall(it, Collective::alltoallw,
                                     Mixed{sendbuf, sendcounts, sdispls, sendtypes},
                                     Mixed{recvbuf, recvcounts, rdispls, recvtypes}))

MINIMPI_COLLECTIVE(MPI_Reduce, MPI_Ireduce,
                   (const void* sendbuf, void* recvbuf, Count count, MPI_Datatype type, MPI_Op op,
                    int root, MPI_Comm comm),
                   describe_reduce(it, {sendbuf, count, type}, recvbuf, op, root))

MINIMPI_COLLECTIVE(MPI_Allreduce, MPI_Iallreduce,
                   (const void* sendbuf, void* recvbuf, Count count, MPI_Datatype type, MPI_Op op,
                    MPI_Comm comm),
                   describe_allreduce(it, {sendbuf, count, type}, recvbuf, op))

MINIMPI_COLLECTIVE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block,
                   (const void* sendbuf, void* recvbuf, Count recvcount, MPI_Datatype type,
                    MPI_Op op, MPI_Comm comm),
                   describe_reduce_scatter_block(it, {sendbuf, recvcount, type}, recvbuf, op))

MINIMPI_COLLECTIVE(MPI_Reduce_scatter, MPI_Ireduce_scatter,
                   (const void* sendbuf, void* recvbuf, const Count* recvcounts, MPI_Datatype type,
                    MPI_Op op, MPI_Comm comm),
                   describe_reduce_scatter(it, sendbuf, recvbuf, recvcounts, type, op))

MINIMPI_COLLECTIVE(MPI_Scan, MPI_Iscan,
                   (const void* sendbuf, void* recvbuf, Count count, MPI_Datatype type, MPI_Op op,
                    MPI_Comm comm),
                   describe_scan(it, Collective::scan, {sendbuf, count, type}, recvbuf, op))

MINIMPI_COLLECTIVE(MPI_Exscan, MPI_Iexscan,
                   (const void* sendbuf, void* recvbuf, Count count, MPI_Datatype type, MPI_Op op,
                    MPI_Comm comm),
                   describe_scan(it, Collective::exscan, {sendbuf, count, type}, recvbuf, op))

}  // namespace minimpi::c
