#include "api/c/error.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <new>
#include <optional>

#include "api/c/entry.hpp"
#include "io/error.hpp"
#include "rma/misuse.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

struct ErrorClass {
  int code;
  const char* name;
  const char* meaning;
};

#define MINIMPI_CLASS(name, meaning) \
  ErrorClass { name, #name, meaning }
constexpr std::array kErrorClasses = {
    MINIMPI_CLASS(MPI_SUCCESS, "no error"),
    MINIMPI_CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    MINIMPI_CLASS(MPI_ERR_COUNT, "invalid count"),
    MINIMPI_CLASS(MPI_ERR_TYPE, "invalid datatype"),
    MINIMPI_CLASS(MPI_ERR_TAG, "invalid tag"),
    MINIMPI_CLASS(MPI_ERR_COMM, "invalid communicator"),
    MINIMPI_CLASS(MPI_ERR_RANK, "invalid rank"),
    MINIMPI_CLASS(MPI_ERR_REQUEST, "invalid request"),
    MINIMPI_CLASS(MPI_ERR_ROOT, "invalid root"),
    MINIMPI_CLASS(MPI_ERR_GROUP, "invalid group"),
    MINIMPI_CLASS(MPI_ERR_OP, "invalid reduction operation"),
    MINIMPI_CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    MINIMPI_CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    MINIMPI_CLASS(MPI_ERR_ARG, "invalid argument"),
    MINIMPI_CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    MINIMPI_CLASS(MPI_ERR_TRUNCATE, "message truncated"),
    MINIMPI_CLASS(MPI_ERR_OTHER, "error of no other class"),
    MINIMPI_CLASS(MPI_ERR_INTERN, "internal error"),
    MINIMPI_CLASS(MPI_ERR_PENDING, "request still pending"),
    MINIMPI_CLASS(MPI_ERR_IN_STATUS, "the statuses hold the errors"),
    MINIMPI_CLASS(MPI_ERR_ACCESS, "permission denied"),
    MINIMPI_CLASS(MPI_ERR_AMODE, "invalid file access mode"),
    MINIMPI_CLASS(MPI_ERR_ASSERT, "invalid assertion"),
    MINIMPI_CLASS(MPI_ERR_BAD_FILE, "invalid file name"),
    MINIMPI_CLASS(MPI_ERR_BASE, "invalid base address"),
    MINIMPI_CLASS(MPI_ERR_CONVERSION, "data conversion failed"),
    MINIMPI_CLASS(MPI_ERR_DISP, "invalid displacement"),
    MINIMPI_CLASS(MPI_ERR_DUP_DATAREP, "data representation defined twice"),
    MINIMPI_CLASS(MPI_ERR_FILE_EXISTS, "file exists"),
    MINIMPI_CLASS(MPI_ERR_FILE_IN_USE, "file in use"),
    MINIMPI_CLASS(MPI_ERR_FILE, "invalid file"),
    MINIMPI_CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    MINIMPI_CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
    MINIMPI_CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    MINIMPI_CLASS(MPI_ERR_INFO, "invalid info object"),
    MINIMPI_CLASS(MPI_ERR_IO, "input or output failed"),
    MINIMPI_CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
    MINIMPI_CLASS(MPI_ERR_LOCKTYPE, "invalid lock type"),
    MINIMPI_CLASS(MPI_ERR_NAME, "no such service name"),
    MINIMPI_CLASS(MPI_ERR_NO_MEM, "out of memory"),
    MINIMPI_CLASS(MPI_ERR_NOT_SAME, "ranks disagree on a collective call"),
    MINIMPI_CLASS(MPI_ERR_NO_SPACE, "out of space"),
    MINIMPI_CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
    MINIMPI_CLASS(MPI_ERR_PORT, "invalid port name"),
    MINIMPI_CLASS(MPI_ERR_QUOTA, "quota exceeded"),
    MINIMPI_CLASS(MPI_ERR_READ_ONLY, "read-only file"),
    MINIMPI_CLASS(MPI_ERR_RMA_ATTACH, "memory cannot be attached to the window"),
    MINIMPI_CLASS(MPI_ERR_RMA_CONFLICT, "conflicting accesses to a window"),
    MINIMPI_CLASS(MPI_ERR_RMA_RANGE, "access outside the window"),
    MINIMPI_CLASS(MPI_ERR_RMA_SHARED, "memory cannot be shared"),
    MINIMPI_CLASS(MPI_ERR_RMA_SYNC, "wrong synchronization of one-sided calls"),
    MINIMPI_CLASS(MPI_ERR_SERVICE, "invalid service name"),
    MINIMPI_CLASS(MPI_ERR_SIZE, "invalid size"),
    MINIMPI_CLASS(MPI_ERR_SPAWN, "processes could not be started"),
    MINIMPI_CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    MINIMPI_CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    MINIMPI_CLASS(MPI_ERR_WIN, "invalid window"),
    MINIMPI_CLASS(MPI_ERR_RMA_FLAVOR, "wrong kind of window"),
    MINIMPI_CLASS(MPI_ERR_PROC_ABORTED, "a peer has died"),
    MINIMPI_CLASS(MPI_ERR_VALUE_TOO_LARGE, "value too large"),
    MINIMPI_CLASS(MPI_ERR_SESSION, "invalid session"),
    MINIMPI_CLASS(MPI_ERR_ERRHANDLER, "invalid error handler"),
    MINIMPI_CLASS(MPI_ERR_ABI, "ABI mismatch"),
    MINIMPI_CLASS(MPIX_ERR_PROC_FAILED, "a peer has failed"),
    MINIMPI_CLASS(MPIX_ERR_PROC_FAILED_PENDING, "a possible sender has failed; still pending"),
    MINIMPI_CLASS(MPIX_ERR_REVOKED, "communicator revoked"),
    MINIMPI_CLASS(MPI_T_ERR_CANNOT_INIT, "the tool interface cannot be initialized"),
    MINIMPI_CLASS(MPI_T_ERR_NOT_ACCESSIBLE, "not accessible now"),
    MINIMPI_CLASS(MPI_T_ERR_NOT_INITIALIZED, "the tool interface is not initialized"),
    MINIMPI_CLASS(MPI_T_ERR_NOT_SUPPORTED, "not supported"),
    MINIMPI_CLASS(MPI_T_ERR_MEMORY, "out of memory"),
    MINIMPI_CLASS(MPI_T_ERR_INVALID, "invalid argument"),
    MINIMPI_CLASS(MPI_T_ERR_INVALID_INDEX, "invalid index"),
    MINIMPI_CLASS(MPI_T_ERR_INVALID_ITEM, "invalid item"),
    MINIMPI_CLASS(MPI_T_ERR_INVALID_SESSION, "invalid session"),
    MINIMPI_CLASS(MPI_T_ERR_INVALID_HANDLE, "invalid handle"),
    MINIMPI_CLASS(MPI_T_ERR_INVALID_NAME, "no such name"),
    MINIMPI_CLASS(MPI_T_ERR_OUT_OF_HANDLES, "out of handles"),
    MINIMPI_CLASS(MPI_T_ERR_OUT_OF_SESSIONS, "out of sessions"),
    MINIMPI_CLASS(MPI_T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set now"),
    MINIMPI_CLASS(MPI_T_ERR_CVAR_SET_NEVER, "the variable can no longer be set"),
    MINIMPI_CLASS(MPI_T_ERR_PVAR_NO_WRITE, "the variable cannot be written or reset"),
    MINIMPI_CLASS(MPI_T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
    MINIMPI_CLASS(MPI_T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
    MINIMPI_CLASS(MPI_ERR_LASTCODE, "the last predefined error code"),
};
#undef MINIMPI_CLASS

const ErrorClass* predefined_class(int code) {
  const auto* found = std::find_if(kErrorClasses.begin(), kErrorClasses.end(),
                                   [&](const ErrorClass& each) { return each.code == code; });
  return found != kErrorClasses.end() ? found : nullptr;
}

int class_of_fault(Fault fault) {
  switch (fault) {
    case Fault::truncated:
      return MPI_ERR_TRUNCATE;
    case Fault::peer_died:
      return process.fault_tolerant ? MPIX_ERR_PROC_FAILED : MPI_ERR_PROC_ABORTED;
    // A peer may give up, or leave, over a death of which this rank has not heard yet.
    case Fault::withdrawn:
    case Fault::peer_left:
      return process.fault_tolerant ? MPIX_ERR_PROC_FAILED : MPI_ERR_OTHER;
    case Fault::revoked:
      return MPIX_ERR_REVOKED;
    case Fault::invalid_argument:
      return MPI_ERR_ARG;
    case Fault::invalid_buffer:
      return MPI_ERR_BUFFER;
    case Fault::invalid_count:
      return MPI_ERR_COUNT;
    case Fault::invalid_type:
      return MPI_ERR_TYPE;
    case Fault::invalid_op:
      return MPI_ERR_OP;
    case Fault::invalid_rank:
      return MPI_ERR_RANK;
    case Fault::invalid_root:
      return MPI_ERR_ROOT;
    case Fault::invalid_dims:
      return MPI_ERR_DIMS;
    case Fault::invalid_topology:
      return MPI_ERR_TOPOLOGY;
    case Fault::out_of_memory:
      return MPI_ERR_NO_MEM;
    case Fault::protocol:
      return MPI_ERR_INTERN;
    default:
      return MPI_ERR_OTHER;
  }
}

int class_of_errno(int number) {
  switch (number) {
    case EACCES:
    case EPERM:
      return MPI_ERR_ACCESS;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
      return MPI_ERR_BAD_FILE;
    case EEXIST:
      return MPI_ERR_FILE_EXISTS;
    case EBUSY:
    case ETXTBSY:
      return MPI_ERR_FILE_IN_USE;
    case ENOMEM:
      return MPI_ERR_NO_MEM;
    case ENOSPC:
      return MPI_ERR_NO_SPACE;
    case ENOENT:
      return MPI_ERR_NO_SUCH_FILE;
    case EDQUOT:
    case EFBIG:
      return MPI_ERR_QUOTA;
    case EROFS:
      return MPI_ERR_READ_ONLY;
    default:
      return MPI_ERR_IO;
  }
}

int class_of_rule(rma::Rule rule) {
  static constexpr std::array kClasses{MPI_ERR_RMA_SYNC,   MPI_ERR_RMA_RANGE,  MPI_ERR_DISP,
                                       MPI_ERR_RMA_ATTACH, MPI_ERR_RMA_SHARED, MPI_ERR_RMA_FLAVOR,
                                       MPI_ERR_BASE};
  return kClasses[static_cast<std::size_t>(rule)];
}

Rejection to_rejection(const std::exception& error) {
  if (const auto* rejection = dynamic_cast<const Rejection*>(&error)) return *rejection;
  if (const auto* failed = dynamic_cast<const io::FileError*>(&error)) {
    return {class_of_errno(failed->cause()), error.what(), Fault::system};
  }
  if (dynamic_cast<const io::ArgumentMismatch*>(&error) != nullptr) {
    return {MPI_ERR_NOT_SAME, error.what()};
  }
  if (const auto* misuse = dynamic_cast<const rma::Misuse*>(&error)) {
    return {class_of_rule(misuse->rule()), error.what()};
  }
  if (const auto* ours = dynamic_cast<const Error*>(&error)) {
    return {class_of_fault(ours->fault()), error.what(), ours->fault()};
  }
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
      dynamic_cast<const std::length_error*>(&error) != nullptr) {
    return {MPI_ERR_NO_MEM, "", Fault::out_of_memory};
  }
  return {MPI_ERR_OTHER, error.what(), Fault::system};
}

// A code that the program added. A class is a code that is its own class.
struct AddedCode {
  int error_class;
  std::optional<std::string> text;
  std::size_t codes = 0;  // of a class: how many codes belong to it
};

std::map<int, AddedCode>& added_codes() {
  return lasting([] { return std::map<int, AddedCode>(); });
}

int highest_code = MPI_ERR_LASTCODE;

// This thread's latest error. It has a fixed size, since it may be that memory has run out.
struct LastError {
  int code;
  std::array<char, MPI_MAX_ERROR_STRING> message;
};
thread_local LastError last_error;

AddedCode& to_added_code(int code) {
  const auto found = added_codes().find(code);
  if (found == added_codes().end()) {
    reject(MPI_ERR_ARG, "{} is not an error code that the program has added", code);
  }
  return found->second;
}

int class_of_code(int code) {
  return predefined_class(code) != nullptr ? code : to_added_code(code).error_class;
}

std::string error_text(int code) {
  const ErrorClass* known = predefined_class(code);
  if (known == nullptr) return to_added_code(code).text.value_or("");
  std::string text = fmt::format("{}: {}", known->name, known->meaning);
  if (code != MPI_SUCCESS && code == last_error.code) {
    text += fmt::format(" (last in {})", last_error.message.data());
  }
  return text;
}

void add_class(int& code) {
  added_codes()[highest_code + 1].error_class = highest_code + 1;
  code = ++highest_code;
}

void add_code(int error_class, int& code) {
  if (error_class == MPI_SUCCESS || class_of_code(error_class) != error_class) {
    reject(MPI_ERR_ARG, "{} is not an error class", error_class);
  }
  added_codes()[highest_code + 1].error_class = error_class;
  code = ++highest_code;
  if (predefined_class(error_class) == nullptr) ++to_added_code(error_class).codes;
}

void add_text(int code, std::string_view text) {
  if (text.size() >= MPI_MAX_ERROR_STRING) {
    reject(MPI_ERR_ARG, "the text's {} characters do not fit MPI_MAX_ERROR_STRING", text.size());
  }
  to_added_code(code).text = text;
}

void remove_text(int code) {
  if (!std::exchange(to_added_code(code).text, std::nullopt)) {
    reject(MPI_ERR_ARG, "error code {} has no string", code);
  }
}

void remove_code(int code, bool is_class) {
  const AddedCode& added = to_added_code(code);
  if ((added.error_class == code) != is_class) {
    reject(MPI_ERR_ARG, "{} is {}an error class", code, is_class ? "not " : "");
  }
  if (added.text) reject(MPI_ERR_ARG, "error code {} still has a string", code);
  if (added.codes != 0) reject(MPI_ERR_ARG, "error class {} still has codes", code);
  if (!is_class && predefined_class(added.error_class) == nullptr) {
    --to_added_code(added.error_class).codes;
  }
  auto& codes = added_codes();
  codes.erase(code);
  highest_code = codes.empty() ? MPI_ERR_LASTCODE : codes.rbegin()->first;
}

}  // namespace

Rejection::Rejection(const std::exception& error) : Rejection(to_rejection(error)) {}

// An empty message takes no memory, so it stands for the one error that must be raised without.
const char* Rejection::what() const noexcept {
  return *Error::what() != '\0' ? Error::what() : "out of memory";
}

const int& last_used_code() { return highest_code; }

std::string error_name(int code) {
  if (const ErrorClass* known = predefined_class(code)) return known->name;
  const auto added = added_codes().find(code);
  const std::string text = added != added_codes().end() ? added->second.text.value_or("") : "";
  return fmt::format("error code {}{}{}", code, text.empty() ? "" : ": ", text);
}

void remember_error(const char* call, const Rejection& error) {
  last_error.code = error.code();
  std::snprintf(last_error.message.data(), last_error.message.size(), "%s: %s", call, error.what());
}

MINIMPI_ENTRY(MPI_Error_class, (int code, int* error_class), kNoComm,
              out(error_class) = class_of_code(code))
MINIMPI_ENTRY(MPI_Error_string, (int code, char* text, int* length), kNoComm,
              out(length) = write_text(error_text(code), text, MPI_MAX_ERROR_STRING))
MINIMPI_ENTRY(MPI_Add_error_class, (int* error_class), kNoComm, add_class(out(error_class)))
MINIMPI_ENTRY(MPI_Add_error_code, (int error_class, int* code), kNoComm,
              add_code(error_class, out(code)))
MINIMPI_ENTRY(MPI_Add_error_string, (int code, const char* text), kNoComm,
              add_text(code, to_text(text, "the string")))
MINIMPI_ENTRY(MPI_Remove_error_class, (int error_class), kNoComm, remove_code(error_class, true))
MINIMPI_ENTRY(MPI_Remove_error_code, (int code), kNoComm, remove_code(code, false))
MINIMPI_ENTRY(MPI_Remove_error_string, (int code), kNoComm, remove_text(code))

}  // namespace minimpi::c
