#include "runtime/net/authenticated_listener.hpp"

#include <asio/basic_socket_acceptor.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/v6_only.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <cerrno>
#include <list>

#include "runtime/error.hpp"
#include "runtime/net/handshake.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi {
namespace {

using Stream = asio::generic::stream_protocol;

Stream::endpoint to_asio(const std::string& address, int port) {
  if (address.starts_with('@')) {
    return asio::local::stream_protocol::endpoint('\0' + address.substr(1));
  }
  return asio::ip::tcp::endpoint(asio::ip::make_address(address), static_cast<std::uint16_t>(port));
}

// Asio's own categories are statics, and this thread may still run while exit() destroys them.
std::string text_of(std::error_code error) {
  return error == asio::error::eof ? "it hung up" : std::generic_category().message(error.value());
}

// One end of a handshake.
struct Greeting {
  using Step = std::function<void(std::error_code)>;

  explicit Greeting(asio::io_context& context) : socket(context), timer(context) {}

  // A handshake is far smaller than a socket's buffer, so writing it never waits.
  template <class Message>
  void say(const Message& message) {
    os::send_some(socket.native_handle(), std::as_bytes(std::span(&message, 1)));
  }
  template <class Message>
  void hear(Message& message, const Step& next) {
    hear_bytes(asio::buffer(&message, sizeof message), next);
  }
  void hear_bytes(asio::mutable_buffer bytes, Step next) {
    asio::async_read(socket, bytes,
                     [step = std::move(next)](std::error_code error, std::size_t) { step(error); });
  }
  void give_up() {
    std::error_code ignored;
    socket.close(ignored);
    timer.cancel();
  }
  os::Descriptor finish() {
    timer.cancel();
    return os::Descriptor(socket.release());
  }

  Stream::socket socket;
  asio::steady_timer timer;
  handshake::Challenge challenge;
  handshake::Response response;
  handshake::Verdict verdict;
};

void limit_time(const std::shared_ptr<Greeting>& greeting, std::chrono::seconds limit) {
  greeting->timer.expires_after(limit);
  greeting->timer.async_wait([greeting](std::error_code cancelled) {
    if (!cancelled) greeting->give_up();
  });
}

// One attempt to reach a rank, through each of its addresses.
class Dialling : public std::enable_shared_from_this<Dialling> {
 public:
  using Outcome = DialResult::Outcome;

  Dialling(asio::io_context& context, std::vector<Endpoint> endpoints, const Identity& identity,
           Rank callee, std::chrono::seconds patience, std::function<void(DialResult)> on_result)
      : context_(context),
        endpoints_(std::move(endpoints)),
        identity_(identity),
        callee_(callee),
        patience_(patience),
        on_result_(std::move(on_result)),
        attempts_(endpoints_.size()),
        undecided_(endpoints_.size()) {}

  void start() {
    for (std::size_t route = 0; route < endpoints_.size(); ++route) connect(route);
  }

 private:
  struct Attempt {
    std::shared_ptr<Greeting> greeting;
    int hang_ups = 0;
  };

  // The next step of a route, which a broken connection skips.
  Greeting::Step then(std::size_t route, void (Dialling::*step)(std::size_t)) {
    return [self = shared_from_this(), route, step](std::error_code error) {
      if (self->undecided_ == 0) return;
      if (error) return self->on_error(route, error);
      ((*self).*step)(route);
    };
  }

  void connect(std::size_t route) {
    const auto greeting = attempts_[route].greeting = std::make_shared<Greeting>(context_);
    try {
      const Stream::endpoint target = to_asio(endpoints_[route].address, endpoints_[route].port);
      os::Descriptor socket = os::open_stream_socket(target.protocol().family());
      if (!socket) os::fail_errno("open a socket");
      os::tune_connection(socket.get(), patience_);
      greeting->socket.assign(target.protocol(), socket.release());
      limit_time(greeting, patience_);
      greeting->socket.async_connect(target, then(route, &Dialling::on_connected));
    } catch (const std::exception& error) {
      decide(route, Outcome::unreachable, error.what());
    }
  }

