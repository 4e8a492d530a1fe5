// ranks: 2

#include "messages.hpp"

namespace messages {

// Enough to keep its room until it is received, since it is over the eager limits.
constexpr int kHeld = 300'000;
constexpr int kRoomForOne = kHeld * sizeof(int) + MPI_BSEND_OVERHEAD;

// The message is gone from the caller's memory by the time this returns.
static int buffer_large(int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  return MPI_Bsend(from(harness::rank(), kHeld).data(), kHeld, MPI_INT, next(), tag, comm);
}

MPI_CASE(the_attached_size_is_a_limit_and_is_reused) {
  CHECK_ERROR(MPI_ERR_BUFFER, buffer_large(0));
  std::vector<char> room(kRoomForOne);
  MPI_Buffer_attach(room.data(), kRoomForOne);
  CHECK_ERROR(MPI_ERR_BUFFER, MPI_Buffer_attach(room.data(), kRoomForOne));
  for (int round = 0; round < 3; ++round) {
    buffer_large(round);
    CHECK_ERROR(MPI_ERR_BUFFER, buffer_large(round));
    MPI_Barrier(MPI_COMM_WORLD);
    expect_from(previous(), kHeld, round);
    MPI_Buffer_flush();
  }
  void* memory = nullptr;
  MPI_Count size = 0;
  MPI_Buffer_detach_c(&memory, &size);
  CHECK(memory == room.data() && size == kRoomForOne);
  MPI_Buffer_detach_c(&memory, &size);
  CHECK(memory == nullptr && size == 0);
}

MPI_CASE(a_long_message_to_oneself_keeps_its_room_until_it_is_received) {
  constexpr int kBytes = 100'000;
  std::vector<char> room(kBytes + MPI_BSEND_OVERHEAD);
  MPI_Buffer_attach(room.data(), static_cast<int>(room.size()));
  std::vector<char> data(kBytes);
  const auto send = [&] { return MPI_Bsend(data.data(), kBytes, MPI_CHAR, 0, 0, MPI_COMM_SELF); };
  send();
  CHECK_ERROR(MPI_ERR_BUFFER, send());
  MPI_Recv(data.data(), kBytes, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  void* memory = nullptr;
  int size = 0;
  MPI_Buffer_detach(&memory, &size);
}

MPI_CASE(a_flush_waits_only_for_earlier_messages) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
  CHECK_ERROR(MPI_ERR_BUFFER, buffer_large(0));
  buffer_large(1, comm);
  MPI_Request flush;
  MPI_Comm_iflush_buffer(comm, &flush);
  buffer_large(2, comm);
  CHECK(!tests_done(flush));
  MPI_Barrier(comm);
  expect_from(previous(), kHeld, 1, comm);
  MPI_Wait(&flush, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
  expect_from(previous(), kHeld, 2, comm);
  MPI_Comm_free(&comm);
}

MPI_CASE(a_session_lends_its_buffer_to_its_communicators) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Group group;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm comm;
  MPI_Comm_create_from_group(group, "buffered", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  CHECK_EQ(buffer_large(0, comm), MPI_ERR_BUFFER);
  std::vector<char> room(kRoomForOne);
  MPI_Session_attach_buffer(session, room.data(), kRoomForOne);
  CHECK_EQ(buffer_large(0, comm), MPI_SUCCESS);
  expect_from(previous(), kHeld, 0, comm);
  void* memory = nullptr;
  int size = 0;
  MPI_Session_detach_buffer(session, &memory, &size);
  CHECK(memory == room.data() && size == kRoomForOne);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}

}  // namespace messages
