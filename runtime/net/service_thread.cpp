#include "runtime/net/service_thread.hpp"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <future>
#include <optional>

#include "runtime/os/background_thread.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/fork.hpp"

namespace minimpi {
namespace {

struct DescriptorWatch {
  asio::posix::stream_descriptor copy;
  std::function<bool()> on_readable;
};

void await_readable(const std::shared_ptr<DescriptorWatch>& watch) {
  watch->copy.async_wait(asio::posix::stream_descriptor::wait_read, [watch](std::error_code error) {
    if (!error && watch->on_readable()) await_readable(watch);
  });
}

}  // namespace

struct ServiceThread::Loop {
  asio::io_context context{1};
  // Makes Asio open its descriptors now, when a failure can still be thrown to the caller.
  asio::steady_timer first_user{context};
  std::optional<os::BackgroundThread> thread;
};

ServiceThread::ServiceThread() : loop_(std::make_unique<Loop>()) {
  loop_->thread.emplace("minimpi-service", [&context = loop_->context] {
    const auto keep_running = asio::make_work_guard(context);
    context.run();
  });
}

ServiceThread::~ServiceThread() { stop(); }

void ServiceThread::stop() {
  loop_->context.stop();
  loop_->thread.reset();
}

asio::io_context& ServiceThread::context() { return loop_->context; }

void ServiceThread::post(Work work) { asio::post(context(), std::move(work)); }

void ServiceThread::call(const Work& work) {
  if (!loop_->thread) return work();
  const auto task = std::make_shared<std::packaged_task<void()>>(work);
  std::future<void> done = task->get_future();
  post([task] { (*task)(); });
  done.get();
}

void ServiceThread::after(std::chrono::microseconds delay, Work work) {
  const auto timer = std::make_shared<asio::steady_timer>(context(), delay);
  timer->async_wait([timer, due = std::move(work)](std::error_code /*error*/) { due(); });
}

void ServiceThread::watch(int descriptor, std::function<bool()> on_readable) {
  const int copy =
      os::open_closed_on_fork([&] { return os::duplicate(descriptor).release(); }).release();
  await_readable(std::make_shared<DescriptorWatch>(
      DescriptorWatch{asio::posix::stream_descriptor(context(), copy), std::move(on_readable)}));
}

}  // namespace minimpi
