// A disk that fails or is slow.

#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>

#include "support.hpp"

using faulty_disk::controls;

MPI_CASE(an_aggregators_error_reaches_every_rank) {
  const TestPath path;
  std::string data(64 * 4096, own_letter());
  for (const auto& [cause, expected] :
       {std::pair(ENOSPC, MPI_ERR_NO_SPACE), {EDQUOT, MPI_ERR_QUOTA}, {EIO, MPI_ERR_IO}}) {
    controls.file_system = faulty_disk::kLustre;
    const TestFile file(path, kCreate, {{"cb_nodes", "2"}, {"cb_buffer_size", "65536"}});
    file.returning();
    file.interleave(64);
    if (rank() == 1) controls.error = cause;
    MPI_Status status;
    CHECK_EQ(MPI_File_write_at_all(file, 0, data.data(), data.size(), MPI_BYTE, &status), expected);
    CHECK_EQ(count_of(status), 0);
    CHECK_EQ(MPI_File_read_at_all(file, 0, data.data(), data.size(), MPI_BYTE, &status), expected);
    MPI_Request request;
    CHECK_OK(MPI_File_iwrite_at_all(file, 0, data.data(), data.size(), MPI_BYTE, &request));
    CHECK_EQ(MPI_Wait(&request, &status), expected);
    CHECK_EQ(MPI_File_sync(file), expected);

    controls.error = 0;
    CHECK_OK(MPI_File_write_at_all(file, 0, data.data(), data.size(), MPI_BYTE, &status));
    CHECK(path.contents() == interleaved_letters(64, 4096));
  }
}

MPI_CASE(a_failed_write_gives_its_lock_back) {
  const TestPath path;
  const TestFile file(path);
  file.returning();
  MPI_File_set_atomicity(file, 1);
  controls.error = EIO;
  for (int turn = 0; turn < 2; ++turn) {
    CHECK_EQ(MPI_File_write_at(file, 0, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_IO);
  }
}

MPI_CASE(an_error_at_closing_reaches_every_rank) {
  const TestPath path;
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, path.c_str(), kCreate, MPI_INFO_NULL, &file);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 2) controls.close_error = EDQUOT;
  CHECK_EQ(MPI_File_close(&file), MPI_ERR_QUOTA);
  CHECK(file == MPI_FILE_NULL);
}

MPI_CASE(a_limit_on_file_size_is_an_error_and_no_signal) {
  const TestPath path;
  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit low{rlim_t{1} << 50, old.rlim_max};
  {
    const TestFile file(path);
    setrlimit(RLIMIT_FSIZE, &low);
    file.returning();
    CHECK_EQ(MPI_File_write_at(file, low.rlim_cur, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE),
             MPI_ERR_QUOTA);
    CHECK_EQ(MPI_File_set_size(file, low.rlim_cur + 1), MPI_ERR_QUOTA);
    CHECK_EQ(MPI_File_preallocate(file, low.rlim_cur + 1), MPI_ERR_QUOTA);
  }
  setrlimit(RLIMIT_FSIZE, &old);
}

MPI_CASE(the_programs_signal_handler_is_left_in_place) {
  const TestPath path;
  const TestFile file(path);
  file.interleave(8);
  const auto old = std::signal(SIGBUS, SIG_IGN);
  const std::string data(800, own_letter());
  MPI_File_write(file, data.data(), data.size(), MPI_BYTE, MPI_STATUS_IGNORE);
  CHECK(std::signal(SIGBUS, old) == SIG_IGN);
}

// The data's first page cannot be read at first, so SIGSEGV comes in the middle of the copy.
MPI_CASE(so_is_one_that_it_sets_during_a_copy) {
  const TestPath path;
  controls.file_system = faulty_disk::kExt4;
  const TestFile file(path);
  file.interleave(8);
  static const int page = getpagesize();
  static void* data = nullptr;
  data = mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(data, page, PROT_NONE);
  const auto old_bus = std::signal(SIGBUS, SIG_DFL);
  const auto old_segv = std::signal(SIGSEGV, [](int) {
    std::signal(SIGBUS, SIG_IGN);
    mprotect(data, page, PROT_READ);
  });
  MPI_File_write(file, data, 2 * page, MPI_BYTE, MPI_STATUS_IGNORE);
  std::signal(SIGSEGV, old_segv);
  CHECK(std::signal(SIGBUS, old_bus) == SIG_IGN);
  munmap(data, 2 * page);
}

