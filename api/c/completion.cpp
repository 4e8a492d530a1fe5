// Waiting for and testing one, any, some or all requests. MPI_Request_get_status and its family
// are tests that leave the requests as they are.

#include <algorithm>
#include <exception>

#include "api/c/entry.hpp"
#include "api/c/fault_tolerance.hpp"
#include "api/c/request.hpp"
#include "api/c/status.hpp"

namespace minimpi::c {
namespace {

// `peek` is a test that leaves a finished request as it is.
enum class CompletionMode { wait, test, peek };

// A null or inactive request is idle. For `peer_left`, see Request::peer_left(). One that is in
// doubt ends a call as one that is done does, but with an error, and stays pending.
enum class RequestState { idle, pending, peer_left, in_doubt, done };

bool receives_from_anyone(const Request& request) {
  return process.outlives_peers && awaits_anyone(request.comm(), request.awaited());
}

RequestState state_of_wildcard(Comm& comm) {
  if (unacknowledged_failure(comm) != MPI_UNDEFINED) return RequestState::in_doubt;
  return no_sender_is_left(comm) ? RequestState::peer_left : RequestState::pending;
}

[[gnu::always_inline]] inline RequestState state_of(MPI_Request handle) {
  const Request* request = find_request(handle);
  if (request == nullptr)
    return handle == MPI_REQUEST_NULL ? RequestState::idle : RequestState::done;
  if (request->life == Request::Life::inactive) return RequestState::idle;
  if (!request->done())
    return receives_from_anyone(*request) ? state_of_wildcard(*request->comm())
                                          : RequestState::pending;
  return request->peer_left() && !departures_are_doubtful(request->comm()) ? RequestState::peer_left
                                                                           : RequestState::done;
}

bool is_unfinished(MPI_Request handle) {
  const RequestState state = state_of(handle);
  return state == RequestState::pending || state == RequestState::peer_left;
}

void set_empty_status(MPI_Status* status) {
  set_status(status);
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
}

// Reports a request that is done and, unless it peeks, frees it or leaves it inactive.
[[gnu::always_inline]] inline void complete(Request& request, MPI_Request& handle,
                                            MPI_Status* status, CompletionMode mode) {
  std::unique_ptr<Request> last_owner;
  if (mode != CompletionMode::peek) {
    if (request.life == Request::Life::once) {
      last_owner = requests.erase(std::exchange(handle, MPI_REQUEST_NULL));
    } else {
      request.life = Request::Life::inactive;
    }
  }
  try {
    request.report(status);
  } catch (const std::exception& error) {
    if (last_owner) request.dispose();
    reject_on(request.comm(), error);
  }
  if (last_owner) request.dispose();
}

// Waits for any handle, and concludes it.
[[gnu::always_inline]] inline void wait_and_complete(MPI_Request& handle, MPI_Status* status,
                                                     CompletionMode mode) {
  Request* request = find_request(handle);
  if (request != nullptr && request->life != Request::Life::inactive) {
    while (!request->done()) {
      if (receives_from_anyone(*request)) [[unlikely]] {
        Comm* comm = request->comm();
        on_behalf_of(comm, [&] { refuse_hopeless_wait(*comm, MPIX_ERR_PROC_FAILED_PENDING); });
      }
      process.engine->await_progress(kNever, request->awaited());
    }
    complete(*request, handle, status, mode);
  } else if (handle != finished_request()) {
    set_empty_status(status);
  } else {
    set_status(status);
    if (mode != CompletionMode::peek) handle = MPI_REQUEST_NULL;
  }
}

// The results of a call that completes several requests. Each status tells how its own request
// ended, and if any has failed, so does the call, with MPI_ERR_IN_STATUS.
class Outcomes {
 public:
  Outcomes(MPI_Status* statuses, CompletionMode mode) : statuses_(statuses), mode_(mode) {}

  [[gnu::always_inline]] void add(MPI_Request& handle) {
    try {
      wait_and_complete(handle, status_at(count_), mode_);
      record(MPI_SUCCESS);
    } catch (const std::exception& error) {
      add_failure(error);
    }
    ++count_;
  }

  void add_pending() {
    record(MPI_ERR_PENDING);
    ++count_;
  }

  // Whether waiting for more might hang, or put off an abort.
  bool must_stop_waiting() const { return must_stop_waiting_; }

