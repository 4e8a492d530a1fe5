#pragma once

// Where a rank listens for TCP, and how it tells its peers: as the text "port,address,address,...".

#include <memory>
#include <string>
#include <vector>

#include "runtime/net/authenticated_listener.hpp"
#include "runtime/os/addresses.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi::tcp {

// Whether peers can reach a rank through its loopback interface.
enum class Loopback { reaches_all, may_reach_some, reaches_none };

struct ListeningPoint {
  std::unique_ptr<AuthenticatedListener> listener;
  std::string address;
  std::vector<os::InterfaceAddress> interfaces;  // all of this host's, unless loopback reaches all
};

// Which of a host's addresses peers should call. `wanted` is the setting tcp.interface.
std::vector<std::string> addresses_to_offer(const std::vector<os::InterfaceAddress>& interfaces,
                                            std::string_view wanted, const std::string& reachable);

// Listens no more widely than it must: on loopback if that reaches all; else on `tcp.interface`, on
// `reachable` if an interface other than loopback has it, or everywhere.
ListeningPoint listen(EventLoop& loop, const Settings& settings, Loopback loopback,
                      const std::string& reachable);

std::vector<Endpoint> endpoints_of(std::string_view address);

}  // namespace minimpi::tcp
