#include "runtime/net/authenticated_listener.hpp"

#include <asio/basic_socket_acceptor.hpp>
#include <asio/ip/v6_only.hpp>
#include <cerrno>
#include <list>

#include "runtime/error.hpp"
#include "runtime/net/handshake_socket.hpp"
#include "runtime/os/socket_owner.hpp"

namespace minimpi {

// Pending callbacks hold it, so it may outlive its listener.
class AuthenticatedListener::Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(EventLoop& loop, const Endpoint& where, int last_port)
      : loop_(loop), socket_(loop.context()) {
    std::error_code error;
    for (int port = where.port; port == where.port || port <= last_port; ++port) {
      if (error = listen(to_asio(where.address, port)); error != asio::error::address_in_use) break;
    }
    if (error) {
      fail(Fault::system, "cannot listen on {} (ports {} to {}): {}", where.address, where.port,
           std::max(where.port, last_port), text_of(error));
    }
  }

  int port() const {
    asio::ip::tcp::endpoint bound;
    const AnyStream::endpoint generic = socket_.local_endpoint();
    std::memcpy(bound.data(), generic.data(), std::min(generic.size(), bound.capacity()));
    return bound.port();
  }

  void open(const Identity& identity, Rank callers, Handlers handlers, Shortage shortage) {
    constexpr Rank kMostExpected = 1024;
    constexpr Rank kRoomForStrangers = 64;
    identity_ = identity;
    most_handshakes_ = std::min(callers, kMostExpected) + kRoomForStrangers;
    handlers_ = std::move(handlers);
    shortage_ = shortage;
    await_caller();
  }

  void close() {
    if (!socket_.is_open()) return;
    os::hang_up(socket_.native_handle());
    socket_.close();
    for (const auto& caller : std::exchange(handshakes_, {})) caller->close();
  }

 private:
  using Caller = std::shared_ptr<HandshakeSocket>;

  std::error_code listen(const AnyStream::endpoint& where) {
    std::error_code error;
    socket_.close(error);
    protocol_ = where.protocol();
    os::Descriptor socket = os::open_stream_socket(protocol_.family());
    if (!socket) return {errno, std::generic_category()};
    socket_.assign(protocol_, socket.release());
    socket_.set_option(asio::socket_base::reuse_address(true), error);
    socket_.set_option(asio::ip::v6_only(false), error);
    socket_.bind(where, error);
    if (!error) socket_.listen(asio::socket_base::max_listen_connections, error);
    return error;
  }

  void await_caller() {
    if (!socket_.is_open()) return;
    socket_.async_wait(asio::socket_base::wait_read,
                       [self = shared_from_this()](std::error_code) { self->accept(); });
  }

  // Asio's own accept would leave the socket open across exec.
  void accept() try {
    if (!socket_.is_open()) return;
    if (os::Descriptor connection = os::accept_connection(socket_.native_handle())) {
      challenge(std::move(connection));
    }
    await_caller();
  } catch (const std::exception&) {
    // An open handshake may be a stranger's, which will give back what it holds.
    if (handshakes_.empty() && shortage_ == Shortage::closes) {
      close();
      throw;
    }
    loop_.after(Milliseconds(10), [self = shared_from_this()] { self->accept(); });
  }

  void challenge(os::Descriptor connection) {
    constexpr std::chrono::seconds kTimeToRespond{10};
    if (handshakes_.size() == most_handshakes_) {
      handshakes_.front()->close();
      handshakes_.pop_front();
    }
    const auto caller = std::make_shared<HandshakeSocket>(loop_.context());
    caller->socket.assign(protocol_, connection.release());
    caller->close_after(kTimeToRespond);
    caller->challenge = handshake::challenge();
    caller->write(caller->challenge);
    caller->read(caller->response, [self = shared_from_this(), caller](std::error_code error) {
      !error && caller->socket.is_open() ? self->judge(caller) : self->dismiss(caller);
    });
    handshakes_.push_back(caller);
  }

  void judge(const Caller& caller) try {
    const handshake::Response& response = caller->response;
    if (!handshake::is_genuine(identity_.secret, caller->challenge, response) ||
        response.callee != identity_.rank || response.caller < 0 || !caller->suits(identity_) ||
        (identity_.same_user_only && !os::is_same_user(caller->socket.native_handle()))) {
      caller->write(handshake::Verdict{});
      return dismiss(caller);
    }
    const Secret secret = identity_.secret;
    const Rank rank = response.caller;
    if (response.wants_encryption == 0 && !caller->wants_encryption(identity_)) {
      return answer(caller, secret, rank);
    }
    caller->write(handshake::judge(secret, response, handshake::Answer::encrypt));
    caller->start_tls(secret, TlsSession::Role::client,
                      [self = shared_from_this(), caller, secret, rank](std::error_code error) {
                        error ? self->dismiss(caller) : self->answer(caller, secret, rank);
                      });
  } catch (...) {
    dismiss(caller);
    throw;
  }

  // The two handlers run in one step, so that what the first has looked at cannot change between.
  void answer(const Caller& caller, const Secret& secret, Rank rank) {
    const handshake::Answer given = handlers_.answer(rank);
    caller->write(handshake::judge(secret, caller->response, given));
    if (given == handshake::Answer::admitted) handlers_.admitted(rank, caller->release());
    dismiss(caller);
  }

  void dismiss(const Caller& caller) {
    handshakes_.remove(caller);
    caller->close();
  }

  EventLoop& loop_;
  AnyStream protocol_{AF_UNSPEC, 0};
  asio::basic_socket_acceptor<AnyStream> socket_;
  Identity identity_;
  Handlers handlers_;
  Shortage shortage_ = Shortage::closes;
  std::list<Caller> handshakes_;  // oldest first
  std::size_t most_handshakes_ = 0;
};

AuthenticatedListener::AuthenticatedListener(EventLoop& loop, const Endpoint& where, int last_port)
    : loop_(loop), acceptor_(std::make_shared<Acceptor>(loop, where, last_port)) {}

AuthenticatedListener::~AuthenticatedListener() {
  loop_.call([&] { acceptor_->close(); });
}

int AuthenticatedListener::port() const { return acceptor_->port(); }

void AuthenticatedListener::open(const Identity& identity, Rank callers, Handlers handlers,
                                 Shortage shortage) {
  loop_.post(
      [acceptor = acceptor_, identity, callers, shortage, own = std::move(handlers)]() mutable {
        acceptor->open(identity, callers, std::move(own), shortage);
      });
}

}  // namespace minimpi
