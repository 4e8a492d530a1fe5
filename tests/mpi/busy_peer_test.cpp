// All ranks but one start an operation and stay outside MPI until that one has finished it.
// ranks: 2 5
// networks: shm tcp mixed

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <vector>

#include "harness.hpp"

namespace harness {

// The waiting rank tells the others through a file, which takes no MPI call.
static void finish_while_others_compute(int waiter, const std::function<MPI_Request()>& start) {
  int process = ::getpid();
  MPI_Bcast(&process, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const auto signal =
      std::filesystem::temp_directory_path() / ("minimpi-busy-" + std::to_string(process));
  MPI_Request request = start();
  if (rank() == waiter) {
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    std::ofstream{signal};
  }
  for (int nap = 0; !std::filesystem::exists(signal); ++nap) {
    CHECK(nap < 60'000);
    ::usleep(1000);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 0) std::filesystem::remove(signal);
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

constexpr int kBusyCounts[] = {2, 50'000, 1'000'000};

MPI_CASE(a_broadcast_passes_through_ranks_that_compute) {
  for (const int count : kBusyCounts) {
    std::vector<int> data(count, rank() == 0 ? count : 0);
    finish_while_others_compute(size() - 1, [&] {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Ibcast(data.data(), count, MPI_INT, 0, MPI_COMM_WORLD, &request);
      return request;
    });
    CHECK_EQ(std::ranges::count(data, count), count);
  }
}

MPI_CASE(a_rank_that_tests_once_is_still_helped_afterwards) {
  MPI_Comm chain = MPI_COMM_NULL;
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "coll.bcast.algorithm", "pipeline");
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &chain);
  int value = rank();
  const std::vector<int> processes = process_ids();
  finish_while_others_compute(size() - 1, [&] {
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;
    // The hard order: the last rank calls for help, then rank 1 tests, and then the root begins.
    if (rank() == 0) await_asleep(processes);
    MPI_Ibcast(&value, 1, MPI_INT, 0, chain, &request);
    if (rank() == 1) {
      await_asleep({processes.begin() + 1, processes.end()});
      MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    }
    return request;
  });
  CHECK_EQ(value, 0);
  MPI_Comm_free(&chain);
  MPI_Info_free(&info);
}

MPI_CASE(ranks_that_compute_do_their_part_of_a_persistent_allreduce) {
  for (const int count : kBusyCounts) {
    std::vector<int> data(count, 1);
    finish_while_others_compute(1, [&] {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Allreduce_init(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                         MPI_INFO_NULL, &request);
      MPI_Start(&request);
      return request;
    });
    CHECK_EQ(std::ranges::count(data, size()), count);
  }
}

MPI_CASE(a_strided_message_is_packed_for_a_rank_that_computes) {
  constexpr int kCount = 500'000;
  MPI_Datatype evens = MPI_DATATYPE_NULL;
  MPI_Type_vector(kCount, 1, 2, MPI_INT, &evens);
  MPI_Type_commit(&evens);
  for (const int waiter : {0, 1}) {
    std::vector<int> data(2 * kCount, rank());
    finish_while_others_compute(waiter, [&] {
      MPI_Request request = MPI_REQUEST_NULL;
      if (rank() == 0) MPI_Isend(data.data(), 1, evens, 1, 0, MPI_COMM_WORLD, &request);
      if (rank() == 1) MPI_Irecv(data.data(), 1, evens, 0, 0, MPI_COMM_WORLD, &request);
      return request;
    });
    CHECK_EQ(std::ranges::count(data, rank()), rank() == 1 ? kCount : 2 * kCount);
  }
  MPI_Type_free(&evens);
}

}  // namespace harness
