#include "runtime/transport/tcp/socket_loop.hpp"

#include <asio/executor_work_guard.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>

#include "runtime/os/background_thread.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::tcp {
namespace {

class SocketStream final : public ByteStream {
 public:
  SocketStream(asio::io_context& context, AuthenticatedSocket connection)
      : connection_(std::move(connection)), socket_(context) {
    socket_.assign(asio::generic::stream_protocol(AF_UNSPEC, 0), connection_.get());
  }
  ~SocketStream() override {
    std::error_code error;
    socket_.release(error);
  }

  std::optional<std::size_t> read_some(Bytes into) override {
    return connection_.receive_some(into);
  }
  std::optional<std::size_t> write_some(ConstBytes first, ConstBytes second) override {
    return connection_.send_some(first, second);
  }
  bool has_unsent() const override { return connection_.has_unsent(); }
  bool has_unread() const override { return connection_.has_unread(); }
  bool was_altered() const override { return connection_.was_altered(); }

  void when_readable(std::function<void()> callback) override {
    when(asio::socket_base::wait_read, std::move(callback));
  }
  void when_writable(std::function<void()> callback) override {
    when(asio::socket_base::wait_write, std::move(callback));
  }
  int socket() const override { return connection_.get(); }

 private:
  void when(asio::socket_base::wait_type ready, std::function<void()> callback) {
    socket_.async_wait(ready, [call = std::move(callback)](std::error_code /*error*/) { call(); });
  }

  AuthenticatedSocket connection_;
  asio::basic_stream_socket<asio::generic::stream_protocol, asio::io_context::executor_type>
      socket_;
};

}  // namespace

struct SocketLoop::State {
  void relay_events(Doorbell& doorbell) {
    os::ask_for_short_time_slices();
    while (true) {
      wanted.wait(false);
      context.run_one();
      wanted = false;
      if (context.stopped()) return;
      doorbell.ring();
    }
  }

  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  // Makes Asio open its descriptors now, when a failure can still be thrown to the caller.
  asio::steady_timer first_user{context};
  std::atomic<bool> wanted = false;
  std::optional<os::BackgroundThread> relay;
};

SocketLoop::SocketLoop(Doorbell& doorbell) : state_(std::make_unique<State>()) {
  state_->relay.emplace("minimpi-sockets", [this, &doorbell] { state_->relay_events(doorbell); });
}

SocketLoop::~SocketLoop() { stop(); }

void SocketLoop::stop() {
  state_->context.stop();
  ring_at_next_event();
  state_->relay.reset();
}

std::unique_ptr<ByteStream> SocketLoop::adopt(AuthenticatedSocket socket) {
  return std::make_unique<SocketStream>(state_->context, std::move(socket));
}

void SocketLoop::poll() { state_->context.poll(); }

void SocketLoop::ring_at_next_event() {
  if (!state_->wanted.exchange(true)) state_->wanted.notify_one();
}

}  // namespace minimpi::tcp
