// ranks: 2

#include <unistd.h>

#include <atomic>
#include <functional>
#include <thread>

#include "messages.hpp"

namespace messages {

static void in_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::thread> threads;
  for (int index = 0; index < count; ++index) threads.emplace_back(body, index);
  for (std::thread& thread : threads) thread.join();
}

MPI_CASE(only_the_first_thread_is_the_main_one) {
  int value = 0;
  MPI_Query_thread(&value);
  CHECK_EQ(value, MPI_THREAD_MULTIPLE);
  MPI_Is_thread_main(&value);
  CHECK_EQ(value, 1);
  in_threads(1, [&](int) { MPI_Is_thread_main(&value); });
  CHECK_EQ(value, 0);
}

MPI_CASE(threads_reduce_on_their_own_communicators) {
  MPI_Comm parents[8];
  for (MPI_Comm& parent : parents) MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  in_threads(8, [&](int index) {
    for (int round = 0; round < 4; ++round) {
      MPI_Comm comm;
      MPI_Comm_dup(parents[index], &comm);
      for (int step = 0; step < 25; ++step) {
        int sum = step;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQ(sum, 2 * step);
      }
      MPI_Comm_free(&comm);
    }
  });
  for (MPI_Comm& parent : parents) MPI_Comm_free(&parent);
}

MPI_CASE(threads_receive_from_each_other_and_from_the_peer) {
  for (const int peer : {harness::rank(), next()}) {
    in_threads(4, [&](int index) {
      for (const int count : kCounts) {
        if (index < 2) {
          expect_from(peer, count, index);
        } else {
          MPI_Ssend(from(harness::rank(), count).data(), count, MPI_INT, peer, index - 2,
                    MPI_COMM_WORLD);
        }
      }
    });
  }
}

// The first thread to step back polls for the rest, and each in turn must take that over.
// The calls go on until the other thread has its message, which comes only after many of them.
MPI_CASE(a_thread_that_has_waited_long_gets_its_message_amid_other_calls) {
  constexpr int kRoundsBefore = 3000;
  std::atomic<int> has_message = 0;
  in_threads(2, [&](int index) {
    if (index == 1) {
      int round = 0;
      MPI_Recv(&round, 1, MPI_INT, next(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK_EQ(round, kRoundsBefore);
      has_message = 1;
      return;
    }
    for (int round = 0, all_have = 0; all_have == 0; ++round) {
      if (round == kRoundsBefore) MPI_Send(&round, 1, MPI_INT, next(), 0, MPI_COMM_WORLD);
      all_have = has_message;
      MPI_Allreduce(MPI_IN_PLACE, &all_have, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    }
  });
}

MPI_CASE(parked_threads_get_their_messages) {
  constexpr int kThreads = 24;
  constexpr int kRounds = 200;
  std::atomic<int> started = 0;
  const auto exchange = [](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      MPI_Sendrecv(nullptr, 0, MPI_INT, next(), kThreads, nullptr, 0, MPI_INT, next(), kThreads,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  };
  in_threads(kThreads + 1, [&](int index) {
    if (index == kThreads) {
      while (started < kThreads) std::this_thread::yield();
      exchange(kRounds);
      for (int tag = 0; tag < kThreads; ++tag) {
        MPI_Ssend(&tag, 1, MPI_INT, next(), tag, MPI_COMM_WORLD);
      }
      return;
    }
    ++started;
    if (index % 2 == 0) MPI_Probe(next(), index, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, next(), index, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(value, index);
  });
}

MPI_CASE(matched_probes_share_out_messages) {
  std::atomic<int> sum = 0;
  in_threads(5, [&](int index) {
    for (int value = 1; index == 0 && value <= 100; ++value) send_int(value, next(), 0);
    for (int turn = 0; index != 0 && turn < 25; ++turn) {
      MPI_Message message;
      int value = 0;
      MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
      MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
      sum += value;
    }
  });
  CHECK_EQ(sum.load(), 5050);
}

MPI_CASE(two_collectives_at_once_on_one_communicator_are_refused) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  if (harness::rank() == 0) {
    // Whichever thread comes second is refused, and lets the other rank join the first.
    in_threads(2, [&](int) {
      if (const int code = MPI_Barrier(comm); code != MPI_SUCCESS) send_int(code, 1, 0);
    });
  } else {
    CHECK_EQ(receive_int(0, 0), MPI_ERR_OTHER);
    CHECK_EQ(MPI_Barrier(comm), MPI_SUCCESS);
  }
  MPI_Comm_free(&comm);
}

MPI_CASE(a_callback_may_wait_for_a_call_by_another_thread) {
  int size = 0;
  const auto ask_in_a_thread = [](void* result) {
    in_threads(1, [&](int) { MPI_Comm_size(MPI_COMM_WORLD, static_cast<int*>(result)); });
    return MPI_SUCCESS;
  };
  MPI_Request request;
  MPI_Grequest_start(nullptr, ask_in_a_thread, nullptr, &size, &request);
  MPI_Grequest_complete(request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(size, 2);
}

MPI_CASE(one_thread_ends_the_wait_of_another) {
  MPI_Request requests[2];
  MPI_Grequest_start(nullptr, nullptr, nullptr, nullptr, &requests[0]);
  MPI_Irecv(nullptr, 0, MPI_INT, next(), 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Request copies[] = {requests[0], requests[1]};
  MPI_Status statuses[2];
  in_threads(2, [&](int index) {
    if (index == 0) {
      MPI_Waitall(2, requests, statuses);
    } else {
      harness::await_asleep({::getpid()});
      MPI_Grequest_complete(copies[0]);
      MPI_Cancel(&copies[1]);
    }
  });
  CHECK(was_cancelled(statuses[1]));
}

}  // namespace messages
