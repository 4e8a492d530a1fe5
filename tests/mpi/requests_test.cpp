// ranks: 2

#include <string>

#include "messages.hpp"

namespace messages {

// Receives from this rank itself, so that a test decides exactly when each completes.
struct OwnReceives {
  OwnReceives() {
    for (int tag = 0; tag < 3; ++tag)
      MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
  }
  static void complete(int tag, int count = 1) {
    MPI_Ssend(from(tag, count).data(), count, MPI_INT, 0, tag, MPI_COMM_SELF);
  }

  int values[3] = {};
  MPI_Request requests[3];
  MPI_Status statuses[3];
  int indices[3];
};

MPI_CASE(any_completes_one_request) {
  OwnReceives own;
  int index = 0, flag = 1;
  MPI_Testany(3, own.requests, &index, &flag, own.statuses);
  CHECK(flag == 0 && index == MPI_UNDEFINED);
  for (const int tag : {2, 0, 1}) {
    own.complete(tag);
    MPI_Request_get_status_any(3, own.requests, &index, &flag, own.statuses);
    CHECK(flag == 1 && index == tag && own.requests[tag] != MPI_REQUEST_NULL);
    MPI_Waitany(3, own.requests, &index, own.statuses);
    CHECK(index == tag && own.statuses[0].MPI_TAG == tag && own.requests[tag] == MPI_REQUEST_NULL);
  }
  MPI_Testany(3, own.requests, &index, &flag, own.statuses);
  CHECK(flag == 1 && index == MPI_UNDEFINED && own.statuses[0].MPI_TAG == MPI_ANY_TAG);
}

MPI_CASE(some_completes_those_that_are_done) {
  OwnReceives own;
  int count = -1;
  MPI_Testsome(3, own.requests, &count, own.indices, own.statuses);
  CHECK_EQ(count, 0);
  own.complete(2);
  own.complete(0);
  MPI_Request_get_status_some(3, own.requests, &count, own.indices, MPI_STATUSES_IGNORE);
  CHECK_EQ(count, 2);
  MPI_Waitsome(3, own.requests, &count, own.indices, own.statuses);
  CHECK(count == 2 && own.indices[0] == 0 && own.indices[1] == 2 && own.statuses[1].MPI_TAG == 2);
  own.complete(1);
  MPI_Testsome(3, own.requests, &count, own.indices, own.statuses);
  CHECK(count == 1 && own.indices[0] == 1);
  MPI_Waitsome(3, own.requests, &count, own.indices, own.statuses);
  CHECK_EQ(count, MPI_UNDEFINED);
}

MPI_CASE(some_does_not_starve_a_receive) {
  int got = 0, count = 0, indices[2];
  MPI_Request requests[2];
  MPI_Irecv(&got, 1, MPI_INT, previous(), 0, MPI_COMM_WORLD, &requests[1]);
  send_int(5, next(), 0);
  while (requests[1] != MPI_REQUEST_NULL) {
    MPI_Isend(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
  }
  CHECK_EQ(got, 5);
}

MPI_CASE(all_completes_nothing_until_everything_is_done) {
  OwnReceives own;
  own.complete(0);
  own.complete(1);
  int flag = 1;
  MPI_Testall(3, own.requests, &flag, own.statuses);
  CHECK(flag == 0 && own.requests[0] != MPI_REQUEST_NULL);
  own.complete(2);
  MPI_Request_get_status_all(3, own.requests, &flag, own.statuses);
  CHECK(flag == 1 && own.requests[0] != MPI_REQUEST_NULL);
  MPI_Testall(3, own.requests, &flag, own.statuses);
  CHECK_EQ(flag, 1);
  for (int tag = 0; tag < 3; ++tag) {
    CHECK(own.requests[tag] == MPI_REQUEST_NULL && own.statuses[tag].MPI_TAG == tag);
    CHECK_EQ(own.values[tag], from(tag, 1)[0]);
  }
}

MPI_CASE(each_status_tells_how_its_request_ended) {
  OwnReceives own;
  own.complete(0);
  own.complete(1, 2);
  own.complete(2);
  for (MPI_Status& status : own.statuses) status.MPI_ERROR = -1;
  CHECK_ERROR(MPI_ERR_IN_STATUS, MPI_Waitall(3, own.requests, own.statuses));
  CHECK_EQ(own.statuses[0].MPI_ERROR, MPI_SUCCESS);
  CHECK_EQ(own.statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
  CHECK_EQ(own.statuses[2].MPI_ERROR, MPI_SUCCESS);
}

MPI_CASE(a_persistent_request_starts_again_and_again) {
  int sent = 0, got = -1;
  MPI_Request requests[2];
  MPI_Recv_init(&got, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[0]);
  MPI_Send_init(&sent, 1, MPI_INT, next(), 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Status status;
  CHECK(tests_done(requests[0], &status) && status.MPI_SOURCE == MPI_ANY_SOURCE);
  MPI_Start(&requests[0]);
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Start(&requests[0]));
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], &status);
  CHECK(was_cancelled(status));
  MPI_Barrier(MPI_COMM_WORLD);
  for (sent = 0; sent < 100; ++sent) {
    MPI_Startall(2, requests);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], &status);
    CHECK(got == sent && !was_cancelled(status));
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

MPI_CASE(a_send_is_either_cancelled_or_delivered) {
  for (const auto begin : {MPI_Isend, MPI_Issend}) {
    for (const int count : {1, kLarge}) {
      const Ints mine = from(harness::rank(), count);
      MPI_Request request;
      MPI_Status status;
      begin(mine.data(), count, MPI_INT, next(), 2, MPI_COMM_WORLD, &request);
      MPI_Cancel(&request);
      MPI_Wait(&request, &status);
      if (begin == MPI_Issend) CHECK(was_cancelled(status));
      send_int(was_cancelled(status), next(), 3);
      const bool cancelled = receive_int(previous(), 3) == 1;
      int found = 0;
      MPI_Iprobe(previous(), 2, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
      CHECK_EQ(found, !cancelled);
      if (found != 0) expect_from(previous(), count, 2);
      MPI_Barrier(MPI_COMM_WORLD);
    }
  }
}

MPI_CASE(a_freed_request_still_does_its_work) {
  const Ints mine = from(harness::rank(), 100);
  for (const int& value : mine) {
    MPI_Request request;
    MPI_Issend(&value, 1, MPI_INT, next(), 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL);
  }
  for (const int value : from(previous(), 100)) CHECK_EQ(receive_int(previous(), 0), value);
  MPI_Barrier(MPI_COMM_WORLD);
}

MPI_CASE(a_stale_handle_is_an_error_even_when_its_slot_is_reused) {
  MPI_Request request, successor;
  MPI_Irecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
  CHECK(MPI_Request_f2c(MPI_Request_c2f(request)) == request);
  MPI_Request stale = request;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Irecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &successor);
  MPI_Request both[] = {successor, stale};
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Wait(&stale, MPI_STATUS_IGNORE));
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Waitall(2, both, MPI_STATUSES_IGNORE));
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Cancel(&stale));
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Request_free(&stale));
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Request_free(&request));
  CHECK_ERROR(MPI_ERR_REQUEST, MPI_Start(&successor));
  CHECK(tests_done(successor));
}

