// Reading and writing: blocking, nonblocking and split, from each place that an access can start.

#include "api/c/datatype.hpp"
#include "api/c/diagnosis/operand_trace.hpp"
#include "api/c/entry.hpp"
#include "api/c/files/file.hpp"
#include "api/c/request.hpp"
#include "api/c/status.hpp"

namespace minimpi::c {
namespace {

using io::AccessArguments;
using io::Start;

// The arguments of any such call, as the program gave them.
struct AccessCall {
  // It does not throw, since a collective must go on: see AccessArguments::refusal.
  template <class Check>
  AccessArguments convert(const OpenFile& open, Check check_more) const {
    AccessArguments arguments{writing, collective, start, offset};
    try {
      check_more();
      open.require_access(writing);
      if (start == Start::offset || start == Start::own_pointer) open.require_random_access();
      arguments.buffer = to_buffer(buffer, count, type);
      if (process.observing) trace_access(arguments.buffer.size());
    } catch (const std::exception&) {
      arguments.refusal = std::current_exception();
    }
    return arguments;
  }

  bool writing;
  bool collective;
  Start start;
  MPI_Offset offset;
  const void* buffer;
  MPI_Count count;
  MPI_Datatype type;
};

template <class Body>
void as_access(OpenFile& open, bool writing, Body body) {
  writing ? open.warning_of_loss(body) : body();
}

// A count is set even after an error, for programs that look at nothing else.
void conclude_access(io::Access& access, MPI_Status* status) {
  set_status(status);
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, access.finish());
}

class FileRequest final : public Request {
 public:
  FileRequest(OpenFile& open, const AccessArguments& arguments)
      : Request(nullptr),
        open_(&open),
        writing_(arguments.writing),
        access_(open.file, arguments, Context::Form::nonblocking) {
    if (writing_) open.unreported_writes.insert(&access_);
  }

  // If the program has freed the request, no handler can ever hear of a failure.
  ~FileRequest() override {
    if (open_->unreported_writes.erase(&access_) != 0) open_->warn_if_failed(access_);
  }

  bool done() const override { return access_.done(); }
  // As MPI allows, it always comes too late.
  void cancel() override {}

  void report(MPI_Status* status) override {
    open_->unreported_writes.erase(&access_);
    try {
      as_access(*open_, writing_, [&] { conclude_access(access_, status); });
    } catch (const std::exception& error) {
      throw OwnedRejection(Rejection(error), open_->handler(), open_->handle);
    }
  }

 private:
  Ref<OpenFile> open_;
  bool writing_;
  io::Access access_;
};

void access_file(MPI_File file, const AccessCall& call, MPI_Status* status) {
  OpenFile& open = to_file(file, call.writing);
  as_access(open, call.writing, [&] {
    set_status(status);
    io::Access access(open.file, call.convert(open, [] {}), Context::Form::blocking);
    conclude_access(access, status);
  });
}

void start_access(MPI_File file, const AccessCall& call, MPI_Request* request) {
  OpenFile& open = to_file(file, call.writing);
  as_access(open, call.writing, [&] {
    const auto clear = [&] { out(request, "the request") = MPI_REQUEST_NULL; };
    auto started = std::make_unique<FileRequest>(open, call.convert(open, clear));
    if (request != nullptr) {
      *request = publish(std::move(started));
    } else {
      process.engine->wait_until([&] { return started->done(); });
      started->report(MPI_STATUS_IGNORE);
    }
  });
}

void begin_split(MPI_File file, const AccessCall& call) {
  OpenFile& open = to_file(file, call.writing);
  as_access(open, call.writing, [&] {
    if (open.split) reject(MPI_ERR_IO, "a split collective has begun on this file, and not ended");
    open.split_kind = {call.writing, true, call.start};
    open.split = std::make_unique<io::Access>(open.file, call.convert(open, [] {}),
                                              Context::Form::nonblocking);
  });
}

void end_split(MPI_File file, bool writing, Start start, MPI_Status* status) {
  OpenFile& open = to_file(file);
  if (!open.split || open.split_kind.writing != writing || open.split_kind.start != start) {
    reject(MPI_ERR_IO, "no split collective of this kind has begun on this file");
  }
  const std::unique_ptr<io::Access> access = std::move(open.split);
  process.engine->wait_until([&] { return access->done(); });
  as_access(open, writing, [&] { conclude_access(*access, status); });
}

}  // namespace

