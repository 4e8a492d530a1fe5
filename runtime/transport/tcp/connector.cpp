#include "runtime/transport/tcp/connector.hpp"

#include <algorithm>
#include <utility>

#include "runtime/os/descriptor_limit.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi::tcp {
namespace {

Loopback reach_of_loopback(const PeerTable& peers, const Identity& identity) {
  if (peers.all_share_loopback() || identity.same_user_only) return Loopback::reaches_all;
  return peers.job.guessed ? Loopback::may_reach_some : Loopback::reaches_none;
}

}  // namespace

Identity identity_under(const Settings& settings, Identity identity) {
  identity.encryption = encryption_named(settings.text("tcp.encrypt"));
  return identity;
}

// Wraps work for the service thread, so that it does not run once we are gone.
template <class Work>
auto Connector::while_open(Work work) {
  return [closed = closed_, work](auto&&... arguments) {
    if (!*closed) work(std::forward<decltype(arguments)>(arguments)...);
  };
}

Connector::Connector(Bootstrap& bootstrap, const PeerTable& peers, const Settings& settings,
                     ServiceThread& service, const Log& log)
    : bootstrap_(bootstrap),
      peers_(peers),
      service_(service),
      log_(log),
      identity_(identity_under(settings, bootstrap.membership().identity)),
      patience_(std::clamp<std::uint64_t>(settings.integer("tcp.timeout"), 1, 30000)),
      unpaced_(settings.flag("tcp.unpaced_on_one_machine")),
      remote_peers_(bootstrap.size() - 1 - static_cast<Rank>(peers.neighbours.size())),
      point_(listen(service, settings, reach_of_loopback(peers, identity_),
                    bootstrap.membership().reachable_address)) {
  // If OpenSSL is missing, the job should fail as it starts, and not at some later message.
  if (identity_.encryption != Encryption::off && !peers.all_share_loopback()) TlsSession::prepare();
  bootstrap.exchange(Round::addresses, point_.address);
}

Connector::~Connector() {
  point_.listener.reset();
  service_.call([&] { *closed_ = true; });
}

void Connector::start(OnResult on_result) {
  on_result_ = std::move(on_result);
  service_.on_failure(while_open([this](const std::exception& cause) { break_down(cause); }));
  point_.listener->open(identity_, remote_peers_,
                        {[this](Rank caller) { return answer(caller); },
                         [this](Rank caller, AuthenticatedSocket socket) {
                           decide(caller, std::move(socket), Fault::none);
                         }});
}

void Connector::connect(Rank peer, bool presumes_departure) {
  const std::lock_guard lock(mutex_);
  if (!states_.try_emplace(peer, State::dialling).second) return;
  ++dialling_;
  service_.post(while_open([this, peer, presumes_departure] {
    if (presumes_departure) presumed_if_closed_.insert(peer);
    find_and_dial(peer);
  }));
}

bool Connector::settled() {
  const std::lock_guard lock(mutex_);
  return dialling_ == 0;
}

// The port stays open. Were it closed, a caller could not tell this from a death or a firewall.
void Connector::stop_listening() {
  service_.call([&] { left_ = true; });
}

Connector::State Connector::state_of(Rank peer) {
  const std::lock_guard lock(mutex_);
  const auto found = states_.find(peer);
  return found != states_.end() ? found->second : State::idle;
}

void Connector::find_and_dial(Rank peer) {
  if (broken_) return decide(peer, {}, Fault::system);
  bootstrap_.look_up(
      peer, while_open([this, peer](const std::string& address) { dial_at(peer, address); }));
}

void Connector::dial_at(Rank peer, const std::string& address) {
  if (state_of(peer) != State::dialling) return;  // its call came first
  std::vector<Endpoint> endpoints = endpoints_of(address);
  // Hosts often have an address in common, such as that of Docker's bridge. It leads back here.
  if (peers_.on_another_network(peer)) {
    std::erase_if(endpoints, [&](const Endpoint& each) {
      return std::ranges::count(point_.interfaces, each.address, &os::InterfaceAddress::address) !=
             0;
    });
  }
  if (endpoints.empty()) {
    return on_unreachable(peer, fmt::format("it listens at {}, which this host has too; choose "
                                            "another network with tcp.interface",
                                            address.substr(address.find(',') + 1)));
  }
  dial(service_, {std::move(endpoints), identity_, peer, patience_},
       while_open([this, peer](DialResult result) { on_dialled(peer, std::move(result)); }));
}

