#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "runtime/bootstrap/peer_table.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/transport/tcp/addresses.hpp"

namespace minimpi::tcp {

// The identity, with the encryption that the settings ask for.
Identity identity_under(const Settings& settings, Identity identity);

// Makes the one authenticated connection between this rank and each peer on another host, whichever
// of the two asks first. It works on the service thread, and any thread may call it.
class Connector {
 public:
  // Called on the service thread, once for a peer: with its socket, or with none and its fate.
  //   Fault::peer_left   the peer or its launcher says that it has shut down in good order
  //   Fault::peer_died   it cannot be reached, for all that anyone knows
  //   Fault::system      this rank can make no more connections, as when it is out of descriptors
  // `is_presumed` says that nobody has vouched for a Fault::peer_left: see connect().
  using OnResult =
      std::function<void(Rank peer, AuthenticatedSocket socket, Fault fate, bool is_presumed)>;

  // All ranks make theirs together. No result comes before start().
  Connector(Bootstrap& bootstrap, const PeerTable& peers, const Settings& settings,
            ServiceThread& service, const Log& log);
  Connector(const Connector&) = delete;
  Connector& operator=(const Connector&) = delete;
  // After it, no result comes.
  ~Connector();

  void start(OnResult on_result);
  // Does nothing if the connection exists or is being made. `presumes_departure` is for a peer
  // about which no launcher can be asked: if its port is closed, it is presumed to have left.
  void connect(Rank peer, bool presumes_departure);
  // Whether every connect() has had its result.
  bool settled();
  // From now on callers are told that this rank has left. Not for the service thread.
  void stop_listening();
  // For when the launcher can tell them instead. Not for the service thread.
  void close_port() { point_.listener.reset(); }

 private:
  enum class State : std::uint8_t { idle, dialling, connected, given_up };

  // On the service thread.
  template <class Work>
  auto while_open(Work work);
  State state_of(Rank peer);
  void find_and_dial(Rank peer);
  void dial_at(Rank peer, const std::string& address);
  void on_dialled(Rank peer, DialResult result);
  void on_unreachable(Rank peer, const std::string& detail);
  handshake::Answer answer(Rank caller);
  void decide(Rank peer, AuthenticatedSocket socket, Fault fate, bool is_presumed = false);
  void break_down(const std::exception& cause);

  Bootstrap& bootstrap_;
  const PeerTable& peers_;
  ServiceThread& service_;
  const Log& log_;
  const Identity identity_;
  const std::chrono::seconds patience_;
  const bool unpaced_;
  const Rank remote_peers_;
  ListeningPoint point_;

  // Only the service thread uses these.
  OnResult on_result_;
  std::unordered_set<Rank> presumed_if_closed_;
  bool left_ = false;
  bool broken_ = false;
  // Work that is queued looks here first, since it may outlive us.
  std::shared_ptr<bool> closed_ = std::make_shared<bool>(false);

  std::mutex mutex_;
  std::unordered_map<Rank, State> states_;  // of the peers that are not idle
  std::size_t dialling_ = 0;
};

}  // namespace minimpi::tcp