// One call that reads and one that writes. `at` is the offset, and `...` the parameters before the
// buffer.
#define MINIMPI_ACCESS_PAIR(read, write, function, collective, start, at, last, result, ...)       \
  MINIMPI_SIZED_ENTRY(                                                                             \
      read, (__VA_ARGS__, void* buffer, Count count, MPI_Datatype type, last result), file,        \
      function(file, {false, collective, start, at, buffer, count, type}, result))                 \
  MINIMPI_SIZED_ENTRY(                                                                             \
      write, (__VA_ARGS__, const void* buffer, Count count, MPI_Datatype type, last result), file, \
      function(file, {true, collective, start, at, buffer, count, type}, result))

// The blocking and nonblocking calls whose names end in `suffix`.
#define MINIMPI_ACCESS(suffix, collective, start, at, ...)                                       \
  MINIMPI_ACCESS_PAIR(MPI_File_read##suffix, MPI_File_write##suffix, access_file, collective,    \
                      start, at, MPI_Status*, status, __VA_ARGS__)                               \
  MINIMPI_ACCESS_PAIR(MPI_File_iread##suffix, MPI_File_iwrite##suffix, start_access, collective, \
                      start, at, MPI_Request*, request, __VA_ARGS__)

// The two halves of a split collective.
#define MINIMPI_SPLIT_ACCESS(name, Buffer, writing, start, at, ...)                               \
  MINIMPI_SIZED_ENTRY(name##_begin, (__VA_ARGS__, Buffer buffer, Count count, MPI_Datatype type), \
                      file, begin_split(file, {writing, true, start, at, buffer, count, type}))   \
  MINIMPI_ENTRY(name##_end, (MPI_File file, Buffer, MPI_Status * status), file,                   \
                end_split(file, writing, start, status))

MINIMPI_ACCESS(, false, Start::own_pointer, 0, MPI_File file)
MINIMPI_ACCESS(_all, true, Start::own_pointer, 0, MPI_File file)
MINIMPI_ACCESS(_at, false, Start::offset, offset, MPI_File file, MPI_Offset offset)
MINIMPI_ACCESS(_at_all, true, Start::offset, offset, MPI_File file, MPI_Offset offset)
MINIMPI_ACCESS(_shared, false, Start::shared_pointer, 0, MPI_File file)
MINIMPI_ACCESS_PAIR(MPI_File_read_ordered, MPI_File_write_ordered, access_file, true,
                    Start::ordered, 0, MPI_Status*, status, MPI_File file)

MINIMPI_SPLIT_ACCESS(MPI_File_read_all, void*, false, Start::own_pointer, 0, MPI_File file)
MINIMPI_SPLIT_ACCESS(MPI_File_write_all, const void*, true, Start::own_pointer, 0, MPI_File file)
MINIMPI_SPLIT_ACCESS(MPI_File_read_at_all, void*, false, Start::offset, offset, MPI_File file,
                     MPI_Offset offset)
MINIMPI_SPLIT_ACCESS(MPI_File_write_at_all, const void*, true, Start::offset, offset, MPI_File file,
                     MPI_Offset offset)
MINIMPI_SPLIT_ACCESS(MPI_File_read_ordered, void*, false, Start::ordered, 0, MPI_File file)
MINIMPI_SPLIT_ACCESS(MPI_File_write_ordered, const void*, true, Start::ordered, 0, MPI_File file)

}  // namespace minimpi::c
