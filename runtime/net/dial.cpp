#include "runtime/net/dial.hpp"

#include <optional>

#include "runtime/error.hpp"
#include "runtime/net/handshake_socket.hpp"
#include "runtime/os/descriptor_limit.hpp"
#include "runtime/os/socket_owner.hpp"

namespace minimpi {
namespace {

// One call, which follows a route through each endpoint until one of them is admitted.
class Dialling : public std::enable_shared_from_this<Dialling> {
 public:
  using Outcome = DialResult::Outcome;

  Dialling(EventLoop& loop, DialRequest request, std::function<void(DialResult)> on_result)
      : loop_(loop), request_(std::move(request)), on_result_(std::move(on_result)) {
    for (const Endpoint& endpoint : request_.endpoints) routes_.push_back({endpoint});
    undecided_ = routes_.size();
  }

  void start() {
    for (Route& route : routes_) connect(route);
  }

 private:
  struct Route {
    const Endpoint& endpoint;
    std::shared_ptr<HandshakeSocket> end = {};
    int hang_ups = 0;
  };

  // The next step of a route, which a broken connection skips.
  HandshakeSocket::Step then(Route& route, void (Dialling::*step)(Route&)) {
    return [self = shared_from_this(), &route, step](std::error_code error) {
      if (self->undecided_ == 0) return;
      if (error) return self->on_error(route, error);
      ((*self).*step)(route);
    };
  }

  void connect(Route& route) {
    if (undecided_ == 0) return;
    route.end = std::make_shared<HandshakeSocket>(loop_.context());
    try {
      const AnyStream::endpoint target = to_asio(route.endpoint.address, route.endpoint.port);
      os::Descriptor socket = os::open_stream_socket(target.protocol().family());
      if (!socket) os::fail_errno("open a socket");
      os::tune_connection(socket.get(), request_.patience);
      route.end->socket.assign(target.protocol(), socket.release());
      route.end->close_after(request_.patience);
      route.end->socket.async_connect(target, then(route, &Dialling::on_connected));
    } catch (const os::OutOfDescriptors&) {  // This is no fault of the callee.
      close_routes();
      throw;
    } catch (const std::runtime_error& error) {
      decide(route, Outcome::unreachable, error.what());
    }
  }

  void on_connected(Route& route) {
    HandshakeSocket& end = *route.end;
    end.timer.cancel();
    // A call to a vacant port of this host may get that same port as its own, and answer itself.
    std::error_code error;
    if (end.socket.local_endpoint(error) == end.socket.remote_endpoint(error) && !error) {
      return on_error(route, asio::error::connection_refused);
    }
    end.read(end.challenge, then(route, &Dialling::on_challenge));
  }

  void on_challenge(Route& route) {
    HandshakeSocket& end = *route.end;
    const Identity& own = request_.caller;
    try {
      end.response = handshake::respond(own.secret, end.challenge, own.rank, request_.callee,
                                        end.wants_encryption(own));
    } catch (const Error& mismatch) {
      return decide(route, Outcome::unreachable, mismatch.what());
    }
    if (own.same_user_only && !os::is_same_user(end.socket.native_handle())) {
      return decide(route, Outcome::other_user, "the listener is not known to be this user's");
    }
    if (!end.suits(own)) {
      return decide(route, Outcome::short_secret, "the secret is too short to leave this host");
    }
    end.write(end.response);
    await_verdict(route);
  }

  void await_verdict(Route& route) {
    route.end->read(route.end->verdict, then(route, &Dialling::on_verdict));
  }

  void on_verdict(Route& route) {
    HandshakeSocket& end = *route.end;
    if (!handshake::is_genuine(request_.caller.secret, end.response, end.verdict)) {
      return decide(route, Outcome::other_secret, "refused by another job or rank");
    }
    switch (end.verdict.answer) {
      case handshake::Answer::encrypt:
        return start_tls(route);
      case handshake::Answer::admitted:
        result_.connection = end.release();
        return decide(route, Outcome::connected, "connected");
      case handshake::Answer::declined:
        return decide(route, Outcome::declined, "declined");
      case handshake::Answer::left:
        return decide(route, Outcome::left, "it has left");
      default:
        return decide(route, Outcome::unreachable, "it could not reach this rank, and gave up");
    }
  }

  void start_tls(Route& route) try {
    route.end->start_tls(request_.caller.secret, TlsSession::Role::server,
                         then(route, &Dialling::await_verdict));
  } catch (...) {  // This is no fault of the callee.
    close_routes();
    throw;
  }

  void on_error(Route& route, std::error_code error) {
    // A busy listener drops callers, and one that is closing drops those in its queue. A Unix
    // socket whose queue is full leaves its caller unconnected, so that reading is invalid.
    constexpr int kMostHangUps = 20;
    const bool dropped = error == asio::error::eof || error == asio::error::connection_reset ||
                         error == asio::error::invalid_argument;
    if (dropped && route.hang_ups < kMostHangUps) {
      const Milliseconds pause(route.hang_ups * route.hang_ups);
      ++route.hang_ups;
      route.end->close();
      return loop_.after(pause, [self = shared_from_this(), &route] { self->connect(route); });
    }
    result_.refused |= error == asio::error::connection_refused;
    if (error == asio::error::operation_aborted) error = asio::error::timed_out;
    decide(route, Outcome::unreachable, text_of(error));
  }

  void decide(Route& route, Outcome outcome, std::string_view detail) {
    route.end->close();
    result_.outcome = std::max(result_.outcome, outcome);
    const auto& [address, port] = route.endpoint;
    result_.detail += fmt::format("{}{}{}: {}", result_.detail.empty() ? "" : "; ", address,
                                  port != 0 ? fmt::format(" port {}", port) : "", detail);
    // Two routes may lead to the callee, which then admits one and declines the other.
    if (--undecided_ != 0 && outcome != Outcome::connected) return;
    close_routes();
    on_result_(std::move(result_));
  }

  void close_routes() {
    undecided_ = 0;
    for (const Route& route : routes_) {
      if (route.end) route.end->close();
    }
  }

  EventLoop& loop_;
  const DialRequest request_;
  std::function<void(DialResult)> on_result_;
  std::vector<Route> routes_;
  std::size_t undecided_ = 0;
  DialResult result_;
};

}  // namespace

void dial(EventLoop& loop, DialRequest request, std::function<void(DialResult)> on_result) {
  const auto dialling = std::make_shared<Dialling>(loop, std::move(request), std::move(on_result));
  loop.post([dialling] { dialling->start(); });
}

DialResult dial(DialRequest request, const TimeLimit& limit, const TimeLimit::Overdue& overdue) {
  std::optional<DialResult> result;
  EventLoop loop;
  dial(loop, std::move(request), [&](DialResult own) { result = std::move(own); });
  while (!result) loop.run_one(limit.next_wait(overdue));
  return std::move(*result);
}

os::Descriptor connect_unauthenticated(const Endpoint& server, const TimeLimit& limit) {
  const AnyStream::endpoint target = to_asio(server.address, server.port);
  os::Descriptor descriptor = os::open_stream_socket(target.protocol().family());
  if (!descriptor) return {};
  std::optional<std::error_code> outcome;
  EventLoop loop;
  AnyStream::socket socket(loop.context(), target.protocol(), descriptor.release());
  socket.async_connect(target, [&](std::error_code error) { outcome = error; });
  while (!outcome) {
    loop.run_one(limit.next_wait([&] {
      return Error(Fault::deadline, fmt::format("{} did not answer in time", server.address));
    }));
  }
  return *outcome ? os::Descriptor() : os::Descriptor(socket.release());
}

}  // namespace minimpi