  void finish() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  MPI_Status* status_at(std::size_t index) const {
    return statuses_ != MPI_STATUSES_IGNORE ? statuses_ + index : MPI_STATUS_IGNORE;
  }

  void record(int code) const {
    if (MPI_Status* status = status_at(count_)) status->MPI_ERROR = code;
  }

  [[gnu::cold]] void add_failure(const std::exception& error) {
    const Rejection cause(error);
    const auto* owned = dynamic_cast<const CommRejection*>(&error);
    Comm* comm = owned != nullptr ? owned->comm.get() : nullptr;
    record(cause.code());
    const auto* other = dynamic_cast<const OwnedRejection*>(&error);
    must_stop_waiting_ |=
        other != nullptr
            ? cause.fault() == Fault::peer_died || other->handler.fatal()
            : cause.fault() != Fault::truncated || comm == nullptr || comm->errhandler.fatal();
    if (failure_) return;
    const std::string message =
        fmt::format("a request failed with {}: {}", error_name(cause.code()), cause.what());
    const Rejection summary(MPI_ERR_IN_STATUS, message, cause.fault());
    failure_ = other != nullptr
                   ? std::make_exception_ptr(OwnedRejection(summary, other->handler, other->owner))
                   : std::make_exception_ptr(CommRejection(summary, comm));
  }

