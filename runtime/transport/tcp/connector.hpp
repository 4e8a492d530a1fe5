#pragma once

#include <functional>
#include <mutex>

#include "runtime/bootstrap/peer_table.hpp"
#include "runtime/transport/tcp/addresses.hpp"

namespace minimpi::tcp {

// Makes the one authenticated connection between this rank and each peer on another host, whichever
// of the two asks first. It works on the service thread, and any thread may call it.
class Connector {
 public:
  // Called on the service thread, once for a peer: with its socket, or with none and its fate.
  using OnResult = std::function<void(Rank peer, os::Descriptor socket, Fault fate)>;

  // All ranks make theirs together. No result comes before start().
  Connector(Bootstrap& bootstrap, const PeerTable& peers, const Settings& settings,
            ServiceThread& service, const Log& log);
  Connector(const Connector&) = delete;
  Connector& operator=(const Connector&) = delete;
  // After it, no result comes.
  ~Connector();

  void start(OnResult on_result);
  // Does nothing if the connection exists or is being made.
  void connect(Rank peer);
  // Whether every connect() has had its result.
  bool settled();
  void stop_listening() { listener_.reset(); }

 private:
  enum class State : std::uint8_t { idle, dialling, decided };

  template <class Work>
  auto while_open(Work work);
  void dial_peer(Rank peer);
  bool admits(Rank caller);
  void on_dialled(Rank peer, DialResult result);
  void decide(Rank peer, os::Descriptor socket, Fault fate);

  Bootstrap& bootstrap_;
  const PeerTable& peers_;
  ServiceThread& service_;
  const Log& log_;
  Identity identity_;
  std::chrono::seconds patience_;
  std::unique_ptr<AuthenticatedListener> listener_;
  std::vector<std::string> cards_;
  OnResult on_result_;
  // Work that is queued on the service thread looks here first, since it may outlive us.
  std::shared_ptr<bool> closed_ = std::make_shared<bool>(false);

  std::mutex mutex_;
  std::vector<State> states_;
};

}  // namespace minimpi::tcp
