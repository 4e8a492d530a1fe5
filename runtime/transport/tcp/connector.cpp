#include "runtime/transport/tcp/connector.hpp"

#include <algorithm>
#include <utility>

#include "runtime/os/socket.hpp"

namespace minimpi::tcp {

// Wraps work for the service thread, so that it does not run once we are gone.
template <class Work>
auto Connector::while_open(Work work) {
  return [closed = closed_, work](auto... arguments) {
    if (!*closed) work(std::move(arguments)...);
  };
}

Connector::Connector(Bootstrap& bootstrap, const PeerTable& peers, const Settings& settings,
                     ServiceThread& service, const Log& log)
    : bootstrap_(bootstrap),
      peers_(peers),
      service_(service),
      log_(log),
      identity_{bootstrap.secret(), bootstrap.rank()},
      patience_(std::clamp<std::uint64_t>(settings.integer("tcp.timeout"), 1, 30000)),
      states_(bootstrap.size()) {
  ListeningPoint point =
      listen(service, settings, peers.one_loopback, bootstrap.reachable_address());
  listener_ = std::move(point.gate);
  cards_ = bootstrap.exchange(point.card);
}

Connector::~Connector() {
  listener_.reset();
  service_.call([&] { *closed_ = true; });
}

void Connector::start(OnResult on_result) {
  on_result_ = std::move(on_result);
  listener_->open(identity_, {[this](Rank caller) { return admits(caller); },
                              [this](Rank caller, os::Descriptor socket) {
                                decide(caller, std::move(socket), Fault::none);
                              }});
}

void Connector::connect(Rank peer) {
  const std::lock_guard lock(mutex_);
  if (states_[peer] != State::idle) return;
  states_[peer] = State::dialling;
  dial_peer(peer);
}

bool Connector::settled() {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(states_, State::dialling) == 0;
}

void Connector::dial_peer(Rank peer) {
  dial(service_, endpoints_on(cards_[peer]), identity_, peer, patience_,
       while_open([this, peer](DialResult result) { on_dialled(peer, std::move(result)); }));
}

// When two ranks call each other at once, the lower one's call stands.
bool Connector::admits(Rank caller) {
  if (caller < 0 || std::cmp_greater_equal(caller, states_.size())) return false;
  const std::lock_guard lock(mutex_);
  const State state = states_[caller];
  return state == State::idle || (state == State::dialling && caller < identity_.rank);
}

void Connector::on_dialled(Rank peer, DialResult result) {
  using Outcome = DialResult::Outcome;
  const auto still_dialling = [this, peer] {
    const std::lock_guard lock(mutex_);
    return states_[peer] == State::dialling;
  };
  if (!still_dialling()) return;  // its call came first
  if (result.outcome == Outcome::connected) {
    return decide(peer, std::move(result.connection), Fault::none);
  }
  if (result.outcome == Outcome::declined) {
    // Its own call is on the way; this is only in case that one fails.
    return service_.after(std::chrono::seconds(1), while_open([this, peer, still_dialling] {
                            if (still_dialling()) dial_peer(peer);
                          }));
  }
  const bool left = result.outcome == Outcome::refused;
  log_.write(left ? LogLevel::info : LogLevel::warning, "cannot reach rank {} ({})", peer,
             result.detail);
  // A refusal does not tell an orderly end from a death, but the launcher knows which it was.
  if (left) bootstrap_.report_death(peer);
  decide(peer, {}, left ? Fault::peer_left : Fault::peer_died);
}

void Connector::decide(Rank peer, os::Descriptor socket, Fault fate) {
  if (socket) os::tune_connection(socket.get(), patience_);
  if (socket && peers_.on_this_machine[peer]) os::turn_pacing_off(socket.get());
  const std::lock_guard lock(mutex_);
  on_result_(peer, std::move(socket), fate);
  states_[peer] = State::decided;
}

}  // namespace minimpi::tcp
