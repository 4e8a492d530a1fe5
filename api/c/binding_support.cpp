#include "api/c/binding_support.hpp"

#include <mutex>
#include <unordered_map>

#include "api/c/entry.hpp"
#include "api/c/request.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// It has a lock of its own, because callbacks use it while the library's is let go.
struct Cells {
  std::mutex mutex;
  std::unordered_map<const void*, std::weak_ptr<void>> by_address;
};

// Never destroyed, like the handle tables.
Cells& cells() {
  return lasting([] { return Cells(); });
}

void delete_cell(void* cell) {
  {
    const std::scoped_lock lock(cells().mutex);
    cells().by_address.erase(cell);
  }
  ::operator delete(cell);
}

// Stands in for a request, and tells an observer when that starts and ends.
class ObservedRequest final : public Request {
 public:
  ObservedRequest(std::unique_ptr<Request> request, std::unique_ptr<RequestObserver> observer)
      : Request(request->comm(), request->life),
        observer_(std::move(observer)),
        request_(std::move(request)),
        running_(life == Life::once) {}

  bool done() const override {
    if (!request_->done()) return false;
    if (std::exchange(running_, false)) observer_->completed();
    return true;
  }

  void start() override {
    observer_->starting();
    request_->start();
    running_ = true;
  }

  void report(MPI_Status* status) override { request_->report(status); }
  bool peer_left() const override { return request_->peer_left(); }
  const Operation* awaited() const override { return request_->awaited(); }
  bool unmatched() const override { return request_->unmatched(); }
  void cancel() override { request_->cancel(); }
  void dispose() override { request_->dispose(); }

 private:
  std::unique_ptr<RequestObserver> observer_;  // first, since the request may use its memory
  std::unique_ptr<Request> request_;
  mutable bool running_;
};

}  // namespace

std::shared_ptr<void> hold_cell(const void* address) {
  const std::scoped_lock lock(cells().mutex);
  const auto found = cells().by_address.find(address);
  return found != cells().by_address.end() ? found->second.lock() : nullptr;
}

extern "C" [[gnu::visibility("default")]] void* minimpi_new_cell(std::size_t size) {
  // Keeps the cell until its owner holds it, and lets it go at last if that call fails.
  thread_local std::shared_ptr<void> newest;
  newest = std::shared_ptr<void>(::operator new(size), delete_cell);
  const std::scoped_lock lock(cells().mutex);
  cells().by_address[newest.get()] = newest;
  return newest.get();
}

extern "C" [[gnu::visibility("default")]] bool minimpi_is_cell(const void* address) {
  return hold_cell(address) != nullptr;
}

extern "C" [[gnu::visibility("default")]] void minimpi_observe_request(MPI_Request handle,
                                                                       RequestObserver* observer) {
  std::unique_ptr<RequestObserver> owned(observer);
  const ApiCall this_call(nullptr);
  std::unique_ptr<Request>* request = requests.find(handle);
  if (request == nullptr) return owned->completed();  // it is finished_request()
  *request = std::make_unique<ObservedRequest>(std::move(*request), std::move(owned));
}

}  // namespace minimpi::c
