#pragma once

#include <memory>

#include "api/c/comm.hpp"
#include "api/c/diagnosis/origins.hpp"

namespace minimpi::c {

// What an MPI_Request names. Each kind of nonblocking work derives from it.
class Request {
 public:
  enum class Life : std::uint8_t {
    once,      // running from the start, and freed by the call that completes it
    inactive,  // persistent, and waiting for MPI_Start
    started,   // persistent, and not yet completed
  };

  // Its errors go to `comm`, which may be null.
  explicit Request(Comm* comm, Life initial = Life::once) : life(initial), comm_(comm) {}
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  virtual ~Request() = default;

  // Requests are made and freed so often that they take their memory from a pool.
  static void* operator new(std::size_t size) { return process.workspace->pool().take(size); }
  static void operator delete(void* request, std::size_t size) {
    process.workspace->pool().give(request, size);
  }

  // Whether the work has ended, well or badly. It makes no progress.
  virtual bool done() const = 0;
  // Once done: fills the status, which may be null, and throws if the work failed. It may be
  // asked more than once. See set_status().
  virtual void report(MPI_Status* status) = 0;
  // Once done: whether it failed only because its peer has left. The program may still
  // cancel it, so a call that need not wait for it sees it as pending.
  virtual bool peer_left() const { return false; }
  // The send or receive that it is waiting for, if it is of that kind.
  virtual const Operation* awaited() const { return nullptr; }
  // Whether it is a receive that no message has matched.
  virtual bool unmatched() const { return false; }

  // Starts a persistent request's work, again each time.
  virtual void start() {}
  // The default refuses, as it must for a collective.
  virtual void cancel();
  // The last call before the request is destroyed.
  virtual void dispose() {}

  // Only for the `check` setting: the call that began it, and the news of MPI_Request_free.
  virtual Origin origin() const { return nullptr; }
  virtual void on_freed() {}

  Comm* comm() const { return comm_.get(); }

  Life life;

 private:
  Ref<Comm> comm_;
};

inline constinit HandleTable<MPI_Request, std::unique_ptr<Request>> requests;

inline MPI_Request publish(std::unique_ptr<Request> request) {
  return requests.insert(std::move(request));
}

// The one handle for all work that succeeded before its call returned. Such work needs no Request.
inline MPI_Request finished_request() { return handle_from<MPI_Request>(kFinishedRequest); }

// An error that belongs to a request's or a message's communicator, whatever the call names.
struct CommRejection : Rejection {
  CommRejection(const Rejection& error, Comm* owner) : Rejection(error), comm(owner) {}
  Ref<Comm> comm;
};

[[noreturn, gnu::cold]] void reject_on(Comm* comm, const std::exception& error);

// Runs `body`, and gives its errors to `comm`.
template <class Body>
void on_behalf_of(Comm* comm, Body body) {
  try {
    body();
  } catch (const std::exception& error) {
    reject_on(comm, error);
  }
}

// The request, or null if the handle is MPI_REQUEST_NULL or finished_request().
inline Request* find_request(MPI_Request handle) {
  if (const auto* request = requests.find(handle)) return request->get();
  if (handle != MPI_REQUEST_NULL && handle != finished_request()) reject_handle(handle);
  return nullptr;
}

// Makes every MPI_Message stale.
void revoke_messages();

struct Scope;

// What to do with a freed receive that no message has matched.
enum class Unmatched { await, keep, drop };

// Waits for the requests in the scope that the program freed while they ran.
void finish_freed_requests(const Scope& scope, Unmatched unmatched);
bool has_freed_requests(const Scope& scope);

}  // namespace minimpi::c
