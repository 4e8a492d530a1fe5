#include "runtime/connect/job_connection.hpp"

#include <algorithm>

#include "runtime/transport/tcp/transport.hpp"

namespace minimpi {

JobConnection::JobConnection(std::unique_ptr<Bootstrap> bootstrap, const PeerNumbers& numbers,
                             const Surroundings& around)
    : bootstrap_(std::move(bootstrap)),
      numbers_(numbers),
      first_window_(credit_budget(around.settings, bootstrap_->size()).first_window()),
      peers_(build_peer_table(*bootstrap_, around.settings, around.service, around.log)) {
  if (peers_.shm) {
    peers_.shm->keep_only(peers_.neighbours, numbers);
    relay_.emplace(peers_.shm->presence(), around.presence);
    transports_.push_back(peers_.shm.get());
  }
  if (peers_.host_count > 1) {
    tcp_ = std::make_unique<tcp::Transport>(
        around.settings,
        tcp::Transport::Surroundings{*bootstrap_, peers_, tcp_service_.emplace(), around.presence,
                                     around.lock, around.log, numbers});
    transports_.push_back(tcp_.get());
  }
}

JobConnection::~JobConnection() = default;

void JobConnection::presume_departures() { tcp_->presume_departures(); }

template <class Ask>
bool JobConnection::ask_each(Ask ask) {
  bool any = false;
  for (Transport* transport : transports_) any |= ask(*transport);
  return any;
}

Link& JobConnection::link(Rank peer) {
  const auto reaches_peer = [&](const Transport* each) { return each->reaches(peer); };
  Link& link = (*std::ranges::find_if(transports_, reaches_peer))->link(peer);
  link.first_window = first_window_;
  return link;
}

bool JobConnection::poll(Protocol& protocol) {
  if (relay_) relay_->hide_work();
  return ask_each([&](Transport& each) { return each.poll(protocol); });
}

void JobConnection::prepare_to_sleep(Protocol& protocol) {
  if (relay_) relay_->prepare_to_sleep();
  for (Transport* transport : transports_) transport->prepare_to_sleep(protocol);
}

bool JobConnection::look_for_gone_peers(Protocol& protocol,
                                        std::span<const Stall::Awaited> awaited) {
  return ask_each([&](Transport& each) { return each.look_for_gone_peers(protocol, awaited); });
}

bool JobConnection::shut_down(Protocol& protocol) {
  return !ask_each([&](Transport& each) { return !each.shut_down(protocol); });
}

void JobConnection::stop_threads() {
  relay_.reset();
  for (Transport* transport : transports_) transport->stop_threads();
  if (tcp_service_) tcp_service_->stop();
}

void JobConnection::allow_exit(Protocol& protocol, bool allowed) {
  for (Transport* transport : transports_) transport->allow_exit(protocol, allowed);
}

bool JobConnection::has_delivered(Protocol& protocol) {
  return !ask_each([&](Transport& each) { return !each.has_delivered(protocol); });
}

bool JobConnection::unblock(Protocol& protocol, const Stall& stall) {
  Stall here = stall;
  here.crowded |= peers_.crowded;
  return ask_each([&](Transport& each) { return each.unblock(protocol, here); });
}

bool JobConnection::on_leaving(Protocol& protocol) {
  return ask_each([&](Transport& each) { return each.on_leaving(protocol); });
}

bool JobConnection::count_traffic(std::vector<diagnosis::Traffic>& counts) {
  return !ask_each([&](Transport& each) { return !each.count_traffic(counts); });
}

}  // namespace minimpi
