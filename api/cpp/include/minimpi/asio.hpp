#pragma once

// Requests as asynchronous operations of the user's own standalone Asio, 1.19 or later. Nothing of
// Asio's reaches the library.

#include <asio/associated_cancellation_slot.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/cancellation_type.hpp>
#include <asio/error.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/system_executor.hpp>
#include <minimpi/minimpi.hpp>

namespace minimpi {
namespace detail {

template <class Result>
struct Completion {
  using Signature = void(std::error_code, Result);
};
template <>
struct Completion<void> {
  using Signature = void(std::error_code);
};

// One request on its way to its handler. Between its steps it is owned by what it waits for: the
// executor's queue, or the request's callback.
template <class Result, class Handler, class Executor>
class AsyncOperation {
 public:
  using Pointer = std::shared_ptr<AsyncOperation>;

  AsyncOperation(Request<Result> request, Handler handler, const Executor& executor)
      : request_(std::move(request)), handler_(std::move(handler)), work_(executor) {
    if (auto slot = asio::get_associated_cancellation_slot(handler_); slot.is_connected()) {
      // What is cancelled may be half done, so only terminal cancellation is honoured.
      slot.assign([weak = std::weak_ptr(alive_)](asio::cancellation_type type) {
        if ((type & asio::cancellation_type::terminal) == asio::cancellation_type::none) return;
        if (const auto alive = weak.lock()) (*alive)->cancel();
      });
    }
  }

  // Most short operations end within microseconds, long before a thread could be woken. So the
  // request is first tested between the loop's other handlers, and only then handed over.
  static void poll(Pointer self) {
    post(std::move(self), [](const Pointer& own) {
      if (own->request_.test()) return complete(own);
      if (Limit::Clock::now() < own->poll_until_) return poll(own);
      // The callback keeps its share, so that it can be called again if post() lacks memory.
      own->request_.when_done([own] { post(own, complete); });
    });
  }

 private:
  template <class Step>
  static void post(Pointer self, Step step) {
    const Executor executor = self->work_.get_executor();
    asio::post(executor, [own = std::move(self), step] { step(own); });
  }

  // The request goes before the handler runs, which may then destroy its buffers and its group.
  static void complete(const Pointer& self) {
    asio::get_associated_cancellation_slot(self->handler_).clear();
    Handler handler = std::move(self->handler_);
    std::error_code error = self->request_.error();
    if (error == Fault::cancelled) error = asio::error::operation_aborted;
    if constexpr (std::is_void_v<Result>) {
      self->request_ = {};
      std::move(handler)(error);
    } else {
      Result result = error ? Result() : self->request_.wait();
      self->request_ = {};
      std::move(handler)(error, std::move(result));
    }
  }

  Request<Result> request_;
  Handler handler_;
  asio::executor_work_guard<Executor> work_;
  // A slot may outlive an operation that a stopped executor has dropped.
  std::shared_ptr<AnyRequest*> alive_ = std::make_shared<AnyRequest*>(&request_);
  Limit::Clock::time_point poll_until_ = Limit::Clock::now() + std::chrono::microseconds(100);
};

// Starts the operation. Tokens such as cancel_after make their timers on its executor.
template <class Executor>
struct Initiation {
  using executor_type = Executor;
  executor_type get_executor() const noexcept { return executor; }

  template <class Handler, class Result>
  void operator()(Handler handler, Request<Result> request) const {
    const auto home = asio::get_associated_executor(handler, executor);
    using Operation = AsyncOperation<Result, Handler, std::remove_const_t<decltype(home)>>;
    Operation::poll(std::make_shared<Operation>(std::move(request), std::move(handler), home));
  }

  Executor executor;
};

}  // namespace detail

// Completes with (std::error_code), or (std::error_code, Result), on the handler's executor or else
// on `executor`, and never inside this call. It never blocks that executor: what takes long goes on
// in the group's progress thread. Cancellation gives asio::error::operation_aborted.
template <class Executor, class Result, class Token>
auto async(const Executor& executor, Request<Result> request, Token&& token) {
  return asio::async_initiate<Token, typename detail::Completion<Result>::Signature>(
      detail::Initiation<Executor>{executor}, token, std::move(request));
}

// For tokens that bring an executor, such as use_awaitable. Others run on Asio's system executor.
template <class Result, class Token>
auto async(Request<Result> request, Token&& token) {
  return minimpi::async(asio::system_executor(), std::move(request), std::forward<Token>(token));
}

}  // namespace minimpi
