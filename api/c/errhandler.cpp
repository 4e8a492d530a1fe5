#include "api/c/errhandler.hpp"

#include <array>

#include "api/c/binding_support.hpp"
#include "api/c/callback.hpp"
#include "api/c/comm.hpp"
#include "api/c/entry.hpp"
#include "runtime/os/call_site.hpp"

namespace minimpi::c {
namespace {

struct CustomHandler;
constinit HandleTable<MPI_Errhandler, CustomHandler*> custom_handlers;

// Its handle stays the same for as long as anything uses it.
struct CustomHandler : Counted {
  explicit CustomHandler(const AnyErrorFunction& code)
      : function(code), handle(custom_handlers.insert(this)) {}
  ~CustomHandler() override { custom_handlers.erase(handle); }

  MPI_Errhandler share() {
    retain();
    ++shares;
    return handle;
  }

  AnyErrorFunction function;
  ErrhandlerCaller* caller = nullptr;
  MPI_Errhandler handle;
  std::size_t shares = 0;  // how often the program may still call MPI_Errhandler_free on it
};

bool is_builtin_handler(MPI_Errhandler handle) {
  return handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_ABORT ||
         handle == MPI_ERRORS_RETURN;
}

// Null for a predefined handler.
CustomHandler* to_custom_handler(MPI_Errhandler handle) {
  return is_builtin_handler(handle) ? nullptr : custom_handlers.at(handle);
}

void free_handler(MPI_Errhandler& handle) {
  if (CustomHandler* custom = to_custom_handler(handle)) {
    if (custom->shares == 0) reject_handle(handle);
    --custom->shares;
    custom->release();
  }
  handle = MPI_ERRHANDLER_NULL;
}

// In the order of AnyErrorFunction's alternatives.
struct OwnerKind {
  const char* noun;
  void* null;
};
const std::array<OwnerKind, 4> kOwnerKinds{{{"communicator", MPI_COMM_NULL},
                                            {"session", MPI_SESSION_NULL},
                                            {"file", MPI_FILE_NULL},
                                            {"window", MPI_WIN_NULL}}};

template <class Handle>
void run_error_function(ErrorFunction<Handle> function, ErrhandlerCaller* caller, void* owner,
                        int& code) {
  if (caller != nullptr) return caller(reinterpret_cast<void (*)()>(function), owner, &code);
  auto handle = static_cast<Handle>(owner);
  function(&handle, &code);
}

}  // namespace

MPI_Errhandler create_errhandler(const AnyErrorFunction& function) {
  if (std::visit([](auto pointer) { return pointer == nullptr; }, function)) {
    reject(MPI_ERR_ARG, "the function is null");
  }
  return make_ref<CustomHandler>(function)->share();
}

void call_errhandler(const Errhandler& handler, const char* call, int code, void* owner) {
  handler.invoke(call, {code, "the program raised an error"}, owner);
}

Errhandler::Errhandler(MPI_Errhandler handle, const AnyErrorFunction& kind) : handle_(handle) {
  CustomHandler* custom = to_custom_handler(handle);
  if (custom != nullptr && custom->function.index() != kind.index()) {
    reject(MPI_ERR_ARG, "the error handler was not made for a {}", kOwnerKinds[kind.index()].noun);
  }
  custom_ = Ref<Counted>(custom);
}

std::optional<Errhandler> Errhandler::find(MPI_Errhandler handle) {
  if (is_builtin_handler(handle)) return for_comm(handle);
  CustomHandler* const* custom = custom_handlers.find(handle);
  if (custom == nullptr) return std::nullopt;
  return Errhandler(handle, (*custom)->function);
}

MPI_Errhandler Errhandler::share() const {
  if (custom_) return static_cast<CustomHandler&>(*custom_).share();
  return chosen() ? handle_ : MPI_ERRORS_ARE_FATAL;
}

int Errhandler::invoke(const char* call, const Rejection& error, void* owner) const {
  int code = error.code();
  if (fatal()) {
    std::string reason = fmt::format("{}: {} ({})", call, error.what(), error_name(code));
    // A peer's death is no mistake of this line, and a thousand ranks may be seeing it at once.
    if (error.fault() != Fault::peer_died)
      reason += " at " + os::CallSite::of_this_thread().place();
    abort_job(code, reason);
  }
  remember_error(call, error);
  if (const Ref<CustomHandler> custom{static_cast<CustomHandler*>(custom_.get())}) {
    const Unlocked unlocked;
    if (owner == nullptr) owner = kOwnerKinds[custom->function.index()].null;
    std::visit([&](auto function) { run_error_function(function, custom->caller, owner, code); },
               custom->function);
  }
  return code;
}

extern "C" [[gnu::visibility("default")]] void minimpi_set_errhandler_caller(
    MPI_Errhandler handler, ErrhandlerCaller* caller) {
  const ApiCall this_call(nullptr);
  custom_handlers.at(handler)->caller = caller;
}

MINIMPI_ENTRY(MPI_Comm_create_errhandler,
              (MPI_Comm_errhandler_function * function, MPI_Errhandler* handler), kNoComm,
              out(handler), *handler = create_errhandler(function))
MINIMPI_ENTRY(MPI_Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler handler), comm,
              to_comm(comm).errhandler = Errhandler::for_comm(handler))
MINIMPI_ENTRY(MPI_Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler* handler), comm,
              out(handler) = to_comm(comm).errhandler.share())
MINIMPI_ENTRY(MPI_Comm_call_errhandler, (MPI_Comm comm, int code), comm,
              call_errhandler(to_comm(comm).errhandler, "MPI_Comm_call_errhandler", code, comm))

MINIMPI_ENTRY(MPI_Session_create_errhandler,
              (MPI_Session_errhandler_function * function, MPI_Errhandler* handler), kNoComm,
              out(handler), *handler = create_errhandler(function))
MINIMPI_ENTRY(MPI_Session_set_errhandler, (MPI_Session session, MPI_Errhandler handler), session,
              to_session(session).errhandler = Errhandler::for_session(handler))
MINIMPI_ENTRY(MPI_Session_get_errhandler, (MPI_Session session, MPI_Errhandler* handler), session,
              out(handler) = to_session(session).errhandler.share())
MINIMPI_ENTRY(MPI_Session_call_errhandler, (MPI_Session session, int code), session,
              call_errhandler(to_session(session).errhandler, "MPI_Session_call_errhandler", code,
                              session))

MINIMPI_ENTRY(MPI_Errhandler_free, (MPI_Errhandler * handler), kNoComm, free_handler(out(handler)))
MINIMPI_HANDLE_ENTRIES(MPI_Errhandler, MPI_Errhandler, custom_handlers)

}  // namespace minimpi::c
