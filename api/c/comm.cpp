#include "api/c/comm.hpp"

#include <array>

#include "api/c/entry.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

constexpr ContextId kSelfContext = 1;

Comm* make_predefined(const Communicator& peers, MPI_Comm handle) {
  auto* comm = new Comm(peers);
  comm->handle = handle;
  comm->retain();
  return comm;
}

}  // namespace

void reject_comm(MPI_Comm handle) {
  if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) reject_outside_init();
  reject_handle(handle);
}

MPI_Comm publish(const Ref<Comm>& comm) { return comm->handle = comms.insert(comm); }

void create_predefined_comms(Runtime& runtime) {
  const Communicator& world = runtime.world();
  process.world = make_predefined(world, MPI_COMM_WORLD);
  process.self = make_predefined(world.view(std::array{world.rank()}, kSelfContext), MPI_COMM_SELF);
}

void finalize_predefined_comms() {
  for (Comm* comm : {process.self, process.world}) {
    if (comm->send_buffer) comm->send_buffer->flush();
  }
}

void destroy_predefined_comms() {
  std::exchange(process.self, nullptr)->release();
  std::exchange(process.world, nullptr)->release();
}

MINIMPI_ENTRY(MPI_Comm_rank, (MPI_Comm comm, int* rank), comm,
              out(rank) = to_comm(comm).peers.rank())
MINIMPI_ENTRY(MPI_Comm_size, (MPI_Comm comm, int* size), comm,
              out(size) = to_comm(comm).peers.size())
MINIMPI_HANDLE_ENTRIES(MPI_Comm, MPI_Comm, comms)

}  // namespace minimpi::c
