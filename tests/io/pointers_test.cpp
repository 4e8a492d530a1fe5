// Individual and shared pointers, and atomic mode.

#include <algorithm>

#include "support.hpp"

MPI_CASE(the_own_pointer_counts_etypes_of_the_view) {
  const TestPath path;
  path.fill(std::string(49, '.'));
  const TestFile file(path);
  file.returning();
  MPI_Datatype pairs;  // ints at 0, 4, 16 and 20 of every 24 bytes
  MPI_Type_vector(2, 2, 4, MPI_INT, &pairs);
  file.set_view(8, MPI_INT, pairs);
  int numbers[3];
  MPI_File_read(file, numbers, 3, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_EQ(ask(MPI_File_get_position, file), 3);
  MPI_File_seek(file, -1, MPI_SEEK_CUR);
  CHECK_EQ(ask(MPI_File_get_position, file), 2);
  MPI_Offset offset = 0;
  MPI_File_get_byte_offset(file, 6, &offset);
  CHECK_EQ(offset, 48);
  // The file ends within that int, so the end is the next one.
  MPI_File_seek(file, 0, MPI_SEEK_END);
  CHECK_EQ(ask(MPI_File_get_position, file), 7);
  CHECK_EQ(MPI_File_seek(file, -8, MPI_SEEK_CUR), MPI_ERR_ARG);
  CHECK_EQ(MPI_File_seek(file, 0, 99), MPI_ERR_ARG);
  file.interleave(4);
  CHECK_EQ(ask(MPI_File_get_position, file), 0);
}

MPI_CASE(appending_starts_both_pointers_at_the_end) {
  const TestPath path;
  path.fill("head");
  const TestFile file(path, MPI_MODE_WRONLY | MPI_MODE_APPEND);
  CHECK_EQ(ask(MPI_File_get_position, file), 4);
  const char letter = own_letter();
  MPI_File_write_ordered(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_EQ(path.contents(), "head" + interleaved_letters(1, 1));
}

MPI_CASE(shared_writes_never_collide) {
  const TestPath path;
  const TestFile file(path);
  constexpr int kEach = 200;
  for (int serial = 0; serial < kEach; ++serial) {
    const int record[] = {rank(), serial};
    MPI_Request request;
    if (serial % 2 == 0) {
      MPI_File_write_shared(file, record, 2, MPI_INT, MPI_STATUS_IGNORE);
    } else {
      MPI_File_iwrite_shared(file, record, 2, MPI_INT, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  }
  const std::string bytes = path.contents();
  CHECK_EQ(bytes.size(), 8 * kEach * size());
  std::vector<int> next(size());
  const auto* records = reinterpret_cast<const int*>(bytes.data());
  for (int each = 0; each < kEach * size(); ++each) {
    CHECK_EQ(records[2 * each + 1], next.at(records[2 * each])++);
  }

  MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
  long serials = 0;
  int record[2];
  for (MPI_Status status;; serials += record[1]) {
    MPI_File_read_shared(file, record, 2, MPI_INT, &status);
    if (count_of(status) == 0) break;
  }
  CHECK_EQ(sum_over_ranks(serials), size() * kEach * (kEach - 1) / 2);
}

MPI_CASE(ordered_calls_go_by_rank) {
  const TestPath path;
  const TestFile file(path);
  const std::string own(rank(), own_letter());
  std::string once;
  for (int each = 0; each < size(); ++each) once.append(each, 'a' + each);
  MPI_File_write_ordered(file, own.data(), rank(), MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK(ask(MPI_File_get_position_shared, file) >= std::ssize(once));
  MPI_File_write_ordered_begin(file, own.data(), rank(), MPI_CHAR);
  MPI_File_write_ordered_end(file, own.data(), MPI_STATUS_IGNORE);
  CHECK_EQ(path.contents(), once + once);

  for (const int whence : {MPI_SEEK_CUR, MPI_SEEK_END}) {
    MPI_File_seek_shared(file, -std::ssize(once), whence);
    std::string read(rank(), '.');
    MPI_File_read_ordered(file, read.data(), rank(), MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQ(read, own);
  }
  MPI_File_set_view(file, 1, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL);
  CHECK_EQ(ask(MPI_File_get_position_shared, file), 0);
}

MPI_CASE(a_sequential_file_has_only_the_shared_pointer) {
  const TestPath path;
  const TestFile file(path, MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  file.returning();
  const char letter = own_letter();
  CHECK_EQ(MPI_File_write(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE),
           MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK_OK(MPI_File_write_shared(file, "-", 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR, "native",
                             MPI_INFO_NULL));
  CHECK_OK(MPI_File_write_ordered(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_EQ(path.contents(), std::string(size(), '-') + interleaved_letters(1, 1));
}

MPI_CASE(atomic_mode_never_shows_half_a_write) {
  const TestPath path;
  faulty_disk::controls.file_system = faulty_disk::kLustre;  // so that each run is a call
  const TestFile file(path);
  MPI_File_set_atomicity(file, 1);
  int atomic = 0;
  MPI_File_get_atomicity(file, &atomic);
  CHECK_EQ(atomic, 1);
  constexpr int kRuns = 300;
  MPI_Datatype alternate;
  MPI_Type_vector(kRuns, 1, 2, MPI_INT, &alternate);
  file.set_view(0, MPI_INT, alternate);
  for (int turn = 0; turn < 40; ++turn) {
    std::vector<int> numbers(kRuns, turn * size() + rank());
    MPI_Request request;
    MPI_File_iwrite_at(file, 0, numbers.data(), kRuns, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, numbers.data(), kRuns, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQ(std::ranges::count(numbers, numbers[0]), kRuns);
  }
}

MPI_CASE(the_pointer_and_the_locks_are_served_while_rank_0_computes) {
  const TestPath path;
  const TestFile file(path);
  MPI_File_set_atomicity(file, 1);
  if (rank() == 0) return path.await_size(3 * (size() - 1));
  for (int turn = 0; turn < 3; ++turn)
    MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
}