  void on_connected(std::size_t route) {
    Greeting& greeting = *attempts_[route].greeting;
    greeting.timer.cancel();
    // A call to a vacant port of this host may get that same port as its own, and answer itself.
    std::error_code error;
    if (greeting.socket.local_endpoint(error) == greeting.socket.remote_endpoint(error) && !error) {
      return on_error(route, asio::error::connection_refused);
    }
    greeting.hear(greeting.challenge, then(route, &Dialling::on_challenge));
  }

  void on_challenge(std::size_t route) {
    Greeting& greeting = *attempts_[route].greeting;
    try {
      greeting.response =
          handshake::respond(identity_.secret, greeting.challenge, identity_.rank, callee_);
    } catch (const Error& mismatch) {
      return decide(route, Outcome::unreachable, mismatch.what());
    }
    greeting.say(greeting.response);
    greeting.hear(greeting.verdict, then(route, &Dialling::on_verdict));
  }

  void on_verdict(std::size_t route) {
    Greeting& greeting = *attempts_[route].greeting;
    if (!handshake::is_genuine(identity_.secret, greeting.response, greeting.verdict)) {
      result_.foreign = true;
      return decide(route, Outcome::refused, "another job or rank listens there");
    }
    if (greeting.verdict.admitted == 0) return decide(route, Outcome::declined, "declined");
    result_.connection = greeting.finish();
    decide(route, Outcome::connected, "connected");
  }

  void on_error(std::size_t route, std::error_code error) {
    // A busy listener drops callers, and one that is closing drops those in its queue.
    constexpr int kMostHangUps = 20;
    const bool hung_up = error == asio::error::eof || error == asio::error::connection_reset;
    if (hung_up && ++attempts_[route].hang_ups <= kMostHangUps) return connect(route);
    if (error == asio::error::operation_aborted) error = asio::error::timed_out;
    const bool refused = error == asio::error::connection_refused;
    decide(route, refused ? Outcome::refused : Outcome::unreachable, text_of(error));
  }

  void decide(std::size_t route, Outcome outcome, std::string_view detail) {
    attempts_[route].greeting->give_up();
    result_.outcome = std::max(result_.outcome, outcome);
    result_.detail += fmt::format("{}{} port {}: {}", result_.detail.empty() ? "" : "; ",
                                  endpoints_[route].address, endpoints_[route].port, detail);
    undecided_ = outcome == Outcome::connected ? 0 : undecided_ - 1;
    if (undecided_ != 0) return;
    for (const Attempt& attempt : attempts_) attempt.greeting->give_up();
    on_result_(std::move(result_));
  }

  asio::io_context& context_;
  std::vector<Endpoint> endpoints_;
  Identity identity_;
  Rank callee_;
  std::chrono::seconds patience_;
  std::function<void(DialResult)> on_result_;
  std::vector<Attempt> attempts_;
  std::size_t undecided_;
  DialResult result_;
};

}  // namespace

