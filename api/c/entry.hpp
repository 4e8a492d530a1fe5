#pragma once

#include "api/c/arguments.hpp"
#include "api/c/handles.hpp"
#include "api/c/process.hpp"

namespace minimpi::c {

// The error owner of a call that has no communicator.
inline constexpr MPI_Comm kNoComm = nullptr;

// One MPI call in progress: it holds the lock, and hands a failure to the right error handler.
// It is inlined into the entry point, so whatever watches calls belongs in its constructor.
// Traces leave out a call whose name is null.
class ApiCall {
 public:
  [[gnu::always_inline]] explicit ApiCall(const char* name) : name_(name) {
    ProgressLock* lock = process.untraced_lock.load(std::memory_order_acquire);
    if (lock != nullptr) [[likely]] {
      lock->lock();
      // MPI_Finalize may have stopped the runtime while this thread waited.
      if (process.untraced_lock.load(std::memory_order_relaxed) == lock) [[likely]] {
        held_.lock = lock;
        return;
      }
    }
    held_ = take_current_lock(name, lock);
  }
  ApiCall(const ApiCall&) = delete;
  ApiCall& operator=(const ApiCall&) = delete;
  [[gnu::always_inline]] ~ApiCall() {
    if (held_.lock != nullptr && !held_.observed) [[likely]] {
      held_.lock->unlock();
    } else {
      unlock(held_);
    }
  }

  // Calls the owner's error handler and, if that returns, gives the error code. The owner is a
  // communicator or a session, a pointer to either, or the handler itself.
  template <class Owner>
  [[gnu::always_inline]] int fail(const std::exception& error, Owner owner) const {
    return raise(name_, error, owner);
  }

 private:
  struct Held {
    ProgressLock* lock = nullptr;  // null for the plain mutex
    bool observed = false;         // see Process::untraced_lock
  };

  // Lets go of `outdated` first, unless it is null.
  static Held take_current_lock(const char* name, ProgressLock* outdated);
  static void unlock(Held held);
  [[gnu::cold]] static int raise(const char* call, const std::exception& error, MPI_Comm owner);
  [[gnu::cold]] static int raise(const char* call, const std::exception& error, MPI_Session owner);
  [[gnu::cold]] static int raise(const char* call, const std::exception& error, MPI_File owner);
  [[gnu::cold]] static int raise(const char* call, const std::exception& error,
                                 MPI_Errhandler handler);
  [[gnu::cold]] static int raise(const char* call, const std::exception& error, MPI_Win owner);
  template <class Handle>
  static int raise(const char* call, const std::exception& error, Handle** owner) {
    return raise(call, error, owner != nullptr ? *owner : nullptr);
  }

  const char* name_;
  Held held_;
};

template <class Handle, class Value>
[[gnu::noinline]] Handle handle_from_int_locked(const HandleTable<Handle, Value>& table,
                                                int integer) {
  const ApiCall this_call(nullptr);
  return table.from_int(integer);
}

// Fortran converts each handle of each call, so this avoids the lock unless another thread may grow
// the table. The helper thread can only add a datatype, for a program's reduction function.
template <class Handle, class Value>
Handle handle_from_int(const HandleTable<Handle, Value>& table, int integer) {
  const ProgressLock* lock = process.untraced_lock.load(std::memory_order_acquire);
  if (!std::is_same_v<Handle, MPI_Datatype> && lock != nullptr && !lock->enabled()) [[likely]] {
    return table.from_int(integer);
  }
  return handle_from_int_locked(table, integer);
}

// The two forms of a call that takes counts differ in these types.
namespace plain {
using Count = int;
using Displ = int;
using Extent = MPI_Aint;
}  // namespace plain
namespace large {
using Count = MPI_Count;
using Displ = MPI_Aint;
using Extent = MPI_Count;
}  // namespace large

}  // namespace minimpi::c

// Begins the definition of PMPI_x, and makes MPI_x a weak alias of it. The body follows. Use it
// directly only for a call that cannot fail.
#define MINIMPI_EXPORT(result, name, parameters)                                               \
  extern "C"                                                                                   \
      [[gnu::weak, gnu::alias("P" #name), gnu::visibility("default")]] result name parameters; \
  extern "C" [[gnu::visibility("default")]] result P##name parameters

// Defines a call as one statement. If that throws, the error goes to `owner`: see ApiCall::fail().
#define MINIMPI_ENTRY(name, parameters, owner, ...) \
  MINIMPI_EXPORT(int, name, parameters) {           \
    const ::minimpi::c::ApiCall this_call(#name);   \
    try {                                           \
      __VA_ARGS__;                                  \
      return MPI_SUCCESS;                           \
    } catch (const std::exception& failure) {       \
      return this_call.fail(failure, owner);        \
    }                                               \
  }

// Defines a call and its large-count form, MPI_x_c, in terms of Count, Displ and Extent. Use it
// directly inside namespace minimpi::c.
#define MINIMPI_SIZED_ENTRY(name, parameters, owner, ...) \
  namespace plain {                                       \
  MINIMPI_ENTRY(name, parameters, owner, __VA_ARGS__)     \
  }                                                       \
  namespace large {                                       \
  MINIMPI_ENTRY(name##_c, parameters, owner, __VA_ARGS__) \
  }

// Defines `prefix`_toint and `prefix`_fromint over a HandleTable.
#define MINIMPI_HANDLE_ENTRIES(prefix, Handle, table)                                    \
  MINIMPI_EXPORT(int, prefix##_toint, (Handle handle)) { return handle_to_int(handle); } \
  MINIMPI_EXPORT(Handle, prefix##_fromint, (int integer)) {                              \
    return ::minimpi::c::handle_from_int(table, integer);                                \
  }
