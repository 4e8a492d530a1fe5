// Offsets past 4 GiB, and counts past 2 GiB. The files are mostly holes, where they can be.

#include <cstdlib>
#include <memory>

#include "support.hpp"

namespace {

constexpr MPI_Offset kGiB = 1 << 30;

std::string bytes_at(const TestPath& path, MPI_Offset offset, int length) {
  MPI_Barrier(MPI_COMM_WORLD);
  std::string bytes(length, '.');
  std::ifstream(path.c_str()).seekg(offset).read(bytes.data(), length);
  return bytes;
}

}  // namespace

MPI_CASE(interleaved_runs_cross_four_gibibytes) {
  for (const auto write : {MPI_File_write, MPI_File_write_all}) {
    const TestPath path;
    const TestFile file(path);
    file.interleave(16, 4 * kGiB - 1000);
    std::string data(16 * 100, own_letter());
    write(file, data.data(), data.size(), MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK(bytes_at(path, 4 * kGiB - 1000, 1600 * size()) == interleaved_letters(16, 100));
    CHECK_EQ(ask(MPI_File_get_size, file), 4 * kGiB - 1000 + 1600 * size());
  }
}

MPI_CASE(a_collective_skips_gibibytes_of_holes) {
  const TestPath path;
  const TestFile file(
      path, kCreate,
      {{"romio_cb_write", "enable"}, {"romio_cb_read", "enable"}, {"cb_buffer_size", "4096"}});
  MPI_Datatype distant;
  MPI_Type_create_hvector(3, 1, 50 * kGiB, MPI_CHAR, &distant);
  file.set_view(rank(), MPI_CHAR, distant);
  std::string data(3, own_letter());
  MPI_File_write_all(file, data.data(), 3, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_EQ(bytes_at(path, 100 * kGiB, size()), interleaved_letters(1, 1));
  MPI_Offset offset = 0;
  MPI_File_get_byte_offset(file, 2, &offset);
  CHECK_EQ(offset, 100 * kGiB + rank());
  std::string read(3, '.');
  MPI_File_read_at_all(file, 0, read.data(), 3, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_EQ(read, data);
}

MPI_CASE(one_call_moves_more_than_two_gibibytes) {
  const TestPath path;
  const TestFile file(path);
  const MPI_Count count = rank() == 0 ? 2 * kGiB + 5 : 0;
  const std::unique_ptr<char[], void (*)(void*)> data(static_cast<char*>(std::calloc(count + 1, 1)),
                                                      std::free);
  if (rank() == 0) data[count - 1] = 'z';
  MPI_Request request;
  MPI_Status status;
  MPI_File_iwrite_at_c(file, 3 * kGiB, data.get(), count, MPI_BYTE, &request);
  MPI_Wait(&request, &status);
  CHECK_EQ(count_of(status), count);
  CHECK_EQ(bytes_at(path, 5 * kGiB + 4, 2), "z.");
  if (rank() != 0) return;
  data[count - 1] = 0;
  MPI_File_read_at_c(file, 3 * kGiB, data.get(), count + 1, MPI_BYTE, &status);
  CHECK(count_of(status) == count && data[count - 1] == 'z');
}