// A generalized request that notes its callbacks, a letter each.
struct Diary {
  explicit Diary(int query_result = MPI_SUCCESS) : result(query_result) {
    MPI_Grequest_start(
        [](void* self, MPI_Status* status) {
          MPI_Status_set_elements(status, MPI_INT, 7);
          MPI_Status_set_tag(status, 8);
          return note(self, 'q') + static_cast<Diary*>(self)->result;
        },
        [](void* self) { return note(self, 'f'); },
        [](void* self, int complete) { return note(self, complete != 0 ? 'C' : 'c'); }, this,
        &request);
  }
  static int note(void* self, char letter) {
    static_cast<Diary*>(self)->calls += letter;
    return MPI_SUCCESS;
  }

  int result;
  MPI_Request request;
  std::string calls;
};

MPI_CASE(a_generalized_request_calls_back_in_order) {
  Diary plain;
  CHECK(!tests_done(plain.request));
  MPI_Cancel(&plain.request);
  MPI_Grequest_complete(plain.request);
  MPI_Cancel(&plain.request);
  MPI_Status status;
  MPI_Wait(&plain.request, &status);
  CHECK(plain.calls == "cCqf" && count_of(status) == 7 && status.MPI_TAG == 8);

  Diary freed;
  MPI_Request copy = freed.request;
  MPI_Request_free(&freed.request);
  CHECK(freed.calls.empty());
  MPI_Grequest_complete(copy);
  CHECK(freed.calls == "f");

  Diary failing(MPI_ERR_IO);
  MPI_Grequest_complete(failing.request);
  CHECK_ERROR(MPI_ERR_IO, MPI_Wait(&failing.request, MPI_STATUS_IGNORE));
  CHECK(failing.calls == "qf");
}

MPI_CASE(a_finished_send_has_no_reserved_handle) {
  MPI_Request request;
  MPI_Isend(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
  CHECK(MPI_Request_toint(request) > 4095);
  CHECK_EQ(MPI_Request_fromint(MPI_Request_toint(request)), request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

}  // namespace messages