class AuthenticatedListener::Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(asio::io_context& context, const Endpoint& where, int last_port)
      : context_(context), acceptor_(context), pause_(context) {
    std::error_code error;
    for (int port = where.port; port == where.port || port <= last_port; ++port) {
      if (error = listen(to_asio(where.address, port)); error != asio::error::address_in_use) break;
    }
    if (error) {
      fail(Fault::system, "cannot listen on {} (ports {} to {}): {}", where.address, where.port,
           last_port, text_of(error));
    }
  }

  int port() const {
    asio::ip::tcp::endpoint bound;
    const Stream::endpoint generic = acceptor_.local_endpoint();
    std::memcpy(bound.data(), generic.data(), std::min(generic.size(), bound.capacity()));
    return bound.port();
  }

  void open(const Identity& identity, Host host) {
    identity_ = identity;
    host_ = std::move(host);
    await_callers();
  }

  void close() {
    os::hang_up(acceptor_.native_handle());
    acceptor_.close();
    pause_.cancel();
    for (const auto& greeting : std::exchange(greetings_, {})) greeting->give_up();
  }

 private:
  static constexpr std::size_t kMostGreetings = 128;
  static constexpr std::chrono::seconds kGreetingLimit{10};

  std::error_code listen(const Stream::endpoint& where) {
    std::error_code error;
    acceptor_.close(error);
    protocol_ = where.protocol();
    os::Descriptor socket = os::open_stream_socket(protocol_.family());
    if (!socket) return {errno, std::generic_category()};
    acceptor_.assign(protocol_, socket.release());
    acceptor_.set_option(asio::socket_base::reuse_address(true), error);
    acceptor_.set_option(asio::ip::v6_only(false), error);
    acceptor_.bind(where, error);
    if (!error) acceptor_.listen(asio::socket_base::max_listen_connections, error);
    return error;
  }

  void await_callers() {
    if (!acceptor_.is_open()) return;
    acceptor_.async_wait(asio::socket_base::wait_read,
                         [self = shared_from_this()](std::error_code) { self->accept(); });
  }

  // Asio's own accept would leave the socket open across exec.
  void accept() {
    if (!acceptor_.is_open()) return;
    if (os::Descriptor connection = os::accept_connection(acceptor_.native_handle())) {
      greet(std::move(connection));
    } else if (errno == EMFILE || errno == ENFILE) {
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([self = shared_from_this()](std::error_code) { self->accept(); });
      return;
    }
    await_callers();
  }

  void greet(os::Descriptor connection) {
    if (greetings_.size() == kMostGreetings) {
      greetings_.front()->give_up();
      greetings_.pop_front();
    }
    const auto greeting = greetings_.emplace_back(std::make_shared<Greeting>(context_));
    greeting->socket.assign(protocol_, connection.release());
    limit_time(greeting, kGreetingLimit);
    greeting->challenge = handshake::challenge();
    greeting->say(greeting->challenge);
    greeting->hear(greeting->response,
                   [self = shared_from_this(), greeting](std::error_code error) {
                     self->greetings_.remove(greeting);
                     if (!error && greeting->socket.is_open()) self->judge(*greeting);
                     greeting->give_up();
                   });
  }

  void judge(Greeting& greeting) {
    const handshake::Response& response = greeting.response;
    if (!handshake::is_genuine(identity_.secret, greeting.challenge, response) ||
        response.callee != identity_.rank) {
      return greeting.say(handshake::Verdict{});
    }
    const bool admitted = host_.admits(response.caller);
    greeting.say(handshake::judge(identity_.secret, response, admitted));
    if (admitted) host_.welcome(response.caller, greeting.finish());
  }

  asio::io_context& context_;
  Stream protocol_{AF_UNSPEC, 0};
  asio::basic_socket_acceptor<Stream> acceptor_;
  asio::steady_timer pause_;
  Identity identity_;
  Host host_;
  std::list<std::shared_ptr<Greeting>> greetings_;
};

AuthenticatedListener::AuthenticatedListener(ServiceThread& service, const Endpoint& where,
                                             int last_port)
    : service_(service),
      listener_(std::make_shared<Acceptor>(service.context(), where, last_port)) {}

AuthenticatedListener::~AuthenticatedListener() {
  service_.call([&] { listener_->close(); });
}

int AuthenticatedListener::port() const { return listener_->port(); }

void AuthenticatedListener::open(const Identity& identity, Host host) {
  service_.post([listener = listener_, identity, own = std::move(host)]() mutable {
    listener->open(identity, std::move(own));
  });
}

void dial(ServiceThread& service, const std::vector<Endpoint>& endpoints, const Identity& identity,
          Rank callee, std::chrono::seconds patience, std::function<void(DialResult)> on_result) {
  const auto dialling = std::make_shared<Dialling>(service.context(), endpoints, identity, callee,
                                                   patience, std::move(on_result));
  service.post([dialling] { dialling->start(); });
}

}  // namespace minimpi
