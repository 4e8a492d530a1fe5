// Cases that a script runs one at a time, to set the scene or to read what the job prints.

#include <csignal>

#include "support.hpp"

namespace {

MPI_File open_full_device() {
  MPI_File file;
  CHECK_OK(MPI_File_open(MPI_COMM_SELF, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
  return file;
}

}  // namespace

MPI_CASE(unchecked_failure) {
  MPI_File file = open_full_device();
  for (int turn = 0; turn < 3; ++turn) MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

MPI_CASE(unchecked_open) {
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, "absent/file", kCreate, MPI_INFO_NULL, &file);
  for (int turn = 0; turn < 3; ++turn) MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
}

MPI_CASE(handled_failure) {
  MPI_File file = open_full_device();
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  CHECK_EQ(MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
  MPI_File_close(&file);
}

MPI_CASE(failure_of_a_freed_request) {
  MPI_File file = open_full_device();
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  MPI_Request request;
  MPI_File_iwrite(file, "x", 1, MPI_CHAR, &request);
  MPI_Request_free(&request);
  MPI_File_close(&file);
}

MPI_CASE(failure_of_a_forgotten_request) {
  MPI_Request request;
  MPI_File_iwrite(open_full_device(), "x", 1, MPI_CHAR, &request);
}

// It takes many rounds, and only MPI_Finalize waits for them.
MPI_CASE(forgotten_write) {
  MPI_File file;
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "romio_cb_write", "enable");
  MPI_Info_set(info, "cb_buffer_size", "4096");
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "forgotten", kCreate, info, &file));
  MPI_Info_free(&info);
  static const std::string data(1 << 18, own_letter());
  MPI_File_write_at_all_begin(file, rank() * data.size(), data.data(), data.size(), MPI_BYTE);
}

// Every rank sleeps in MPI for longer than it takes to find a deadlock.
MPI_CASE(slow_disk) {
  const TestPath path;
  const TestFile file(path);
  if (rank() != 0) return;
  faulty_disk::controls.stalled = true;
  std::signal(SIGALRM, [](int) { faulty_disk::controls.stalled = false; });
  alarm(3);
  MPI_Request request;
  MPI_File_iwrite(file, "x", 1, MPI_CHAR, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The working folder has room for one mebibyte. The file is long from the start, so that a store to
// its mapping is the first thing to fail.
MPI_CASE(full_disk) {
  const std::string data(2 << 20, own_letter());
  for (const int run : {64, 2 << 20}) {
    for (const auto write : {MPI_File_write, MPI_File_write_all}) {
      const TestPath path;
      const TestFile file(path);
      file.returning();
      MPI_File_set_size(file, data.size() * size());
      file.interleave(run);
      CHECK_EQ(write(file, data.data(), data.size(), MPI_BYTE, MPI_STATUS_IGNORE),
               MPI_ERR_NO_SPACE);
      CHECK_EQ(MPI_File_preallocate(file, 4 << 20), MPI_ERR_NO_SPACE);

      MPI_File_set_size(file, 0);
      file.interleave(64);
      CHECK_OK(write(file, data.data(), 6400, MPI_BYTE, MPI_STATUS_IGNORE));
      CHECK(path.contents() == interleaved_letters(64, 100));
    }
  }
}
