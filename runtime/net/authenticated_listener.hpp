#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/bootstrap/bootstrap.hpp"
#include "runtime/net/service_thread.hpp"
#include "runtime/os/descriptor.hpp"

// Connections between ranks, from both ends. Nothing is handed on until the other end has proved
// that it holds the secret. Callbacks run on the service thread.
namespace minimpi {

// A numeric IP address and a port, or "@name" for an abstract Unix socket.
struct Endpoint {
  std::string address;
  int port = 0;
};

struct Identity {
  Secret secret{};
  Rank rank = 0;
};

// A listening socket. Strangers can neither hold up real callers nor use up descriptors: each
// handshake has a time limit, and when too many are open the oldest goes.
class AuthenticatedListener {
 public:
  struct Host {
    std::function<bool(Rank caller)> admits;
    std::function<void(Rank caller, os::Descriptor connection)> welcome;
  };

  // Binds the first free port from `where.port` to `last_port`; any port if both are 0.
  AuthenticatedListener(ServiceThread& service, const Endpoint& where, int last_port = 0);
  AuthenticatedListener(const AuthenticatedListener&) = delete;
  AuthenticatedListener& operator=(const AuthenticatedListener&) = delete;
  // After it, no callback runs. Not for the service thread, which must still be running.
  ~AuthenticatedListener();

  int port() const;
  // Until this is called, callers wait in the kernel's queue.
  void open(const Identity& identity, Host host);

 private:
  class Acceptor;
  ServiceThread& service_;
  std::shared_ptr<Acceptor> listener_;
};

struct DialResult {
  enum class Outcome {
    // From least to most telling, since several addresses may each give one.
    unreachable,
    refused,   // nobody listens there, or not that rank
    declined,  // that rank does not want this connection
    connected,
  };

  Outcome outcome = Outcome::unreachable;
  bool foreign = false;  // a listener there has another secret or rank
  os::Descriptor connection;
  std::string detail;  // what happened at each address
};

// Tries all the endpoints at once. `patience` bounds connecting, but not the handshake, since a
// rank that is stopped in a debugger answers late.
void dial(ServiceThread& service, const std::vector<Endpoint>& endpoints, const Identity& identity,
          Rank callee, std::chrono::seconds patience, std::function<void(DialResult)> on_result);

}  // namespace minimpi
