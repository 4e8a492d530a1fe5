// MPI-IO through the page cache. Files go in the working folder, or in $BENCH_IO_FOLDER.
// Each step ends with a barrier, so that its time lasts until every rank's data has been moved.

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "../bench.hpp"

namespace bench {
namespace {

class BenchFile {
 public:
  explicit BenchFile(Batch& batch) : batch_(batch) {
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
    const char* folder = std::getenv("BENCH_IO_FOLDER");
    path_ = std::string(folder != nullptr ? folder : ".") + "/bench-io." + std::to_string(owner);
  }
  BenchFile(const BenchFile&) = delete;
  BenchFile& operator=(const BenchFile&) = delete;
  ~BenchFile() { remove(); }

  // Makes it anew, with plain writes of so many bytes.
  void create(std::size_t bytes) {
    remove();
    if (batch_.rank == 0) std::ofstream(path_) << std::string(bytes, 'x');
    MPI_Barrier(MPI_COMM_WORLD);
  }

  void open() {
    batch_.check(MPI_File_open(MPI_COMM_WORLD, path_.c_str(), MPI_MODE_RDWR, MPI_INFO_NULL,
                               &handle) == MPI_SUCCESS);
  }

  MPI_File handle = MPI_FILE_NULL;

 private:
  void remove() {
    if (handle != MPI_FILE_NULL) MPI_File_close(&handle);
    MPI_Barrier(MPI_COMM_WORLD);
    if (batch_.rank == 0) unlink(path_.c_str());
  }

  Batch& batch_;
  std::string path_;
};

// What each rank moves: `calls` calls of `bytes` each, one after the other in its view.
struct FileShape {
  std::string name;
  int bytes;
  int calls;
  // Null if each rank simply has one stretch of the file.
  std::function<MPI_Datatype(int rank, int ranks)> filetype;
};

FileShape interleaved_runs(int run, int bytes) {
  return {"runs-" + size_name(run), bytes, 1, [=](int rank, int ranks) {
            const std::array sizes{bytes / run, run * ranks};
            const std::array parts{bytes / run, run};
            const std::array starts{0, run * rank};
            MPI_Datatype type = MPI_DATATYPE_NULL;
            MPI_Type_create_subarray(2, sizes.data(), parts.data(), starts.data(), MPI_ORDER_C,
                                     MPI_BYTE, &type);
            return type;
          }};
}

// A cube of 64^3 doubles from a 3-D array, which is cut most often along its fastest axis.
MPI_Datatype cube_of_array(int rank, int ranks) {
  constexpr int side = 64;
  std::array<int, 3> sizes{};
  std::array<int, 3> starts{};
  const std::array parts{side, side, side};
  MPI_Dims_create(ranks, 3, sizes.data());
  for (int axis = 0; axis < 3; ++axis) {
    starts[axis] = rank % sizes[axis] * side;
    rank /= sizes[axis];
    sizes[axis] *= side;
  }
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(3, sizes.data(), parts.data(), starts.data(), MPI_ORDER_FORTRAN,
                           MPI_DOUBLE, &type);
  return type;
}

enum class FileAction { read, overwrite, write_new };

void access_shape(Batch& batch, const FileShape& shape, FileAction action, bool collective) {
  const std::size_t total = static_cast<std::size_t>(shape.bytes) * shape.calls;
  auto* data = batch.buffer(total);
  fill(data, total, batch.seed + batch.rank);
  BenchFile file(batch);
  const auto prepare = [&] {
    file.create(action == FileAction::write_new ? 0 : total * batch.size);
    file.open();
    if (!shape.filetype) return;
    MPI_Datatype type = shape.filetype(batch.rank, batch.size);
    MPI_Type_commit(&type);
    MPI_File_set_view(file.handle, 0, MPI_BYTE, type, "native", MPI_INFO_NULL);
    MPI_Type_free(&type);
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto move = [&](auto call) {
    const MPI_Offset first = shape.filetype ? 0 : total * batch.rank;
    for (std::size_t done = 0; done < total; done += shape.bytes) {
      call(file.handle, first + done, data + done, shape.bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto write = [&] { move(collective ? MPI_File_write_at_all : MPI_File_write_at); };
  const auto read = [&] { move(collective ? MPI_File_read_at_all : MPI_File_read_at); };

  if (action == FileAction::write_new) {
    batch.time_each(prepare, write, shape.calls);
  } else {
    prepare();
    action == FileAction::overwrite ? batch.time(write, shape.calls) : write();
  }
  std::memset(data, 0, total);
  action == FileAction::read ? batch.time(read, shape.calls) : read();
  batch.check(holds(data, total, batch.seed + batch.rank));
}

// Records of 64 bytes at the shared pointer. All are alike, since their order is not known.
void access_shared(Batch& batch, FileAction action, bool collective) {
  constexpr int record = 64;
  constexpr int records = 128;
  std::array<char, record> data{};
  fill(data.data(), record, batch.seed);
  BenchFile file(batch);
  const auto prepare = [&] {
    if (action == FileAction::write_new || file.handle == MPI_FILE_NULL) {
      file.create(0);
      file.open();
    }
    MPI_File_seek_shared(file.handle, 0, MPI_SEEK_SET);
  };
  const auto move = [&](auto call) {
    for (int each = 0; each < records; ++each) {
      call(file.handle, data.data(), record, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto write = [&] { move(collective ? MPI_File_write_ordered : MPI_File_write_shared); };
  const auto read = [&] { move(collective ? MPI_File_read_ordered : MPI_File_read_shared); };

  prepare();
  write();
  if (action != FileAction::read) batch.time_each(prepare, write, records);
  data = {};
  if (action == FileAction::read) {
    batch.time_each(prepare, read, records);
  } else {
    MPI_File_read_at(file.handle, (records * batch.size - 1) * record, data.data(), record,
                     MPI_BYTE, MPI_STATUS_IGNORE);
  }
  batch.check(holds(data.data(), record, batch.seed));
}

const Topic file_access{[](Cases& cases) {
  cases.add("io/open/close", [](Batch& batch) {
    BenchFile file(batch);
    file.create(4 * KiB);
    batch.time([&] {
      file.open();
      MPI_File_close(&file.handle);
    });
  });
  const std::array shapes{FileShape{"block-512", 512, 64, nullptr},
                          FileShape{"block-2M", 2 * MiB, 1, nullptr},
                          interleaved_runs(4 * KiB, 2 * MiB), interleaved_runs(64, 512 * KiB),
                          FileShape{"subarray", 2 * MiB, 1, cube_of_array}};
  for (const auto& [verb, each_action] : {std::pair("read", FileAction::read),
                                          {"overwrite", FileAction::overwrite},
                                          {"new", FileAction::write_new}}) {
    for (const bool collective : {true, false}) {
      const FileAction action = each_action;
      const std::string family = std::string("io/") + verb + (collective ? "-all/" : "/");
      for (const FileShape& shape : shapes) {
        cases.add(family + shape.name,
                  [=](Batch& batch) { access_shape(batch, shape, action, collective); });
      }
      cases.add(family + "shared-64",
                [=](Batch& batch) { access_shared(batch, action, collective); });
    }
  }
}};

}  // namespace
}  // namespace bench