void Connector::on_dialled(Rank peer, DialResult result) {
  using Outcome = DialResult::Outcome;
  if (state_of(peer) != State::dialling) return;
  switch (result.outcome) {
    case Outcome::connected:
      return decide(peer, std::move(result.connection), Fault::none);
    case Outcome::left:
      return decide(peer, {}, Fault::peer_left);
    case Outcome::declined:  // Its own call is on the way; this is only in case that one fails.
      return service_.after(std::chrono::seconds(1),
                            while_open([this, peer] { find_and_dial(peer); }));
    default:
      // Another listener may have taken the closed port's number.
      if (presumed_if_closed_.contains(peer) &&
          (result.refused || result.outcome == Outcome::other_secret)) {
        return decide(peer, {}, Fault::peer_left, /*is_presumed=*/true);
      }
      return on_unreachable(peer, result.detail);
  }
}

// A peer that has exited, one that has crashed and a firewall all refuse a call in the same way.
// Taking that for an orderly end would lose messages in silence, so only the launcher may say so.
void Connector::on_unreachable(Rank peer, const std::string& detail) {
  const auto conclude = while_open([this, peer, detail](bool left) {
    if (state_of(peer) != State::dialling) return;
    if (!left && !bootstrap_.launcher().report_unreachable(peer, detail)) {
      log_.write(LogLevel::warning, "cannot reach rank {} ({})", peer, detail);
    }
    decide(peer, {}, left ? Fault::peer_left : Fault::peer_died);
  });
  bootstrap_.launcher().ask_whether_left(peer, conclude);
}

handshake::Answer Connector::answer(Rank caller) {
  using handshake::Answer;
  if (caller >= bootstrap_.size()) return Answer::declined;
  const State state = state_of(caller);
  if (state == State::idle) return left_ ? Answer::left : Answer::admitted;
  if (state == State::given_up) return Answer::given_up;
  // When two ranks call each other at once, both must pick the same call.
  return state == State::dialling && caller < identity_.rank ? Answer::admitted : Answer::declined;
}

void Connector::decide(Rank peer, AuthenticatedSocket socket, Fault fate, bool is_presumed) {
  if (socket) os::tune_connection(socket.get(), patience_);
  if (socket && unpaced_ && peers_.on_this_machine(peer)) os::turn_pacing_off(socket.get());
  const std::lock_guard lock(mutex_);
  State& state = states_[peer];
  if (state == State::connected || state == State::given_up) return;
  const State next = socket ? State::connected : State::given_up;
  on_result_(peer, std::move(socket), fate, is_presumed);
  if (std::exchange(state, next) == State::dialling) --dialling_;
}

// Something has failed on the service thread, so a call may have been lost. Whoever waits for it
// must not wait for ever, nor take a healthy peer for dead: this rank says that it is the cause.
void Connector::break_down(const std::exception& cause) {
  if (std::exchange(broken_, true)) return;
  std::string reason = fmt::format("cannot make TCP connections: {}", cause.what());
  bool user_is_told = false;
  if (dynamic_cast<const os::OutOfDescriptors*>(&cause) != nullptr) {
    // While two ranks call each other, each holds both connections.
    reason += fmt::format("; to reach {} peers it may need `ulimit -n {}`", remote_peers_,
                          os::hard_descriptor_limit() + std::size_t{2} * remote_peers_);
    // It cannot even answer a caller, and may be waiting for one, so the job must end.
    user_is_told = bootstrap_.launcher().abort(1, reason);
  }
  if (!user_is_told) log_.write(LogLevel::warning, "{}", reason);
  for (Rank peer = 0; peer < bootstrap_.size(); ++peer) {
    const bool local =
        peer == identity_.rank || std::ranges::binary_search(peers_.neighbours, peer);
    if (!local) decide(peer, {}, Fault::system);
  }
}

}  // namespace minimpi::tcp
