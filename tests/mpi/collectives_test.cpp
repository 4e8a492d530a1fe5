// Every collective in every form: in place or not, with and without gaps, at every root.
// ranks: 1 2 5

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "harness.hpp"

namespace {
namespace every_collective {

using harness::rank;
using harness::size;

enum class Form { blocking, nonblocking, persistent, large_count };

struct Trial {
  Form form;
  int count;
  int root;
  bool in_place;
  // Ints lie this far apart.
  int send_stride;
  int recv_stride;
};

constexpr int kUntouched = -7;
using Values = std::function<int(int index)>;

int value(int of_rank, int index) { return 1000003 * of_rank + index; }
Values values_of(int of_rank, int first = 0) {
  return [=](int index) { return value(of_rank, first + index); };
}
Values sums_of(int ranks, int first = 0) {
  return [=](int index) { return value(ranks * (ranks - 1) / 2, ranks * (first + index)); };
}

// A buffer and its datatype, which knows what it should hold in the end.
class Ints {
 public:
  Ints(int count, int stride)
      : stride_(stride), memory_(count * stride + 2, kUntouched), expected_(memory_) {
    if (stride == 1) return;
    MPI_Type_create_resized(MPI_INT, 0, stride * MPI_Aint{sizeof(int)}, &type);
    MPI_Type_commit(&type);
  }
  Ints(const Ints&) = delete;
  ~Ints() {
    CHECK(memory_ == expected_);
    if (stride_ != 1) MPI_Type_free(&type);
  }

  int* data() { return memory_.data() + 1; }
  int bytes(int count) const { return count * stride_ * static_cast<int>(sizeof(int)); }
  void expect(int first, int count, const Values& values) {
    write(expected_, first, count, values);
  }
  void fill(int first, int count, const Values& values) {
    write(memory_, first, count, values);
    expect(first, count, values);
  }
  // MPI leaves the rest of an in-place buffer undefined.
  void ignore_from(int first) {
    std::copy(data() + first * stride_, data() + memory_.size() - 2,
              expected_.data() + 1 + first * stride_);
  }

  MPI_Datatype type = MPI_INT;

 private:
  void write(std::vector<int>& ints, int first, int count, const Values& values) const {
    int* at = ints.data() + 1 + first * stride_;
    for (int index = 0; index < count; ++index, at += stride_) *at = values(index);
  }

  int stride_;
  std::vector<int> memory_;
  std::vector<int> expected_;
};

// Blocks of unequal sizes, some empty, in reverse order and with gaps between them.
struct Uneven {
  Uneven(int count, int salt) : counts(size()), displs(size()) {
    for (int peer = size() - 1; peer >= 0; --peer) {
      counts[peer] = count * ((peer + salt + 1) % 3);
      displs[peer] = total;
      total += counts[peer] + 1;
    }
  }

  std::vector<int> counts;
  std::vector<int> displs;
  int total = 0;
};

// Passes an array of ints as whichever array the call's form takes.
struct AnyWidth {
  explicit AnyWidth(const std::vector<int>& ints) : plain(ints), counts(ints.begin(), ints.end()) {}
  operator const int*() const { return plain.data(); }  // NOLINT(google-explicit-constructor)
  template <class Wide>
  operator const Wide*() const {  // NOLINT(google-explicit-constructor)
    static_assert(sizeof(Wide) == sizeof(MPI_Count));
    return reinterpret_cast<const Wide*>(counts.data());
  }