MPI_CASE(a_signal_of_its_own_reaches_it_and_leaves_the_copy_guarded) {
  const TestPath path;
  controls.file_system = faulty_disk::kExt4;
  const TestFile file(path);
  file.interleave(8);
  static const int page = getpagesize();
  static void* data = nullptr;
  static volatile int received = 0;
  static volatile bool guarded = false;
  static constexpr auto on_bus = +[](int) { received = received + 1; };
  data = mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(data, page, PROT_NONE);
  const auto old_bus = std::signal(SIGBUS, on_bus);
  const auto old_segv = std::signal(SIGSEGV, [](int) {
    raise(SIGBUS);
    struct sigaction now {};
    sigaction(SIGBUS, nullptr, &now);
    guarded = now.sa_handler != on_bus;
    mprotect(data, page, PROT_READ);
  });
  MPI_File_write(file, data, 2 * page, MPI_BYTE, MPI_STATUS_IGNORE);
  std::signal(SIGSEGV, old_segv);
  CHECK(std::signal(SIGBUS, old_bus) == on_bus);
  CHECK(received == 1);
  CHECK(guarded);
  munmap(data, 2 * page);
}

// That call waits for any other rank's write that is still making the file longer.
MPI_CASE(a_write_call_comes_before_stores_to_a_mapping) {
  const TestPath path;
  path.fill(std::string(800 * size(), '.'));
  controls.file_system = faulty_disk::kExt4;
  const TestFile file(path);
  file.interleave(8);
  const std::string data(800, own_letter());
  MPI_File_write(file, data.data(), data.size(), MPI_BYTE, MPI_STATUS_IGNORE);
  CHECK_EQ(controls.bytes_written.load(), 1);
  CHECK(path.contents() == interleaved_letters(8, 100));
}

MPI_CASE(a_read_only_file_on_overlayfs_is_not_mapped) {
  const TestPath path;
  path.fill(interleaved_letters(8, 100));
  controls.file_system = faulty_disk::kOverlay;
  const TestFile file(path, MPI_MODE_RDONLY);
  file.returning();
  file.interleave(8);
  std::string data(800, '.');
  controls.error = EIO;
  CHECK_EQ(MPI_File_read(file, data.data(), data.size(), MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_IO);
}

MPI_CASE(every_sync_reaches_the_disk) {
  const TestPath path;
  const TestFile file(path);
  file.returning();
  MPI_File_write_at(file, rank(), "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
  controls.error = EIO;
  for (int turn = 0; turn < 2; ++turn) CHECK_EQ(MPI_File_sync(file), MPI_ERR_IO);
}

MPI_CASE(a_nonblocking_write_goes_on_outside_mpi) {
  const TestPath path;
  const TestFile file(path);
  controls.stalled = true;
  MPI_Request request;
  MPI_File_iwrite_at(file, 4 * rank(), "data", 4, MPI_CHAR, &request);
  int done = 1;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  CHECK_EQ(done, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  controls.stalled = false;
  while (controls.bytes_written != 4) usleep(100);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

MPI_CASE(so_does_a_nonblocking_collective_of_many_rounds) {
  const TestPath path;
  const TestFile file(path, kCreate, {{"cb_buffer_size", "65536"}});
  file.interleave(64);
  const std::string data(64 * 4096, own_letter());
  for (int round = 1; round <= 8; ++round) {
    MPI_Request request;
    MPI_File_iwrite_all(file, data.data(), data.size(), MPI_BYTE, &request);
    // Calls take the lock from the helper thread, which must carry on after the last of them.
    for (int call = 0, result = 0; call < (round == 1 ? 3000 : round / 2); ++call) {
      round == 1 ? MPI_Comm_size(MPI_COMM_WORLD, &result)
                 : MPI_Test(&request, &result, MPI_STATUS_IGNORE);
    }
    path.await_size(round * data.size() * size());
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  CHECK(path.contents() == interleaved_letters(64, 8 * 4096));
}
