// ranks: 1 2 3

#include <climits>
#include <functional>

#include "messages.hpp"

namespace messages {

// `send` must deliver from(rank, count) to the next rank, whose receive is posted by then.
static void check_ring(const std::function<void(const int* data, int count)>& send) {
  for (const int count : kCounts) {
    Ints got(count + 1, -1);
    MPI_Request request;
    MPI_Irecv(got.data(), count + 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
              &request);
    MPI_Barrier(MPI_COMM_WORLD);
    send(from(harness::rank(), count).data(), count);
    MPI_Status status;
    status.MPI_ERROR = 77;
    MPI_Wait(&request, &status);
    CHECK(request == MPI_REQUEST_NULL);
    CHECK_EQ(status.MPI_SOURCE, previous());
    CHECK_EQ(status.MPI_TAG, INT_MAX);
    CHECK_EQ(status.MPI_ERROR, 77);
    CHECK_EQ(count_of(status), count);
    CHECK_EQ(got.back(), -1);
    got.pop_back();
    CHECK(got == from(previous(), count));
  }
}

MPI_CASE(every_mode_delivers_in_every_form) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (const auto send : {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend}) {
    check_ring([&](const int* data, int count) {
      send(data, count, MPI_INT, next(), INT_MAX, MPI_COMM_WORLD);
    });
  }
  for (const auto begin : {MPI_Isend_c, MPI_Issend_c, MPI_Irsend_c, MPI_Ibsend_c}) {
    check_ring([&](const int* data, int count) {
      MPI_Request request;
      begin(data, count, MPI_INT, next(), INT_MAX, MPI_COMM_WORLD, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
  }
  for (const auto prepare : {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init}) {
    check_ring([&](const int* data, int count) {
      MPI_Request request;
      prepare(data, count, MPI_INT, next(), INT_MAX, MPI_COMM_WORLD, &request);
      MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      MPI_Request_free(&request);
    });
  }
  void* memory = nullptr;
  int size = 0;
  MPI_Buffer_detach(&memory, &size);
  CHECK(memory == MPI_BUFFER_AUTOMATIC);
}

MPI_CASE(the_earliest_receive_that_fits_wins) {
  const std::pair<int, int> patterns[] = {{previous(), 2},
                                          {MPI_ANY_SOURCE, 1},
                                          {previous(), MPI_ANY_TAG},
                                          {previous(), 1},
                                          {MPI_ANY_SOURCE, MPI_ANY_TAG}};
  Ints got(5);
  MPI_Request requests[5];
  for (int index = 0; index < 5; ++index) {
    MPI_Irecv(&got[index], 1, MPI_INT, patterns[index].first, patterns[index].second,
              MPI_COMM_WORLD, &requests[index]);
  }
  int order = 0;
  for (const int tag : {1, 1, 1, 1, 2}) send_int(order++, next(), tag);
  MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
  CHECK(got == Ints{4, 0, 1, 2, 3});
}

MPI_CASE(a_synchronous_send_waits_for_its_receive) {
  const int value = 5;
  MPI_Request request;
  MPI_Issend(&value, 1, MPI_INT, next(), 0, MPI_COMM_WORLD, &request);
  MPI_Probe(previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(!tests_done(request));
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(receive_int(previous(), 0), 5);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

MPI_CASE(sendrecv_shifts_a_ring) {
  for (const int count : kCounts) {
    const Ints mine = from(harness::rank(), count);
    Ints got[4] = {Ints(count), Ints(count), mine, mine};
    MPI_Status statuses[4];
    MPI_Request requests[2];
    MPI_Sendrecv(mine.data(), count, MPI_INT, next(), 0, got[0].data(), count, MPI_INT, previous(),
                 0, MPI_COMM_WORLD, &statuses[0]);
    MPI_Sendrecv_replace(got[2].data(), count, MPI_INT, next(), 1, previous(), 1, MPI_COMM_WORLD,
                         &statuses[1]);
    MPI_Isendrecv(mine.data(), count, MPI_INT, next(), 2, got[1].data(), count, MPI_INT, previous(),
                  2, MPI_COMM_WORLD, &requests[0]);
    MPI_Isendrecv_replace(got[3].data(), count, MPI_INT, next(), 3, previous(), 3, MPI_COMM_WORLD,
                          &requests[1]);
    MPI_Waitall(2, requests, &statuses[2]);
    for (int form = 0; form < 4; ++form) {
      CHECK(got[form] == from(previous(), count));
      CHECK_EQ(statuses[form].MPI_TAG, form);
      CHECK_EQ(count_of(statuses[form]), count);
    }
  }
}

MPI_CASE(the_null_process_takes_and_gives_nothing) {
  int value = 3;
  MPI_Status statuses[5];
  MPI_Request request;
  MPI_Message message;
  for (const auto send : {MPI_Send, MPI_Ssend, MPI_Bsend})
    send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &statuses[0]);
  MPI_Irecv(nullptr, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
  CHECK(tests_done(request, &statuses[1]));
  MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                       &statuses[2]);
  MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, &statuses[3]);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(&value, 1, MPI_INT, &message, &statuses[4]);
  CHECK_EQ(value, 3);
  for (const MPI_Status& status : statuses) {
    CHECK_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
    CHECK_EQ(status.MPI_TAG, MPI_ANY_TAG);
    CHECK_EQ(count_of(status), 0);
  }
}

MPI_CASE(a_matched_probe_hides_its_message) {
  for (const int count : kCounts) {
    const Ints mine = from(harness::rank(), count);
    MPI_Request requests[2];
    MPI_Isend(mine.data(), count, MPI_INT, next(), 4, MPI_COMM_WORLD, &requests[0]);
    send_int(9, next(), 4);

    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, 4, MPI_COMM_WORLD, &status);
    CHECK_EQ(status.MPI_SOURCE, previous());
    CHECK_EQ(count_of(status), count);
    int found = 0;
    MPI_Message message;
    MPI_Improbe(previous(), MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, &status);
    CHECK(found == 1 && status.MPI_TAG == 4);
    CHECK_EQ(receive_int(previous(), 4), 9);

    Ints got(count);
    MPI_Message stale = message;
    MPI_Imrecv(got.data(), count, MPI_INT, &message, &requests[1]);
    CHECK(message == MPI_MESSAGE_NULL);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(got == from(previous(), count));
    CHECK_ERROR(MPI_ERR_REQUEST, MPI_Mrecv(got.data(), count, MPI_INT, &stale, &status));
    MPI_Iprobe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &found, &status);
    CHECK_EQ(found, 0);
  }
}

MPI_CASE(a_short_buffer_is_an_error_and_is_not_overrun) {
  for (const bool posted_first : {false, true}) {
    for (const int count : {1, 5000, kLarge}) {
      const Ints mine = from(harness::rank(), count);
      Ints got(count, -1);
      MPI_Request send, receive;
      const auto post = [&] {
        MPI_Irecv(got.data(), count / 2, MPI_INT, previous(), 6, MPI_COMM_WORLD, &receive);
      };
      if (posted_first) post();
      MPI_Barrier(MPI_COMM_WORLD);
      MPI_Isend(mine.data(), count, MPI_INT, next(), 6, MPI_COMM_WORLD, &send);
      if (!posted_first) {
        MPI_Probe(previous(), 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        post();
      }
      MPI_Status status;
      CHECK_ERROR(MPI_ERR_TRUNCATE, MPI_Wait(&receive, &status));
      CHECK(receive == MPI_REQUEST_NULL && status.MPI_SOURCE == previous());
      MPI_Wait(&send, MPI_STATUS_IGNORE);
      Ints expected = from(previous(), count / 2);
      expected.resize(count, -1);
      CHECK(got == expected);
    }
  }
  send_int(1, next(), 6);
  CHECK_ERROR(MPI_ERR_TRUNCATE,
              MPI_Recv(nullptr, 0, MPI_INT, previous(), 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

MPI_CASE(a_message_may_end_inside_a_derived_type_but_not_inside_an_element) {
  MPI_Datatype evens;
  MPI_Type_vector(2, 1, 2, MPI_INT, &evens);
  MPI_Type_commit(&evens);
  int got[3];
  for (const auto& [bytes, error] : {std::pair{4, MPI_SUCCESS}, {5, MPI_ERR_TYPE}}) {
    MPI_Send("12345", bytes, MPI_BYTE, next(), 0, MPI_COMM_WORLD);
    CHECK_ERROR(error, MPI_Recv(got, 1, evens, previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
  MPI_Type_free(&evens);
}

MPI_CASE(a_transfer_outlives_its_datatype_and_communicator) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Datatype evens;
  MPI_Type_vector(kLarge, 1, 2, MPI_INT, &evens);
  MPI_Type_commit(&evens);
  const Ints mine = from(harness::rank(), 2 * kLarge);
  Ints got(2 * kLarge);
  MPI_Request requests[2];
  MPI_Recv_init(got.data(), 1, evens, previous(), 0, comm, &requests[0]);
  MPI_Send_init(mine.data(), 1, evens, next(), 0, comm, &requests[1]);
  MPI_Type_free(&evens);
  MPI_Comm_free(&comm);
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  Ints expected = from(previous(), 2 * kLarge);
  for (int odd = 1; odd < 2 * kLarge; odd += 2) expected[odd] = 0;
  CHECK(got == expected);
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

}  // namespace messages