  std::vector<int> plain;
  std::vector<MPI_Count> counts;
};

void complete(MPI_Request& request, Form form) {
  if (form == Form::persistent) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (form == Form::persistent) MPI_Request_free(&request);
}

#define CALL_IN_FORM(form, name, nonblocking_name, ...)                                       \
  do {                                                                                        \
    MPI_Request request = MPI_REQUEST_NULL;                                                   \
    if ((form) == Form::blocking) name(__VA_ARGS__, MPI_COMM_WORLD);                          \
    if ((form) == Form::large_count) name##_c(__VA_ARGS__, MPI_COMM_WORLD);                   \
    if ((form) == Form::nonblocking) nonblocking_name(__VA_ARGS__, MPI_COMM_WORLD, &request); \
    if ((form) == Form::persistent)                                                           \
      name##_init(__VA_ARGS__, MPI_COMM_WORLD, MPI_INFO_NULL, &request);                      \
    complete(request, form);                                                                  \
  } while (false)

// Short calls in every combination; long ones, which take many segments, in each form once.
void for_each_trial(void (*body)(const Trial&)) {
  int serial = 0;
  for (const Form form : {Form::blocking, Form::nonblocking, Form::persistent, Form::large_count}) {
    for (const int count : {0, 1, 9, 1100}) {
      for (const int variant : {0, 1, 2, 3}) {
        const bool gaps = variant >= 2;
        // Ranks may describe the same ints with different types.
        body({form, count, serial++ % size(), variant % 2 == 1, gaps && rank() % 2 == 0 ? 2 : 1,
              gaps ? 3 : 1});
      }
    }
    if (size() == 1) continue;
    const int variant = static_cast<int>(form);
    body({form, 140000 / size() + 1, serial++ % size(), variant % 2 == 1, 1, variant == 2 ? 2 : 1});
  }
}

// Arguments that a rank's call ignores are given as rubbish.
void* unless(bool ignored, void* buffer) { return ignored ? nullptr : buffer; }
int unless(bool ignored, int count) { return ignored ? -1 : count; }
MPI_Datatype unless(bool ignored, MPI_Datatype type) { return ignored ? MPI_DATATYPE_NULL : type; }

#define OR_IN_PLACE(in_place, ints, count) \
  (in_place) ? MPI_IN_PLACE : (ints).data(), unless(in_place, count), unless(in_place, (ints).type)

MPI_CASE(bcast) {
  for_each_trial([](const Trial& trial) {
    const int count = trial.count * size();
    Ints data(count, rank() % 2 == 0 ? trial.recv_stride : 1);
    data.expect(0, count, values_of(trial.root));
    if (rank() == trial.root) data.fill(0, count, values_of(rank()));
    CALL_IN_FORM(trial.form, MPI_Bcast, MPI_Ibcast, data.data(), count, data.type, trial.root);
  });
}

// The buffers of a gather or allgather.
struct Gathering {
  Gathering(const Trial& trial, const Uneven& blocks, bool receives)
      : in_place(receives && trial.in_place),
        count(blocks.counts[rank()]),
        send(count, trial.send_stride),
        recv(blocks.total, trial.recv_stride) {
    send.fill(0, count, values_of(rank()));
    if (in_place) recv.fill(blocks.displs[rank()], count, values_of(rank()));
    for (int peer = 0; receives && peer < size(); ++peer) {
      recv.expect(blocks.displs[peer], blocks.counts[peer], values_of(peer));
    }
  }

  bool in_place;
  int count;
  Ints send;
  Ints recv;
};

Uneven even(int count) {
  Uneven blocks(0, 0);
  for (int peer = 0; peer < size(); ++peer) {
    blocks.counts[peer] = count;
    blocks.displs[peer] = peer * count;
  }
  blocks.total = size() * count;
  return blocks;
}

MPI_CASE(gather) {
  for_each_trial([](const Trial& trial) {
    const bool other = rank() != trial.root;
    Gathering it(trial, even(trial.count), !other);
    CALL_IN_FORM(trial.form, MPI_Gather, MPI_Igather, OR_IN_PLACE(it.in_place, it.send, it.count),
                 unless(other, it.recv.data()), unless(other, it.count),
                 unless(other, it.recv.type), trial.root);
  });
}

MPI_CASE(gatherv) {
  for_each_trial([](const Trial& trial) {
    const bool other = rank() != trial.root;
    const Uneven blocks(trial.count, trial.root);
    const AnyWidth counts(other ? std::vector<int>() : blocks.counts);
    const AnyWidth displs(other ? std::vector<int>() : blocks.displs);
    Gathering it(trial, blocks, !other);
    CALL_IN_FORM(trial.form, MPI_Gatherv, MPI_Igatherv, OR_IN_PLACE(it.in_place, it.send, it.count),
                 unless(other, it.recv.data()), counts, displs, unless(other, it.recv.type),
                 trial.root);
  });
}

MPI_CASE(allgather) {
  for_each_trial([](const Trial& trial) {
    Gathering it(trial, even(trial.count), true);
    CALL_IN_FORM(trial.form, MPI_Allgather, MPI_Iallgather,
                 OR_IN_PLACE(it.in_place, it.send, it.count), it.recv.data(), it.count,
                 it.recv.type);
  });
}

MPI_CASE(allgatherv) {
  for_each_trial([](const Trial& trial) {
    const Uneven blocks(trial.count, trial.root);
    const AnyWidth counts(blocks.counts);
    const AnyWidth displs(blocks.displs);
    Gathering it(trial, blocks, true);
    CALL_IN_FORM(trial.form, MPI_Allgatherv, MPI_Iallgatherv,
                 OR_IN_PLACE(it.in_place, it.send, it.count), it.recv.data(), counts, displs,
                 it.recv.type);
  });
}

struct Scattering {
  Scattering(const Trial& trial, const Uneven& blocks)
      : other(rank() != trial.root),
        in_place(!other && trial.in_place),
        count(blocks.counts[rank()]),
        send(blocks.total, trial.recv_stride),
        recv(count, trial.send_stride) {
    send.fill(0, blocks.total, values_of(rank()));
    if (!in_place) recv.expect(0, count, values_of(trial.root, blocks.displs[rank()]));
  }

