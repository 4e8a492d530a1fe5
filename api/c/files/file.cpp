// Opening, closing and deleting files; their sizes, hints and error handlers.

#include "api/c/files/file.hpp"

#include <fcntl.h>

#include <bit>
#include <vector>

#include "api/c/comm.hpp"
#include "api/c/diagnosis/origins.hpp"
#include "api/c/entry.hpp"
#include "api/c/group.hpp"
#include "runtime/runtime.hpp"
#include "runtime/support/lasting.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::c {
namespace {

// That of MPI_FILE_NULL, which each new file starts with.
Errhandler& default_file_handler() {
  return lasting([] { return Errhandler(); });
}

Errhandler or_returning(const Errhandler& handler) {
  return handler.chosen() ? handler : Errhandler::of<MPI_File>(MPI_ERRORS_RETURN);
}

Errhandler& handler_slot(MPI_File handle) {
  return handle == MPI_FILE_NULL ? default_file_handler() : to_file(handle).errhandler;
}

io::OpenOptions to_open_options(int mode) {
  constexpr int kAccess = MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY;
  constexpr int kCreation = MPI_MODE_CREATE | MPI_MODE_EXCL;
  constexpr int kKnown = kAccess | kCreation | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE |
                         MPI_MODE_SEQUENTIAL | MPI_MODE_UNIQUE_OPEN;
  const auto has = [&](int flags) { return (mode & flags) != 0; };
  if (has(~kKnown)) reject(MPI_ERR_AMODE, "{} is not an access mode", mode);
  if (!std::has_single_bit(static_cast<unsigned>(mode & kAccess))) {
    reject(MPI_ERR_AMODE, "the mode needs just one of MPI_MODE_RDONLY, _RDWR and _WRONLY");
  }
  if (has(MPI_MODE_RDONLY) && has(kCreation)) {
    reject(MPI_ERR_AMODE, "MPI_MODE_RDONLY cannot go with MPI_MODE_CREATE or MPI_MODE_EXCL");
  }
  if (has(MPI_MODE_RDWR) && has(MPI_MODE_SEQUENTIAL)) {
    reject(MPI_ERR_AMODE, "MPI_MODE_RDWR cannot go with MPI_MODE_SEQUENTIAL");
  }
  int flags = has(MPI_MODE_RDONLY) ? O_RDONLY : has(MPI_MODE_RDWR) ? O_RDWR : O_WRONLY;
  if (has(MPI_MODE_CREATE)) flags |= has(MPI_MODE_EXCL) ? O_CREAT | O_EXCL : O_CREAT;
  return {flags, has(MPI_MODE_APPEND), has(MPI_MODE_DELETE_ON_CLOSE), mode};
}

void open_file(Comm& comm, const char* name, int mode, MPI_Info info, MPI_File* result) {
  const ContextId context = comm.next_context();
  const auto [path, options, hints] = convert_together(comm.team, [&] {
    out(result, "the file") = MPI_FILE_NULL;
    return std::tuple(io::path_of(to_text(name, "the file's name")), to_open_options(mode),
                      to_hints(info));
  });
  const auto opened =
      make_ref<OpenFile>(mode, comm.team, context, process.runtime->lock(), path, options, hints);
  opened->errhandler = default_file_handler();
  opened->session = comm.session;
  *result = opened->handle = hand_out(files, opened);
}

// The descriptor is gone even if closing fails, so the handle goes too.
void close_file(MPI_File& handle) {
  const Ref<OpenFile> open = files.erase(handle);
  handle = MPI_FILE_NULL;
  try {
    open->warning_of_loss([&] {
      open->file.close();
      if (open->split) open->split->finish();
    });
  } catch (const std::exception& error) {
    throw OwnedRejection(Rejection(error), open->handler(), MPI_FILE_NULL);
  }
}

void delete_file(const char* name, MPI_Info info) {
  to_hints(info);
  io::remove_file(io::path_of(to_text(name, "the file's name")));
}

void change_file_size(OpenFile& open, MPI_Offset size, void (io::File::*change)(io::Offset)) {
  open.warning_of_loss([&] {
    (open.file.*change)(convert_together(open.file.team(), [&] {
      open.require_random_access();
      open.require_access(true);
      return to_size(size, MPI_ERR_ARG);
    }));
  });
}

void sync_file(OpenFile& open) {
  open.warning_of_loss([&] { open.file.sync(); });
}

void set_file_hints(io::File& file, MPI_Info info) {
  file.set_hints(convert_together(file.team(), [&] { return to_hints(info); }));
}

MPI_Info hints_of_file(const io::File& file) {
  Info hints = file.hints().list();
  if (file.path().size() <= MPI_MAX_INFO_VAL) assign(hints, "filename", file.path());
  hints.emplace_back(kMemoryKinds);
  return publish(hints);
}

MPI_Group group_of_file(OpenFile& open) {
  return publish(Group{open.file.team().comm().members(), open.session});
}

}  // namespace

void OpenFile::require_access(bool writing) const {
  if (writing && (mode & MPI_MODE_RDONLY) != 0) {
    reject(MPI_ERR_READ_ONLY, "{} was opened with MPI_MODE_RDONLY", printable(file.path()));
  }
  if (!writing && (mode & MPI_MODE_WRONLY) != 0) {
    reject(MPI_ERR_ACCESS, "{} was opened with MPI_MODE_WRONLY", printable(file.path()));
  }
}

void OpenFile::require_random_access() const {
  if ((mode & MPI_MODE_SEQUENTIAL) != 0) {
    reject(MPI_ERR_UNSUPPORTED_OPERATION,
           "{} was opened with MPI_MODE_SEQUENTIAL, which allows only the shared pointer",
           printable(file.path()));
  }
}

