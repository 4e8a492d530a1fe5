#include "api/c/collective.hpp"
#include "topo/neighbours.hpp"
#include "topo/topology.hpp"

namespace minimpi::c {
namespace {

// Describes one neighbourhood collective: first what it sends, and then what it receives.
class Neighbours {
 public:
  explicit Neighbours(Description& it) : it_(it) {
    const topo::Topology* topology = it.comm.topology.get();
    if (topology == nullptr) reject(MPI_ERR_TOPOLOGY, "the communicator has no topology");
    outdegree_ = static_cast<Rank>(topology->outgoing().blocks);
    indegree_ = static_cast<Rank>(topology->incoming().blocks);
    it.call.kind = Collective::other;
    it.call.procedure = topo::neighbour_alltoall;
    it.call.extra = topology;
  }

  Neighbours& share(const void* buffer, MPI_Count count, MPI_Datatype type) {
    it_.call.procedure = topo::neighbour_allgather;
    it_.call.send = it_.blocks(buffer, count, type, outdegree_ == 0 ? 0 : 1);
    return *this;
  }

  Neighbours& send(const void* buffer, MPI_Count count, MPI_Datatype type) {
    it_.call.send = it_.blocks(buffer, count, type, outdegree_);
    return *this;
  }

  template <class Types>
  Neighbours& send(const void* buffer, IntegerArray counts, IntegerArray displacements,
                   Types types) {
    it_.call.send_blocks = it_.cut(buffer, counts, displacements, types, outdegree_);
    return *this;
  }

  void receive(void* buffer, MPI_Count count, MPI_Datatype type) {
    it_.call.recv = it_.blocks(buffer, count, type, indegree_);
  }

  template <class Types>
  void receive(void* buffer, IntegerArray counts, IntegerArray displacements, Types types) {
    it_.call.recv_blocks = it_.cut(buffer, counts, displacements, types, indegree_);
  }

 private:
  Description& it_;
  Rank outdegree_;
  Rank indegree_;
};

}  // namespace

MINIMPI_COLLECTIVE(
    MPI_Neighbor_allgather, MPI_Ineighbor_allgather,
    (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf, Count recvcount,
     MPI_Datatype recvtype, MPI_Comm comm),
    Neighbours(it).share(sendbuf, sendcount, sendtype).receive(recvbuf, recvcount, recvtype))
MINIMPI_COLLECTIVE(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv,
                   (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                    const Count recvcounts[], const Displ displs[], MPI_Datatype recvtype,
                    MPI_Comm comm),
                   Neighbours(it)
                       .share(sendbuf, sendcount, sendtype)
                       .receive(recvbuf, recvcounts, displs, recvtype))
MINIMPI_COLLECTIVE(
    MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall,
    (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf, Count recvcount,
     MPI_Datatype recvtype, MPI_Comm comm),
    Neighbours(it).send(sendbuf, sendcount, sendtype).receive(recvbuf, recvcount, recvtype))
MINIMPI_COLLECTIVE(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv,
                   (const void* sendbuf, const Count sendcounts[], const Displ sdispls[],
                    MPI_Datatype sendtype, void* recvbuf, const Count recvcounts[],
                    const Displ rdispls[], MPI_Datatype recvtype, MPI_Comm comm),
                   Neighbours(it)
                       .send(sendbuf, sendcounts, sdispls, sendtype)
                       .receive(recvbuf, recvcounts, rdispls, recvtype))
MINIMPI_COLLECTIVE(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw,
                   (const void* sendbuf, const Count sendcounts[], const MPI_Aint sdispls[],
                    const MPI_Datatype sendtypes[], void* recvbuf, const Count recvcounts[],
                    const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm),
                   Neighbours(it)
                       .send(sendbuf, sendcounts, sdispls, sendtypes)
                       .receive(recvbuf, recvcounts, rdispls, recvtypes))

}  // namespace minimpi::c
