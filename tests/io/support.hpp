#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "../mpi/harness.hpp"
#include "faulty_disk.hpp"

using harness::rank;
using harness::size;

#define CHECK_OK(...) CHECK_EQ(__VA_ARGS__, MPI_SUCCESS)

inline constexpr int kCreate = MPI_MODE_CREATE | MPI_MODE_RDWR;

// A name in the working folder that all ranks share. The file is removed at the end.
class TestPath {
 public:
  TestPath() {
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
    static int made = 0;
    text_ = "io_test." + std::to_string(owner) + "." + std::to_string(made++);
  }
  ~TestPath() {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank() == 0) unlink(c_str());
  }

  const char* c_str() const { return text_.c_str(); }
  bool exists() const { return access(c_str(), F_OK) == 0; }

  // Stands for computing: it makes no MPI call until the file is this long.
  void await_size(std::size_t bytes) const {
    while (std::filesystem::file_size(text_) < bytes) usleep(200);
  }

  // These are collective, and use no MPI-IO.
  void fill(const std::string& bytes) const {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank() == 0) {
      unlink(c_str());
      std::ofstream(text_) << bytes;
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  std::string contents() const {
    MPI_Barrier(MPI_COMM_WORLD);
    std::string bytes(std::filesystem::file_size(text_), '\0');
    std::ifstream(text_).read(bytes.data(), std::ssize(bytes));
    MPI_Barrier(MPI_COMM_WORLD);
    return bytes;
  }

 private:
  std::string text_;
};

using HintList = std::vector<std::pair<std::string, std::string>>;

// An open file, whose errors are fatal until returning() is called.
class TestFile {
 public:
  explicit TestFile(const TestPath& path, int mode = kCreate, const HintList& hints = {}) {
    MPI_Info info;
    MPI_Info_create(&info);
    for (const auto& [key, value] : hints) MPI_Info_set(info, key.c_str(), value.c_str());
    CHECK_OK(MPI_File_open(MPI_COMM_WORLD, path.c_str(), mode, info, &handle_));
    MPI_Info_free(&info);
    MPI_File_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
  }
  TestFile(const TestFile&) = delete;
  ~TestFile() {
    faulty_disk::reset();
    CHECK_OK(MPI_File_close(&handle_));
  }

  operator MPI_File() const { return handle_; }  // NOLINT(google-explicit-constructor)
  void returning() const { MPI_File_set_errhandler(handle_, MPI_ERRORS_RETURN); }

  // Commits the filetype, and frees it.
  void set_view(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                const char* representation = "native") const {
    MPI_Type_commit(&filetype);
    CHECK_OK(
        MPI_File_set_view(handle_, displacement, etype, filetype, representation, MPI_INFO_NULL));
    MPI_Type_free(&filetype);
  }

  // The ranks take turns at runs of this many bytes.
  void interleave(int run, MPI_Offset displacement = 0) const {
    MPI_Datatype block;
    MPI_Datatype tile;
    MPI_Type_contiguous(run, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, run * size(), &tile);
    MPI_Type_free(&block);
    set_view(displacement + run * rank(), MPI_BYTE, tile);
  }

 private:
  MPI_File handle_ = MPI_FILE_NULL;
};

inline MPI_Count count_of(const MPI_Status& status, MPI_Datatype type = MPI_BYTE) {
  MPI_Count count = 0;
  MPI_Get_elements_c(&status, type, &count);
  return count;
}

// What a call such as MPI_File_get_size gives.
inline MPI_Offset ask(int (*query)(MPI_File, MPI_Offset*), MPI_File file) {
  MPI_Offset value = -1;
  CHECK_OK(query(file, &value));
  return value;
}

inline long sum_over_ranks(long value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

inline char own_letter() { return static_cast<char>('a' + rank()); }

// What the file holds when each rank has written `runs` interleaved runs of its own letter.
inline std::string interleaved_letters(int run, int runs) {
  std::string letters;
  for (int each = 0; each < runs * size(); ++each) letters.append(run, 'a' + each % size());
  return letters;
}
