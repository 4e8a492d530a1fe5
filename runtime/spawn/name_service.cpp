#include "runtime/spawn/name_service.hpp"

#include <unistd.h>

#include "runtime/bootstrap/control_socket.hpp"
#include "runtime/error.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/os/channels.hpp"

namespace minimpi::spawn {
namespace {

// Anyone can work this out, so the kernel must vouch for the user.
struct NameSocket {
  NameSocket(std::string_view scope, std::string_view service)
      : identity{derive_secret({}, fmt::format("{} {} {}", ::geteuid(), scope, service)), 0,
                 /*same_user_only=*/true},
        endpoint{"@minimpi-name-" + secret_to_text(identity.secret).substr(0, 32)} {}

  Identity identity;
  Endpoint endpoint;
};

constexpr std::string_view kAllJobs = "all";

std::unique_ptr<AuthenticatedListener> offer_port(EventLoop& loop, const NameSocket& socket,
                                                  const std::string& port) {
  auto listener = std::make_unique<AuthenticatedListener>(loop, socket.endpoint);
  listener->open(socket.identity, 1,
                 {[](Rank) { return handshake::Answer::admitted; },
                  [port](Rank, auto connection) {
                    control::Socket(std::move(connection)).send({control::Kind::answer, 0, port});
                  }});
  return listener;
}

using OnPort = std::function<void(const std::string& port)>;

// The pending request holds a copy of the watch, which keeps it open.
void read_port(Watch watch, const std::shared_ptr<control::Socket>& socket, const OnPort& on_port) {
  if (const auto message = socket->try_receive()) return on_port(message->body);
  if (socket->ended()) return on_port({});
  watch.when_readable([=] { read_port(watch, socket, on_port); });
}

// The port is empty if nobody offers one.
void fetch_port(EventLoop& loop, const NameSocket& name, const OnPort& on_port) {
  dial(loop, {{name.endpoint}, name.identity}, [&loop, on_port](DialResult result) {
    if (!result.connection) return on_port({});
    const auto socket = std::make_shared<control::Socket>(std::move(result.connection));
    read_port(Watch(loop, os::duplicate(socket->descriptor())), socket, on_port);
  });
}

}  // namespace

Answer NameService::publish(const std::string& service, const std::string& port) {
  if (published_.contains(service)) return {fmt::format("'{}' is published already", service)};
  Publication publication{port, nullptr, nullptr};
  try {
    publication.for_family = offer_port(loop_, {family_, service}, port);
    publication.for_all = offer_port(loop_, {kAllJobs, service}, port);
  } catch (const Error& error) {
    if (!publication.for_family) {
      return {fmt::format("'{}' may be published already: {}", service, error.what())};
    }
  }
  published_.emplace(service, std::move(publication));
  return {};
}

Answer NameService::unpublish(const std::string& service, const std::string& port) {
  const auto found = published_.find(service);
  if (found == published_.end() || found->second.port != port) {
    return {fmt::format("this job has not published that port as '{}'", service)};
  }
  published_.erase(found);
  return {};
}

void NameService::look_up(const std::string& service, const OnAnswer& answer) {
  const OnPort conclude = [service, answer](const std::string& port) {
    answer({port.empty() ? fmt::format("nobody has published '{}'", service) : "", port});
  };
  fetch_port(loop_, {family_, service},
             [&loop = loop_, service, conclude](const std::string& port) {
               port.empty() ? fetch_port(loop, {kAllJobs, service}, conclude) : conclude(port);
             });
}

}  // namespace minimpi::spawn
