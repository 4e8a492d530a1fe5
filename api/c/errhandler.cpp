#include "api/c/errhandler.hpp"

#include "api/c/callback.hpp"
#include "api/c/comm.hpp"
#include "api/c/entry.hpp"

namespace minimpi::c {
namespace {

struct CustomHandler;
constinit HandleTable<MPI_Errhandler, CustomHandler*> custom_handlers;

// It has one of the two functions. Its handle stays the same for as long as anything uses it.
struct CustomHandler : Counted {
  CustomHandler(MPI_Comm_errhandler_function* for_comm,
                MPI_Session_errhandler_function* for_session)
      : on_comm(for_comm), on_session(for_session), handle(custom_handlers.insert(this)) {}
  ~CustomHandler() override { custom_handlers.erase(handle); }

  MPI_Errhandler share() {
    retain();
    ++shares;
    return handle;
  }

  MPI_Comm_errhandler_function* on_comm;
  MPI_Session_errhandler_function* on_session;
  MPI_Errhandler handle;
  std::size_t shares = 0;  // how often the program may still free it
};

bool is_builtin_handler(MPI_Errhandler handle) {
  return handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_ABORT ||
         handle == MPI_ERRORS_RETURN;
}

// Null for a predefined handler.
CustomHandler* to_custom_handler(MPI_Errhandler handle) {
  return is_builtin_handler(handle) ? nullptr : custom_handlers.at(handle);
}

void create_handler(MPI_Comm_errhandler_function* on_comm,
                    MPI_Session_errhandler_function* on_session, MPI_Errhandler& handle) {
  if (on_comm == nullptr && on_session == nullptr) reject(MPI_ERR_ARG, "the function is null");
  handle = make_ref<CustomHandler>(on_comm, on_session)->share();
}

void free_handler(MPI_Errhandler& handle) {
  if (CustomHandler* custom = to_custom_handler(handle)) {
    if (custom->shares == 0) reject_handle(handle);
    --custom->shares;
    custom->release();
  }
  handle = MPI_ERRHANDLER_NULL;
}

void call_handler(const Errhandler& handler, const char* call, int code, void* owner) {
  handler.invoke(call, {code, "the program raised an error"}, owner);
}

}  // namespace

Errhandler::Errhandler(MPI_Errhandler handle, bool session) : handle_(handle) {
  CustomHandler* custom = to_custom_handler(handle);
  if (custom != nullptr && (custom->on_session != nullptr) != session) {
    reject(MPI_ERR_ARG, "the error handler was not made for a {}",
           session ? "session" : "communicator");
  }
  custom_ = Ref<Counted>(custom);
}

Errhandler Errhandler::for_comm(MPI_Errhandler handle) { return {handle, false}; }

Errhandler Errhandler::for_session(MPI_Errhandler handle) { return {handle, true}; }

std::optional<Errhandler> Errhandler::find(MPI_Errhandler handle) {
  if (is_builtin_handler(handle)) return for_comm(handle);
  CustomHandler* const* custom = custom_handlers.find(handle);
  if (custom == nullptr) return std::nullopt;
  return Errhandler(handle, (*custom)->on_session != nullptr);
}

MPI_Errhandler Errhandler::share() const {
  if (custom_) return static_cast<CustomHandler&>(*custom_).share();
  return chosen() ? handle_ : MPI_ERRORS_ARE_FATAL;
}

int Errhandler::invoke(const char* call, const Rejection& error, void* owner) const {
  int code = error.code();
  const std::string message = fmt::format("{}: {}", call, error.what());
  if (fatal()) abort_job(code, fmt::format("{} ({})", message, error_name(code)));
  remember_error(code, message);
  if (const Ref<CustomHandler> custom{static_cast<CustomHandler*>(custom_.get())}) {
    const Unlocked unlocked;
    if (custom->on_comm != nullptr) {
      MPI_Comm comm = owner != nullptr ? static_cast<MPI_Comm>(owner) : MPI_COMM_NULL;
      custom->on_comm(&comm, &code);
    } else {
      MPI_Session session = owner != nullptr ? static_cast<MPI_Session>(owner) : MPI_SESSION_NULL;
      custom->on_session(&session, &code);
    }
  }
  return error.code();
}

MINIMPI_ENTRY(MPI_Comm_create_errhandler,
              (MPI_Comm_errhandler_function * function, MPI_Errhandler* handler), kNoComm,
              create_handler(function, nullptr, out(handler)))
MINIMPI_ENTRY(MPI_Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler handler), comm,
              to_comm(comm).errhandler = Errhandler::for_comm(handler))
MINIMPI_ENTRY(MPI_Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler* handler), comm,
              out(handler) = to_comm(comm).errhandler.share())
MINIMPI_ENTRY(MPI_Comm_call_errhandler, (MPI_Comm comm, int code), comm,
              call_handler(to_comm(comm).errhandler, "MPI_Comm_call_errhandler", code, comm))

MINIMPI_ENTRY(MPI_Session_create_errhandler,
              (MPI_Session_errhandler_function * function, MPI_Errhandler* handler), kNoComm,
              create_handler(nullptr, function, out(handler)))
MINIMPI_ENTRY(MPI_Session_set_errhandler, (MPI_Session session, MPI_Errhandler handler), session,
              to_session(session).errhandler = Errhandler::for_session(handler))
MINIMPI_ENTRY(MPI_Session_get_errhandler, (MPI_Session session, MPI_Errhandler* handler), session,
              out(handler) = to_session(session).errhandler.share())
MINIMPI_ENTRY(MPI_Session_call_errhandler, (MPI_Session session, int code), session,
              call_handler(to_session(session).errhandler, "MPI_Session_call_errhandler", code,
                           session))

MINIMPI_ENTRY(MPI_Errhandler_free, (MPI_Errhandler * handler), kNoComm, free_handler(out(handler)))
MINIMPI_HANDLE_ENTRIES(MPI_Errhandler, MPI_Errhandler, custom_handlers)

}  // namespace minimpi::c
