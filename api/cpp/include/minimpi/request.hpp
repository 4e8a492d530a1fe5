#pragma once

#include <functional>
#include <memory>
#include <minimpi/error.hpp>

namespace minimpi {

class Group;

namespace embed {
class BackgroundCall;
class GroupState;
class Pending;
class RequestState;
}  // namespace embed

// About a received message.
struct Status {
  Rank source = 0;
  Tag tag = 0;
  std::size_t bytes = 0;
};

// An operation under way. Keep its buffers in place until it has ended; from then on they are never
// touched. Destroying it cancels it. Any thread may call it.
class MINIMPI_PUBLIC AnyRequest {
 public:
  // One that has ended well.
  AnyRequest() noexcept;
  AnyRequest(std::shared_ptr<embed::GroupState> group, std::unique_ptr<embed::Pending> pending);
  explicit AnyRequest(std::unique_ptr<embed::BackgroundCall> call);
  AnyRequest(AnyRequest&& other) noexcept;
  AnyRequest& operator=(AnyRequest&& other) noexcept;
  ~AnyRequest();

  // Makes progress without waiting, and says whether it has ended, well or badly.
  bool test();
  // Throws if it fails.
  void wait();
  // Ends it now, whatever its peers do.
  void cancel();
  // How it failed, if it has.
  std::error_code error() const;

  // Hands it to the progress thread. The callback runs once, on any thread or even at once, and
  // with the group's lock held: it should only wake whoever will go on, and must not own
  // the request or its group. If it throws std::bad_alloc, it is called again a moment later; any
  // other exception becomes the request's error.
  void when_done(std::function<void()> callback);

 protected:
  void take(Status& status) const;

  // A std::function that gives the result, and owns the memory that the operation writes it to.
  std::shared_ptr<void> take_result_;

 private:
  std::unique_ptr<embed::RequestState> state_;
  std::unique_ptr<embed::BackgroundCall> call_;  // in its place
};

// A request that gives a result: nothing, a Status, a Group or a value. It gives it once.
template <class Result = void>
class [[nodiscard]] Request : public AnyRequest {
 public:
  using AnyRequest::AnyRequest;
  Request(AnyRequest request, std::function<Result()> take_result)
      : AnyRequest(std::move(request)) {
    // If this throws, the operation must end before the function's memory goes.
    try {
      take_result_ = std::make_shared<std::function<Result()>>(std::move(take_result));
    } catch (...) {
      cancel();
      throw;
    }
  }

  Result wait() {
    AnyRequest::wait();
    if (take_result_) return result_function()();
    if constexpr (std::is_same_v<Result, Status>) {
      Status status;
      take(status);
      return status;
    } else {
      return Result();
    }
  }

 private:
  std::function<Result()>& result_function() {
    return *static_cast<std::function<Result()>*>(take_result_.get());
  }
};

}  // namespace minimpi