  bool other;
  bool in_place;
  int count;
  Ints send;
  Ints recv;
};

MPI_CASE(scatter) {
  for_each_trial([](const Trial& trial) {
    Scattering it(trial, even(trial.count));
    CALL_IN_FORM(trial.form, MPI_Scatter, MPI_Iscatter, unless(it.other, it.send.data()),
                 unless(it.other, it.count), unless(it.other, it.send.type),
                 OR_IN_PLACE(it.in_place, it.recv, it.count), trial.root);
  });
}

MPI_CASE(scatterv) {
  for_each_trial([](const Trial& trial) {
    const Uneven blocks(trial.count, trial.root);
    Scattering it(trial, blocks);
    const AnyWidth counts(it.other ? std::vector<int>() : blocks.counts);
    const AnyWidth displs(it.other ? std::vector<int>() : blocks.displs);
    CALL_IN_FORM(trial.form, MPI_Scatterv, MPI_Iscatterv, unless(it.other, it.send.data()), counts,
                 displs, unless(it.other, it.send.type),
                 OR_IN_PLACE(it.in_place, it.recv, it.count), trial.root);
  });
}

// Two ranks send each other equally many, as an exchange in place requires.
struct Exchanging {
  Exchanging(const Trial& trial, const Uneven& blocks)
      : send(blocks.total, trial.send_stride), recv(blocks.total, trial.recv_stride) {
    for (int peer = 0; peer < size(); ++peer) {
      (trial.in_place ? recv : send)
          .fill(blocks.displs[peer], blocks.counts[peer], values_of(10 * rank() + peer));
      recv.expect(blocks.displs[peer], blocks.counts[peer], values_of(10 * peer + rank()));
    }
  }

  Ints send;
  Ints recv;
};

MPI_CASE(alltoall) {
  for_each_trial([](const Trial& trial) {
    Exchanging it(trial, even(trial.count));
    CALL_IN_FORM(trial.form, MPI_Alltoall, MPI_Ialltoall,
                 OR_IN_PLACE(trial.in_place, it.send, trial.count), it.recv.data(), trial.count,
                 it.recv.type);
  });
}

MPI_CASE(alltoallv) {
  for_each_trial([](const Trial& trial) {
    const Uneven blocks(trial.count, rank());
    const AnyWidth counts(blocks.counts);
    const AnyWidth displs(blocks.displs);
    const AnyWidth none({});
    Exchanging it(trial, blocks);
    CALL_IN_FORM(trial.form, MPI_Alltoallv, MPI_Ialltoallv,
                 trial.in_place ? MPI_IN_PLACE : it.send.data(), trial.in_place ? none : counts,
                 trial.in_place ? none : displs, unless(trial.in_place, it.send.type),
                 it.recv.data(), counts, displs, it.recv.type);
  });
}

MPI_CASE(alltoallw) {
  for_each_trial([](const Trial& trial) {
    const Uneven blocks(trial.count, rank());
    Exchanging it(trial, blocks);
    const auto offsets_in = [&](const Ints& ints) {
      std::vector<int> offsets;
      for (const int displ : blocks.displs) offsets.push_back(ints.bytes(displ));
      return AnyWidth(offsets);
    };
    const auto types_of = [&](const Ints& ints) {
      std::vector<MPI_Datatype> types;
      for (const int count : blocks.counts) types.push_back(unless(count == 0, ints.type));
      return types;
    };
    const AnyWidth counts(blocks.counts);
    const AnyWidth send_offsets = offsets_in(it.send);
    const AnyWidth recv_offsets = offsets_in(it.recv);
    const auto send_types = types_of(it.send);
    const auto recv_types = types_of(it.recv);
    CALL_IN_FORM(trial.form, MPI_Alltoallw, MPI_Ialltoallw,
                 trial.in_place ? MPI_IN_PLACE : it.send.data(), counts, send_offsets,
                 trial.in_place ? nullptr : send_types.data(), it.recv.data(), counts, recv_offsets,
                 recv_types.data());
  });
}

// The buffers of a reduction, whose ranks all use one type.
struct Reducing {
  Reducing(const Trial& trial, int operands, bool in_place)
      : count(operands),
        send(count, trial.recv_stride),
        recv(count, trial.recv_stride),
        input(in_place ? MPI_IN_PLACE : send.data()) {
    (in_place ? recv : send).fill(0, count, values_of(rank()));
  }

