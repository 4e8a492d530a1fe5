#pragma once

#include "runtime/bootstrap/meeting.hpp"
#include "runtime/bootstrap/store.hpp"

namespace minimpi {

// Rank 0 listens at "host:port" until all the others have called, and then relays their cards.
std::unique_ptr<Venue> rendezvous_venue(std::string_view address, const Invitation& invitation);

// What the service's own functions throw becomes Fault::system.
std::unique_ptr<Venue> store_venue(Store store, const Invitation& invitation);
std::unique_ptr<Venue> allgather_venue(Allgather allgather);

}  // namespace minimpi
