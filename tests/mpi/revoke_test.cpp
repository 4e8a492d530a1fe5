// The ULFM calls in a job that loses no rank, where they need no flag.
// ranks: 1 5
// networks: shm tight
#include <functional>
#include <vector>

#include "harness.hpp"

namespace revoke_test {

using harness::rank;
using harness::size;

// A duplicate of MPI_COMM_WORLD whose errors return.
MPI_Comm lenient_duplicate() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  return comm;
}

MPI_CASE(revoking_ends_all_that_waits) {
  MPI_Comm comm = lenient_duplicate();
  MPI_Barrier(comm);
  std::vector<int> data(1 << 19);
  const int next = (rank() + 1) % size();
  std::vector<MPI_Request> requests(3);
  MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, requests.data());
  MPI_Issend(data.data(), 1, MPI_INT, next, 2, comm, &requests[1]);
  MPI_Isend(data.data(), 1 << 19, MPI_INT, next, 3, comm, &requests[2]);
  if (rank() != 0) MPI_Ibarrier(comm, &requests.emplace_back());
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 0) MPIX_Comm_revoke(comm);
  if (rank() == 1) CHECK_EQ(MPI_Probe(0, 9, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  if (rank() == 2) CHECK_EQ(MPI_Ssend(nullptr, 0, MPI_INT, 0, 9, comm), MPIX_ERR_REVOKED);
  if (rank() == 3) CHECK_EQ(MPI_Barrier(comm), MPIX_ERR_REVOKED);
  for (MPI_Request& each : requests) CHECK_EQ(MPI_Wait(&each, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  MPI_Comm_free(&comm);
}

MPI_CASE(a_revoked_communicator_only_agrees_and_shrinks) {
  MPI_Comm comm = lenient_duplicate();
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  int flag = 0;
  // The news may come before a rank has made the communicator.
  if (rank() == size() - 1) MPIX_Comm_revoke(comm);
  while (flag == 0) MPIX_Comm_is_revoked(comm, &flag);
  for (const int peer : {0, +MPI_PROC_NULL}) {
    CHECK_EQ(MPI_Send(&flag, 1, MPI_INT, peer, 0, comm), MPIX_ERR_REVOKED);
    CHECK_EQ(MPI_Recv(&flag, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK_EQ(MPI_Iprobe(peer, 0, comm, &flag, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK_EQ(MPI_Sendrecv_replace(&flag, 1, MPI_INT, peer, 0, peer, 0, comm, MPI_STATUS_IGNORE),
             MPIX_ERR_REVOKED);
  }
  CHECK_EQ(MPI_Bcast(&flag, 1, MPI_INT, 0, comm), MPIX_ERR_REVOKED);
  CHECK_EQ(MPI_Comm_dup(comm, &other), MPIX_ERR_REVOKED);
  CHECK_EQ(MPI_Comm_split(comm, 0, 0, &other), MPIX_ERR_REVOKED);
  CHECK_EQ(MPI_Ibarrier(comm, &request), MPI_SUCCESS);
  CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);

  flag = ~(1 << rank());
  CHECK_EQ(MPIX_Comm_agree(comm, &flag), MPI_SUCCESS);
  CHECK_EQ(flag, ~0 - ((1 << size()) - 1));
  CHECK_EQ(MPIX_Comm_shrink(comm, &other), MPI_SUCCESS);
  MPI_Comm_compare(other, MPI_COMM_WORLD, &flag);
  CHECK_EQ(flag, MPI_CONGRUENT);
  CHECK_EQ(MPI_Barrier(other), MPI_SUCCESS);
  MPI_Comm_free(&other);
  MPI_Comm_free(&comm);
}

// These calls talk in contexts of their own. Rank 0 revokes the communicator and does not take
// part.
MPI_CASE(revoking_ends_the_making_of_communicators) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Comm self = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &self);
  MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN);
  MPI_Comm comm = lenient_duplicate();
  MPI_Comm made = MPI_COMM_NULL;
  const std::vector<std::function<int()>> calls{
      [&] { return MPI_Comm_create_group(comm, all, 0, &made); },
      [&] { return MPI_Intercomm_create(self, 0, comm, 0, 0, &made); },
      [&] { return MPI_Comm_accept("", MPI_INFO_NULL, 0, comm, &made); }};
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 0) MPIX_Comm_revoke(comm);
  for (std::size_t call = 0; rank() != 0 && call < calls.size(); ++call) {
    CHECK_EQ(calls[(call + rank()) % calls.size()](), MPIX_ERR_REVOKED);
  }
  MPI_Comm_free(&comm);
  MPI_Comm_free(&self);
  MPI_Group_free(&all);
}

MPI_CASE(agreements_overlap) {
  constexpr int kAgreements = 20;
  std::vector<int> flags(kAgreements, ~0);
  std::vector<MPI_Request> requests(kAgreements + 1);
  MPI_Comm shrunk = MPI_COMM_NULL;
  for (int each = 0; each < kAgreements; ++each) {
    if (each % size() == rank()) flags[each] = each;
    MPIX_Comm_iagree(MPI_COMM_WORLD, &flags[each], &requests[each]);
  }
  MPIX_Comm_ishrink(MPI_COMM_WORLD, &shrunk, &requests.back());
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Waitall(kAgreements + 1, requests.data(), MPI_STATUSES_IGNORE);
  for (int each = 0; each < kAgreements; ++each) CHECK_EQ(flags[each], each);
  int members = 1;
  MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, shrunk);
  CHECK_EQ(members, size());
  MPI_Comm_free(&shrunk);
}

MPI_CASE(recovery_checks_its_arguments) {
  int count = 0;
  CHECK_ERROR(MPI_ERR_COMM, MPIX_Comm_revoke(MPI_COMM_NULL));
  CHECK_ERROR(MPI_ERR_ARG, MPIX_Comm_agree(MPI_COMM_WORLD, nullptr));
  CHECK_ERROR(MPI_ERR_ARG, MPIX_Comm_ack_failed(MPI_COMM_WORLD, -1, &count));
}

}  // namespace revoke_test
