// ranks: 2

#include <thread>

#include "communicators.hpp"

namespace harness {
namespace {

template <class Body>
void on_eight_threads(Body body) {
  std::vector<std::jthread> threads;
  for (const int number : counting(8)) threads.emplace_back(body, number);
}

}  // namespace

MPI_CASE(threads_make_and_use_their_own_communicators) {
  MPI_Comm parents[8];
  for (MPI_Comm& parent : parents) MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  on_eight_threads([&](int number) {
    for (int cycle = 0; cycle < 20; ++cycle) {
      MPI_Comm comm;
      cycle % 2 == 0 ? MPI_Comm_dup(parents[number], &comm)
                     : MPI_Comm_split(parents[number], 0, 0, &comm);
      for (int repeat = 0; repeat < 5; ++repeat) {
        int total = number;
        MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQ(total, number * size());
      }
      MPI_Comm_free(&comm);
    }
    MPI_Comm_free(&parents[number]);
  });
}

MPI_CASE(tags_keep_simultaneous_group_creations_apart) {
  on_eight_threads([](int number) {
    MPI_Group world = group_of(MPI_COMM_WORLD);
    for (int cycle = 0; cycle < 10; ++cycle) {
      MPI_Comm comm;
      MPI_Comm_create_group(MPI_COMM_WORLD, world, number, &comm);
      int leaders = number;
      MPI_Bcast(&leaders, 1, MPI_INT, 0, comm);
      CHECK_EQ(leaders, number);
      MPI_Comm_free(&comm);
    }
    MPI_Group_free(&world);
  });
}

}  // namespace harness