  MPI_Status* statuses_;
  CompletionMode mode_;
  std::size_t count_ = 0;
  bool must_stop_waiting_ = false;
  std::exception_ptr failure_;
};

// The first request that a call may complete, or null. `idle` tells that none is active. A wait
// takes one whose peer has left once no other can end.
MPI_Request* first_finished(std::span<MPI_Request> handles, CompletionMode mode, bool& idle) {
  for (bool polled = false;; polled = true) {
    bool pending = false;
    MPI_Request* peer_left = nullptr;
    MPI_Request* in_doubt = nullptr;
    idle = false;
    for (MPI_Request& handle : handles) {
      const RequestState state = state_of(handle);
      if (state == RequestState::done) return &handle;
      if (state == RequestState::in_doubt && in_doubt == nullptr) in_doubt = &handle;
      pending |= state == RequestState::pending;
      if (state == RequestState::peer_left) peer_left = &handle;
    }
    if (in_doubt != nullptr) {
      if (polled) return in_doubt;
      poll();
      continue;
    }
    idle = !pending && peer_left == nullptr;
    if (mode == CompletionMode::wait) {
      if (!pending) return peer_left;
      process.engine->await_progress(kNever);
    } else {
      if (idle || polled) return nullptr;
      poll();
    }
  }
}

void wait_one(MPI_Request& handle, MPI_Status* status) {
  wait_and_complete(handle, status, CompletionMode::wait);
}

// A bad handle is refused before any request is touched.
void wait_all(std::span<MPI_Request> handles, MPI_Status* statuses, CompletionMode mode) {
  for (MPI_Request handle : handles) find_request(handle);
  Outcomes outcomes(statuses, mode);
  for (MPI_Request& handle : handles) {
    if (outcomes.must_stop_waiting() && is_unfinished(handle)) {
      outcomes.add_pending();
    } else {
      outcomes.add(handle);
    }
  }
  outcomes.finish();
}

void test_all(std::span<MPI_Request> handles, int& flag, MPI_Status* statuses,
              CompletionMode mode) {
  const auto unfinished = std::find_if(handles.begin(), handles.end(), is_unfinished);
  if (unfinished != handles.end()) poll();
  flag = std::none_of(unfinished, handles.end(), is_unfinished);
  if (flag == 0) return;
  flag = !process.outlives_peers || std::ranges::none_of(handles, [](MPI_Request handle) {
    return state_of(handle) == RequestState::in_doubt;
  });
  wait_all(handles, statuses, mode);
}

void complete_any(std::span<MPI_Request> handles, int& index, int& flag, MPI_Status* status,
                  CompletionMode mode) {
  bool idle = false;
  MPI_Request* finished = first_finished(handles, mode, idle);
  flag = idle || (finished != nullptr &&
                  !(process.outlives_peers && state_of(*finished) == RequestState::in_doubt));
  index = finished != nullptr ? static_cast<int>(finished - handles.data()) : MPI_UNDEFINED;
  if (idle) set_empty_status(status);
  if (finished != nullptr) wait_and_complete(*finished, status, mode);
}

void test_one(MPI_Request& handle, int& flag, MPI_Status* status, CompletionMode mode) {
  int index = 0;
  complete_any({&handle, 1}, index, flag, status, mode);
}

void wait_any(std::span<MPI_Request> handles, int& index, MPI_Status* status) {
  int flag = 0;
  complete_any(handles, index, flag, status, CompletionMode::wait);
}

void complete_some(std::span<MPI_Request> handles, int& count, int* index_array,
                   MPI_Status* statuses, CompletionMode mode) {
  const std::span indices = to_span(index_array, std::ssize(handles), "indices");
  // Requests that are always done at once must not starve the others.
  if (!handles.empty()) poll();
  bool idle = false;
  const MPI_Request* first = first_finished(handles, mode, idle);
  count = idle ? MPI_UNDEFINED : 0;
  if (first == nullptr) return;
  Outcomes outcomes(statuses, mode);
  for (auto index = static_cast<std::size_t>(first - handles.data()); index < handles.size();
       ++index) {
    if (count != 0 && state_of(handles[index]) != RequestState::done) continue;
    indices[static_cast<std::size_t>(count++)] = static_cast<int>(index);
    outcomes.add(handles[index]);
  }
  outcomes.finish();
}

// A call that peeks never writes to the array.
std::span<MPI_Request> to_requests(const MPI_Request* handles, int count) {
  return to_span(const_cast<MPI_Request*>(handles), count, "requests");
}

}  // namespace

MINIMPI_ENTRY(MPI_Wait, (MPI_Request * request, MPI_Status* status), kNoComm,
              wait_one(out(request, "the request"), status))
MINIMPI_ENTRY(MPI_Test, (MPI_Request * request, int* flag, MPI_Status* status), kNoComm,
              test_one(out(request, "the request"), out(flag), status, CompletionMode::test))
MINIMPI_ENTRY(MPI_Request_get_status, (MPI_Request request, int* flag, MPI_Status* status), kNoComm,
              test_one(request, out(flag), status, CompletionMode::peek))

MINIMPI_ENTRY(MPI_Waitall, (int count, MPI_Request handles[], MPI_Status* statuses), kNoComm,
              wait_all(to_requests(handles, count), statuses, CompletionMode::wait))
MINIMPI_ENTRY(MPI_Testall, (int count, MPI_Request handles[], int* flag, MPI_Status* statuses),
              kNoComm,
              test_all(to_requests(handles, count), out(flag), statuses, CompletionMode::test))
MINIMPI_ENTRY(MPI_Request_get_status_all,
              (int count, const MPI_Request handles[], int* flag, MPI_Status* statuses), kNoComm,
              test_all(to_requests(handles, count), out(flag), statuses, CompletionMode::peek))

MINIMPI_ENTRY(MPI_Waitany, (int count, MPI_Request handles[], int* index, MPI_Status* status),
              kNoComm, wait_any(to_requests(handles, count), out(index), status))
MINIMPI_ENTRY(MPI_Testany,
              (int count, MPI_Request handles[], int* index, int* flag, MPI_Status* status),
              kNoComm,
              complete_any(to_requests(handles, count), out(index), out(flag), status,
                           CompletionMode::test))
MINIMPI_ENTRY(MPI_Request_get_status_any,
              (int count, const MPI_Request handles[], int* index, int* flag, MPI_Status* status),
              kNoComm,
              complete_any(to_requests(handles, count), out(index), out(flag), status,
                           CompletionMode::peek))

MINIMPI_ENTRY(MPI_Waitsome,
              (int count, MPI_Request handles[], int* finished, int indices[],
               MPI_Status* statuses),
              kNoComm,
              complete_some(to_requests(handles, count), out(finished), indices, statuses,
                            CompletionMode::wait))
MINIMPI_ENTRY(MPI_Testsome,
              (int count, MPI_Request handles[], int* finished, int indices[],
               MPI_Status* statuses),
              kNoComm,
              complete_some(to_requests(handles, count), out(finished), indices, statuses,
                            CompletionMode::test))
MINIMPI_ENTRY(MPI_Request_get_status_some,
              (int count, const MPI_Request handles[], int* finished, int indices[],
               MPI_Status* statuses),
              kNoComm,
              complete_some(to_requests(handles, count), out(finished), indices, statuses,
                            CompletionMode::peek))

}  // namespace minimpi::c
