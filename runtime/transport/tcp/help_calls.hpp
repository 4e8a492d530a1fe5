#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

#include "runtime/net/service_thread.hpp"
#include "runtime/progress/presence.hpp"

namespace minimpi::tcp {

// Lets a peer on another host call this rank's helper thread.
//
// Watching the data sockets for that would wake a thread for every packet. So a peer that has
// waited a while sends a UDP datagram, with a token that it learnt over the connection. All that a
// datagram can do is cause progress. If a firewall drops it, a timer calls the helper later.
class HelpCalls {
 public:
  // What a peer needs to call us.
  struct Address {
    std::uint64_t token = 0;
    std::uint16_t port = 0;  // 0 if we cannot be called
  };

  // One peer's way to call and be called.
  class Route {
   public:
    virtual ~Route() = default;
    virtual Address own_address() const = 0;
    virtual void call(const Address& theirs, Work needed) = 0;
  };

  HelpCalls(ServiceThread& service, Presence& presence);
  HelpCalls(const HelpCalls&) = delete;
  HelpCalls& operator=(const HelpCalls&) = delete;
  ~HelpCalls();

  // Between the same two addresses as this TCP socket. Null if there can be none.
  std::unique_ptr<Route> route_beside(int socket);
  // Has our own helper called in case no datagram comes: soon if bytes wait here to be written.
  void set_timer(bool has_unsent_bytes);

 private:
  class Port;
  class UdpRoute;
  struct Timers;

  ServiceThread& service_;
  Presence& presence_;
  std::map<std::string, std::shared_ptr<Port>> ports_;  // by local address
  std::shared_ptr<Timers> timers_;
};

}  // namespace minimpi::tcp