void OpenFile::warn_of_loss(const std::exception& error) {
  // Nothing can be lost from a file that is only read.
  if ((mode & MPI_MODE_RDONLY) != 0 || std::exchange(warned, true)) return;
  const Rejection cause(error);
  process.runtime->log().write(LogLevel::warning, "data may be missing from {}: {} ({})",
                               printable(file.path()), cause.what(), error_name(cause.code()));
}

void OpenFile::warn_if_failed(const io::Access& write) {
  if (!write.done() || !write.error()) return;
  try {
    std::rethrow_exception(write.error());
  } catch (const std::exception& error) {
    warn_of_loss(error);
  }
}

void finish_file_accesses(const Scope& scope) {
  if (scope.comm != nullptr) return;  // a file outlives the communicator that it was opened on
  // Waiting lets other threads change the table, so the files are listed first.
  std::vector<Ref<OpenFile>> left_open;
  files.for_each([&](const Ref<OpenFile>& open) {
    if (open->session.get() == scope.session) left_open.push_back(open);
  });
  for (const Ref<OpenFile>& open : left_open) {
    open->file.wait_for_accesses();
    for (const io::Access* write : open->unreported_writes) open->warn_if_failed(*write);
    if (open->split && open->split_kind.writing) open->warn_if_failed(*open->split);
  }
}

OpenFile& to_file(MPI_File handle, bool writing) {
  static constinit bool warned = false;
  if (writing && handle == MPI_FILE_NULL && process.runtime != nullptr &&
      !default_file_handler().chosen() && !std::exchange(warned, true)) {
    process.runtime->log().write(LogLevel::warning,
                                 "data is lost: it was written to MPI_FILE_NULL, which "
                                 "MPI_File_open gives when it fails (MPI_ERR_FILE)");
  }
  return to_file(handle);
}

Errhandler OpenFile::handler() const { return or_returning(errhandler); }

// An error on a handle that names no file goes to the handler of MPI_FILE_NULL.
int ApiCall::raise(const char* call, const std::exception& error, MPI_File owner) {
  if (dynamic_cast<const OwnedRejection*>(&error) != nullptr) return raise(call, error, kNoComm);
  const Ref<OpenFile>* open = files.find(owner);
  if (open != nullptr) return (*open)->handler().invoke(call, Rejection(error), owner);
  return or_returning(default_file_handler()).invoke(call, Rejection(error), MPI_FILE_NULL);
}

MINIMPI_ENTRY(MPI_File_open,
              (MPI_Comm comm, const char* name, int mode, MPI_Info info, MPI_File* file),
              MPI_FILE_NULL, open_file(to_intracomm(comm), name, mode, info, file))
MINIMPI_ENTRY(MPI_File_close, (MPI_File * file), MPI_FILE_NULL, close_file(out(file, "the file")))
MINIMPI_ENTRY(MPI_File_delete, (const char* name, MPI_Info info), MPI_FILE_NULL,
              delete_file(name, info))
MINIMPI_ENTRY(MPI_File_sync, (MPI_File file), file, sync_file(to_file(file)))

MINIMPI_ENTRY(MPI_File_set_size, (MPI_File file, MPI_Offset size), file,
              change_file_size(to_file(file), size, &io::File::resize))
MINIMPI_ENTRY(MPI_File_preallocate, (MPI_File file, MPI_Offset size), file,
              change_file_size(to_file(file), size, &io::File::allocate))
MINIMPI_ENTRY(MPI_File_get_size, (MPI_File file, MPI_Offset* size), file,
              out(size) = to_file(file).file.size())

MINIMPI_ENTRY(MPI_File_get_amode, (MPI_File file, int* mode), file, out(mode) = to_file(file).mode)
MINIMPI_ENTRY(MPI_File_get_group, (MPI_File file, MPI_Group* group), file, out(group),
              *group = group_of_file(to_file(file)))
MINIMPI_ENTRY(MPI_File_set_info, (MPI_File file, MPI_Info info), file,
              set_file_hints(to_file(file).file, info))
MINIMPI_ENTRY(MPI_File_get_info, (MPI_File file, MPI_Info* info), file, out(info),
              *info = hints_of_file(to_file(file).file))
MINIMPI_ENTRY(MPI_File_set_atomicity, (MPI_File file, int flag), file,
              to_file(file).file.set_atomic(flag != 0))
MINIMPI_ENTRY(MPI_File_get_atomicity, (MPI_File file, int* flag), file,
              out(flag) = to_file(file).file.atomic())

MINIMPI_ENTRY(MPI_File_create_errhandler,
              (MPI_File_errhandler_function * function, MPI_Errhandler* handler), kNoComm,
              out(handler), *handler = create_errhandler(function))
MINIMPI_ENTRY(MPI_File_set_errhandler, (MPI_File file, MPI_Errhandler handler), file,
              handler_slot(file) = Errhandler::of<MPI_File>(handler))
MINIMPI_ENTRY(MPI_File_get_errhandler, (MPI_File file, MPI_Errhandler* handler), file, out(handler),
              *handler = or_returning(handler_slot(file)).share())
MINIMPI_ENTRY(MPI_File_call_errhandler, (MPI_File file, int code), file,
              call_errhandler(or_returning(handler_slot(file)), "MPI_File_call_errhandler", code,
                              file))
MINIMPI_HANDLE_ENTRIES(MPI_File, MPI_File, files)

}  // namespace minimpi::c
