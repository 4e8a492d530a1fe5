// Several threads of a rank at one file.

#include <thread>

#include "support.hpp"

MPI_CASE(a_thread_that_waits_for_the_disk_holds_up_no_other) {
  const TestPath path;
  const TestFile file(path, kCreate, {{"romio_cb_write", "enable"}});
  constexpr int kBlock = 64 << 10;  // enough to make each rank an aggregator
  const std::string data(kBlock, own_letter());
  for (const auto write : {MPI_File_write_at, MPI_File_write_at_all}) {
    faulty_disk::controls.stalled = true;
    const std::jthread writer(
        [&] { write(file, kBlock * rank(), data.data(), kBlock, MPI_BYTE, MPI_STATUS_IGNORE); });
    while (faulty_disk::controls.waiting == 0) std::this_thread::yield();
    MPI_Barrier(MPI_COMM_WORLD);
    faulty_disk::controls.stalled = false;
  }
  CHECK(path.contents() == interleaved_letters(kBlock, 1));
}

MPI_CASE(threads_write_through_one_view) {
  const TestPath path;
  const TestFile file(path);
  file.interleave(8);
  const std::string data(8 * 50, own_letter());
  {
    std::vector<std::jthread> writers;
    for (int thread = 0; thread < 3; ++thread) {
      writers.emplace_back([&, thread] {
        for (int part = thread; part < 60; part += 3) {
          MPI_Request request;
          if (thread == 0) {
            MPI_File_iwrite_at(file, part * data.size(), data.data(), data.size(), MPI_BYTE,
                               &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
          } else {
            MPI_File_write_at(file, part * data.size(), data.data(), data.size(), MPI_BYTE,
                              MPI_STATUS_IGNORE);
          }
        }
      });
    }
  }
  CHECK(path.contents() == interleaved_letters(8, 50 * 60));
}