  int count;
  Ints send;
  Ints recv;
  void* input;
};

MPI_CASE(reduce) {
  for_each_trial([](const Trial& trial) {
    const bool other = rank() != trial.root;
    Reducing it(trial, trial.count * size(), trial.in_place && !other);
    if (!other) it.recv.expect(0, it.count, sums_of(size()));
    CALL_IN_FORM(trial.form, MPI_Reduce, MPI_Ireduce, it.input, unless(other, it.recv.data()),
                 it.count, it.recv.type, MPI_SUM, trial.root);
  });
}

MPI_CASE(allreduce) {
  for_each_trial([](const Trial& trial) {
    Reducing it(trial, trial.count > 9 ? trial.count * size() - 1 : trial.count, trial.in_place);
    it.recv.expect(0, it.count, sums_of(size()));
    CALL_IN_FORM(trial.form, MPI_Allreduce, MPI_Iallreduce, it.input, it.recv.data(), it.count,
                 it.recv.type, MPI_SUM);
  });
}

MPI_CASE(reduce_scatter_block) {
  for_each_trial([](const Trial& trial) {
    Reducing it(trial, trial.count * size(), trial.in_place);
    it.recv.expect(0, trial.count, sums_of(size(), rank() * trial.count));
    CALL_IN_FORM(trial.form, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, it.input,
                 it.recv.data(), trial.count, it.recv.type, MPI_SUM);
    if (trial.in_place) it.recv.ignore_from(trial.count);
  });
}

MPI_CASE(reduce_scatter) {
  for_each_trial([](const Trial& trial) {
    std::vector<int> parts = Uneven(trial.count, trial.root).counts;
    // In place, the next rank's result then overlaps its own operand.
    parts[0] = std::min(parts[0], 3);
    const AnyWidth counts(parts);
    Reducing it(trial, std::accumulate(parts.begin(), parts.end(), 0), trial.in_place);
    it.recv.expect(0, parts[rank()],
                   sums_of(size(), std::accumulate(parts.begin(), parts.begin() + rank(), 0)));
    CALL_IN_FORM(trial.form, MPI_Reduce_scatter, MPI_Ireduce_scatter, it.input, it.recv.data(),
                 counts, it.recv.type, MPI_SUM);
    if (trial.in_place) it.recv.ignore_from(parts[rank()]);
  });
}

MPI_CASE(scan) {
  for_each_trial([](const Trial& trial) {
    Reducing it(trial, trial.count * size(), trial.in_place);
    it.recv.expect(0, it.count, sums_of(rank() + 1));
    CALL_IN_FORM(trial.form, MPI_Scan, MPI_Iscan, it.input, it.recv.data(), it.count, it.recv.type,
                 MPI_SUM);
  });
}

MPI_CASE(exscan) {
  for_each_trial([](const Trial& trial) {
    Reducing it(trial, trial.count * size(), trial.in_place);
    if (rank() != 0) it.recv.expect(0, it.count, sums_of(rank()));
    CALL_IN_FORM(trial.form, MPI_Exscan, MPI_Iexscan, it.input,
                 unless(rank() == 0 && !trial.in_place, it.recv.data()), it.count, it.recv.type,
                 MPI_SUM);
  });
}

// Rank 0 enters only when every other rank has said that its barrier is still waiting.
MPI_CASE(barrier_waits_for_the_last_rank) {
  for (const Form form : {Form::nonblocking, Form::persistent}) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == Form::persistent) MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int peer = 1; rank() == 0 && peer < size(); ++peer) {
      MPI_Recv(nullptr, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    form == Form::persistent ? MPI_Start(&request) : MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int tests = 0; rank() != 0 && tests < 10; ++tests) {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      CHECK_EQ(done, 0);
    }
    if (rank() != 0) MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == Form::persistent) MPI_Request_free(&request);
  }
}

#undef CALL_IN_FORM
#undef OR_IN_PLACE

}  // namespace every_collective
}  // namespace
