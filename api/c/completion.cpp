// Waiting for and testing one, any, some or all requests. MPI_Request_get_status and its family
// are tests that leave the requests as they are.

#include <algorithm>
#include <exception>

#include "api/c/entry.hpp"
#include "api/c/request.hpp"
#include "api/c/status.hpp"

namespace minimpi::c {
namespace {

enum class Style { wait, test, peek };

// Where a request stands. A null or inactive one is idle.
enum class Standing { idle, pending, stranded, done };

[[gnu::always_inline]] inline Standing standing_of(MPI_Request handle) {
  const Request* request = find_request(handle);
  if (request == nullptr) return handle == MPI_REQUEST_NULL ? Standing::idle : Standing::done;
  if (request->life == Request::Life::inactive) return Standing::idle;
  if (!request->done()) return Standing::pending;
  return request->stranded() ? Standing::stranded : Standing::done;
}

bool is_unfinished(MPI_Request handle) {
  const Standing standing = standing_of(handle);
  return standing == Standing::pending || standing == Standing::stranded;
}

void set_empty_status(MPI_Status* status) {
  set_status(status);
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
}

// Reports a request that is done and, unless it peeks, frees it or leaves it inactive.
[[gnu::always_inline]] inline void conclude(Request& request, MPI_Request& handle,
                                            MPI_Status* status, Style style) {
  std::unique_ptr<Request> last_owner;
  if (style != Style::peek) {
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
[[gnu::always_inline]] inline void settle(MPI_Request& handle, MPI_Status* status, Style style) {
  Request* request = find_request(handle);
  if (request != nullptr && request->life != Request::Life::inactive) {
    while (!request->done()) process.engine->await_progress(kNever, request->awaited());
    conclude(*request, handle, status, style);
  } else if (handle != finished_request()) {
    set_empty_status(status);
  } else {
    set_status(status);
    if (style != Style::peek) handle = MPI_REQUEST_NULL;
  }
}

// The results of a call that completes several requests. If any fails, each status tells how its
// own request ended, and the call fails with MPI_ERR_IN_STATUS.
class Outcomes {
 public:
  Outcomes(MPI_Status* statuses, Style style) : statuses_(statuses), style_(style) {}

  [[gnu::always_inline]] void add(MPI_Request& handle) {
    try {
      settle(handle, status_at(count_), style_);
      if (failure_) record(MPI_SUCCESS);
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
  bool hopeless() const { return hopeless_; }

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
    hopeless_ |= other != nullptr ? cause.fault() == Fault::peer_died || other->handler.fatal()
                                  : cause.fault() != Fault::truncated || comm == nullptr ||
                                        comm->errhandler.fatal();
    if (failure_) return;
    for (std::size_t index = 0; statuses_ != MPI_STATUSES_IGNORE && index < count_; ++index) {
      statuses_[index].MPI_ERROR = MPI_SUCCESS;
    }
    const std::string message =
        fmt::format("a request failed with {}: {}", error_name(cause.code()), cause.what());
    const Rejection summary(MPI_ERR_IN_STATUS, message, cause.fault());
    failure_ = other != nullptr
                   ? std::make_exception_ptr(OwnedRejection(summary, other->handler, other->owner))
                   : std::make_exception_ptr(CommRejection(summary, comm));
  }

  MPI_Status* statuses_;
  Style style_;
  std::size_t count_ = 0;
  bool hopeless_ = false;
  std::exception_ptr failure_;
};

// The first request that a call may complete, or null. `idle` tells that none is active. A wait
// takes a stranded request once no other can end.
MPI_Request* first_finished(std::span<MPI_Request> handles, Style style, bool& idle) {
  for (bool polled = false;; polled = true) {
    bool pending = false;
    MPI_Request* stranded = nullptr;
    idle = false;
    for (MPI_Request& handle : handles) {
      const Standing standing = standing_of(handle);
      if (standing == Standing::done) return &handle;
      pending |= standing == Standing::pending;
      if (standing == Standing::stranded) stranded = &handle;
    }
    idle = !pending && stranded == nullptr;
    if (style == Style::wait) {
      if (!pending) return stranded;
      process.engine->await_progress(kNever);
    } else {
      if (idle || polled) return nullptr;
      poll();
    }
  }
}

void wait_one(MPI_Request& handle, MPI_Status* status) { settle(handle, status, Style::wait); }

// A bad handle is refused before any request is touched.
void wait_all(std::span<MPI_Request> handles, MPI_Status* statuses, Style style) {
  for (MPI_Request handle : handles) find_request(handle);
  Outcomes outcomes(statuses, style);
  for (MPI_Request& handle : handles) {
    if (outcomes.hopeless() && is_unfinished(handle)) {
      outcomes.add_pending();
    } else {
      outcomes.add(handle);
    }
  }
  outcomes.finish();
}

void test_all(std::span<MPI_Request> handles, int& flag, MPI_Status* statuses, Style style) {
  const auto unfinished = std::find_if(handles.begin(), handles.end(), is_unfinished);
  if (unfinished != handles.end()) poll();
  flag = std::none_of(unfinished, handles.end(), is_unfinished);
  if (flag != 0) wait_all(handles, statuses, style);
}

void complete_any(std::span<MPI_Request> handles, int& index, int& flag, MPI_Status* status,
                  Style style) {
  bool idle = false;
  MPI_Request* finished = first_finished(handles, style, idle);
  flag = finished != nullptr || idle;
  index = finished != nullptr ? static_cast<int>(finished - handles.data()) : MPI_UNDEFINED;
  if (idle) set_empty_status(status);
  if (finished != nullptr) settle(*finished, status, style);
}

void test_one(MPI_Request& handle, int& flag, MPI_Status* status, Style style) {
  int index = 0;
  complete_any({&handle, 1}, index, flag, status, style);
}

void wait_any(std::span<MPI_Request> handles, int& index, MPI_Status* status) {
  int flag = 0;
  complete_any(handles, index, flag, status, Style::wait);
}

void complete_some(std::span<MPI_Request> handles, int& count, int* index_array,
                   MPI_Status* statuses, Style style) {
  const std::span indices = to_span(index_array, std::ssize(handles), "indices");
  // Requests that are always done at once must not starve the others.
  if (!handles.empty()) poll();
  bool idle = false;
  const MPI_Request* first = first_finished(handles, style, idle);
  count = idle ? MPI_UNDEFINED : 0;
  if (first == nullptr) return;
  Outcomes outcomes(statuses, style);
  for (auto index = static_cast<std::size_t>(first - handles.data()); index < handles.size();
       ++index) {
    if (count != 0 && standing_of(handles[index]) != Standing::done) continue;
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
              test_one(out(request, "the request"), out(flag), status, Style::test))
MINIMPI_ENTRY(MPI_Request_get_status, (MPI_Request request, int* flag, MPI_Status* status), kNoComm,
              test_one(request, out(flag), status, Style::peek))

MINIMPI_ENTRY(MPI_Waitall, (int count, MPI_Request handles[], MPI_Status* statuses), kNoComm,
              wait_all(to_requests(handles, count), statuses, Style::wait))
MINIMPI_ENTRY(MPI_Testall, (int count, MPI_Request handles[], int* flag, MPI_Status* statuses),
              kNoComm, test_all(to_requests(handles, count), out(flag), statuses, Style::test))
MINIMPI_ENTRY(MPI_Request_get_status_all,
              (int count, const MPI_Request handles[], int* flag, MPI_Status* statuses), kNoComm,
              test_all(to_requests(handles, count), out(flag), statuses, Style::peek))

MINIMPI_ENTRY(MPI_Waitany, (int count, MPI_Request handles[], int* index, MPI_Status* status),
              kNoComm, wait_any(to_requests(handles, count), out(index), status))
MINIMPI_ENTRY(MPI_Testany,
              (int count, MPI_Request handles[], int* index, int* flag, MPI_Status* status),
              kNoComm,
              complete_any(to_requests(handles, count), out(index), out(flag), status, Style::test))
MINIMPI_ENTRY(MPI_Request_get_status_any,
              (int count, const MPI_Request handles[], int* index, int* flag, MPI_Status* status),
              kNoComm,
              complete_any(to_requests(handles, count), out(index), out(flag), status, Style::peek))

MINIMPI_ENTRY(
    MPI_Waitsome,
    (int count, MPI_Request handles[], int* finished, int indices[], MPI_Status* statuses), kNoComm,
    complete_some(to_requests(handles, count), out(finished), indices, statuses, Style::wait))
MINIMPI_ENTRY(
    MPI_Testsome,
    (int count, MPI_Request handles[], int* finished, int indices[], MPI_Status* statuses), kNoComm,
    complete_some(to_requests(handles, count), out(finished), indices, statuses, Style::test))
MINIMPI_ENTRY(MPI_Request_get_status_some,
              (int count, const MPI_Request handles[], int* finished, int indices[],
               MPI_Status* statuses),
              kNoComm,
              complete_some(to_requests(handles, count), out(finished), indices, statuses,
                            Style::peek))

}  // namespace minimpi::c
