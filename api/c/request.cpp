// Starting, cancelling and freeing requests, and those that the program completes itself.

#include "api/c/request.hpp"

#include <algorithm>
#include <vector>

#include "api/c/callback.hpp"
#include "api/c/entry.hpp"
#include "api/c/finalize.hpp"
#include "api/c/status.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// Requests that the program freed while they ran.
class FreedRequests {
 public:
  // The finished ones are dropped only when the list has doubled, so each costs constant time.
  void adopt(std::unique_ptr<Request> request) {
    running_.push_back(std::move(request));
    if (running_.size() < next_sweep_) return;
    poll();
    // A destructor may run the program's callbacks, which may free more requests.
    for (auto& each : std::exchange(running_, {})) {
      if (!each->done()) running_.push_back(std::move(each));
    }
    next_sweep_ = 2 * running_.size();
  }

  void finish(const Scope& scope, Unmatched unmatched) {
    // Waiting lets other threads change the list, so those in the scope leave it first.
    const auto covered = std::partition(running_.begin(), running_.end(), [&](const auto& each) {
      return !scope.covers(each->comm());
    });
    std::vector<std::unique_ptr<Request>> ending(std::make_move_iterator(covered),
                                                 std::make_move_iterator(running_.end()));
    running_.erase(covered, running_.end());
    for (auto& each : ending) {
      process.engine->wait_until(
          [&] { return each->done() || (unmatched != Unmatched::await && each->unmatched()); });
      if (!each->done() && unmatched == Unmatched::keep) running_.push_back(std::move(each));
    }
  }

  bool any_in(const Scope& scope) const {
    return std::ranges::any_of(running_,
                               [&](const auto& each) { return scope.covers(each->comm()); });
  }

 private:
  std::vector<std::unique_ptr<Request>> running_;
  std::size_t next_sweep_ = 0;
};

FreedRequests& freed_requests() {
  return lasting([] { return FreedRequests(); });
}

class GeneralizedRequest final : public Request {
 public:
  GeneralizedRequest(MPI_Grequest_query_function* on_query, MPI_Grequest_free_function* on_free,
                     MPI_Grequest_cancel_function* on_cancel, void* state)
      : Request(nullptr),
        on_query_(on_query),
        on_free_(on_free),
        on_cancel_(on_cancel),
        state_(state) {}

  bool done() const override { return completed; }

  void report(MPI_Status* status) override {
    MPI_Status unwanted{};
    if (status == MPI_STATUS_IGNORE) status = &unwanted;
    set_status(status);
    run_callback("query", on_query_, state_, status);
  }

  void cancel() override { run_callback("cancel", on_cancel_, state_, completed ? 1 : 0); }

  void dispose() override { run_callback("free", on_free_, state_); }

  bool completed = false;
  // Freed before it was completed. Its handle stays valid for MPI_Grequest_complete.
  bool freed = false;

 private:
  MPI_Grequest_query_function* on_query_;
  MPI_Grequest_free_function* on_free_;
  MPI_Grequest_cancel_function* on_cancel_;
  void* state_;
};

void start_generalized(MPI_Grequest_query_function* on_query, MPI_Grequest_free_function* on_free,
                       MPI_Grequest_cancel_function* on_cancel, void* state, MPI_Request& handle) {
  if (process.engine == nullptr || process.stopped) reject_outside_init();
  handle = publish(std::make_unique<GeneralizedRequest>(on_query, on_free, on_cancel, state));
}

void complete_generalized(MPI_Request handle) {
  auto* request = dynamic_cast<GeneralizedRequest*>(requests.at(handle).get());
  if (request == nullptr) reject(MPI_ERR_REQUEST, "the request is not a generalized one");
  request->completed = true;
  if (request->freed) requests.erase(handle)->dispose();
}

void free_request(MPI_Request& handle) {
  if (handle != finished_request()) {
    Request& request = *requests.at(handle);
    if (process.checking) request.on_freed();
    if (request.life == Request::Life::inactive || request.done()) {
      return requests.erase(std::exchange(handle, MPI_REQUEST_NULL))->dispose();
    }
    if (auto* generalized = dynamic_cast<GeneralizedRequest*>(&request)) {
      generalized->freed = true;
    } else {
      freed_requests().adopt(requests.erase(handle));
    }
  }
  handle = MPI_REQUEST_NULL;
}

void start_request(MPI_Request handle) {
  Request* request = handle == finished_request() ? nullptr : requests.at(handle).get();
  on_behalf_of(request != nullptr ? request->comm() : nullptr, [&] {
    if (request == nullptr || request->life == Request::Life::once) {
      reject(MPI_ERR_REQUEST, "the request is not a persistent one");
    }
    if (request->life == Request::Life::started) {
      reject(MPI_ERR_REQUEST, "the request has been started, and not completed since");
    }
    request->start();
    request->life = Request::Life::started;
  });
}

void start_requests(std::span<MPI_Request> handles) {
  for (MPI_Request handle : handles) start_request(handle);
}

void cancel_request(MPI_Request handle) {
  if (handle == finished_request()) return;
  Request& request = *requests.at(handle);
  if (request.life == Request::Life::inactive) return;
  on_behalf_of(request.comm(), [&] { request.cancel(); });
}

}  // namespace

void Request::cancel() { reject(MPI_ERR_REQUEST, "this kind of request cannot be cancelled"); }

void reject_on(Comm* comm, const std::exception& error) {
  if (const auto* owned = dynamic_cast<const OwnedRejection*>(&error)) throw OwnedRejection(*owned);
  throw CommRejection(Rejection(error), comm);
}

void finish_freed_requests(const Scope& scope, Unmatched unmatched) {
  freed_requests().finish(scope, unmatched);
}

bool has_freed_requests(const Scope& scope) { return freed_requests().any_in(scope); }

MINIMPI_ENTRY(MPI_Start, (MPI_Request * request), kNoComm,
              start_request(out(request, "the request")))
MINIMPI_ENTRY(MPI_Startall, (int count, MPI_Request handles[]), kNoComm,
              start_requests(to_span(handles, count, "requests")))
MINIMPI_ENTRY(MPI_Cancel, (MPI_Request * request), kNoComm,
              cancel_request(out(request, "the request")))
MINIMPI_ENTRY(MPI_Request_free, (MPI_Request * request), kNoComm,
              free_request(out(request, "the request")))
MINIMPI_ENTRY(MPI_Grequest_start,
              (MPI_Grequest_query_function * on_query, MPI_Grequest_free_function* on_free,
               MPI_Grequest_cancel_function* on_cancel, void* state, MPI_Request* request),
              kNoComm, start_generalized(on_query, on_free, on_cancel, state, out(request)))
MINIMPI_ENTRY(MPI_Grequest_complete, (MPI_Request request), kNoComm, complete_generalized(request))
MINIMPI_HANDLE_ENTRIES(MPI_Request, MPI_Request, requests)

}  // namespace minimpi::c
