#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/net/authenticated_listener.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi::tcp {

// A rank's listening socket, and the card that tells the others how to reach it.
struct ListeningPoint {
  std::unique_ptr<AuthenticatedListener> gate;
  std::string card;
};

// Listens no more widely than it must: on loopback if the whole job shares it; else on
// `tcp.interface`, on `reachable` if an interface other than loopback has it, or everywhere.
ListeningPoint listen(ServiceThread& service, const Settings& settings, bool loopback_is_enough,
                      const std::string& reachable);

std::vector<Endpoint> endpoints_on(std::string_view card);

}  // namespace minimpi::tcp
