#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "runtime/observe/log.hpp"
#include "runtime/observe/reports.hpp"
#include "runtime/progress/progress_lock.hpp"
#include "runtime/transport/tcp/connection.hpp"
#include "runtime/transport/tcp/connector.hpp"
#include "runtime/transport/tcp/socket_loop.hpp"

namespace minimpi::tcp {

// Carries frames to ranks on other hosts, over one connection a pair, made when first needed.
class Transport final : public minimpi::Transport {
 public:
  struct Surroundings {
    Bootstrap& bootstrap;
    PeerTable& peers;
    ServiceThread& service;
    Presence& presence;
    ProgressLock& lock;
    const Log& log;
    PeerNumbers numbers = {};
  };

  Transport(const Settings& settings, const Surroundings& surroundings);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport() override;

  // For the peers that it calls from now on: see Connector::connect().
  void presume_departures() { presumes_departures_ = true; }

  // It takes whichever peers no other transport does.
  bool reaches(Rank /*peer*/) const override { return true; }
  // Starts connecting, if nobody has.
  Connection& link(Rank peer) override;
  bool poll(Protocol& protocol) override;
  void prepare_to_sleep(Protocol& protocol) override;
  bool look_for_gone_peers(Protocol& protocol, std::span<const Stall::Awaited> awaited) override;
  bool shut_down(Protocol& protocol) override;
  void allow_exit(Protocol& protocol, bool allowed) override;
  void stop_threads() override {
    connector_->close_port();
    loop_.stop();
  }
  bool has_delivered(Protocol& protocol) override;
  bool unblock(Protocol& protocol, const Stall& stall) override;
  bool on_leaving(Protocol& protocol) override;
  bool count_traffic(std::vector<diagnosis::Traffic>& counts) override;

  // For connections.
  std::uint64_t polls() const { return polls_; }
  void note_unsent(Connection& connection);

 private:
  using Scratch = std::array<std::byte, 128 << 10>;

  // What another thread has learnt about a peer.
  struct Event {
    enum class Kind : std::uint8_t { connected, unreachable, readable, writable };

    Kind kind;
    Rank peer;
    AuthenticatedSocket socket = {};
    Fault fate = Fault::none;
    bool is_presumed = false;
  };

  Connection& connection_to(Rank peer);
  Connection* open_connection(Rank peer) const;
  void post(Event event);
  bool take_events(Protocol& protocol);
  void handle(Event& event, Protocol& protocol);
  void on_unreachable(const Event& event, Protocol& protocol);
  bool flush_unsent();
  bool read_expected(Protocol& protocol);
  bool read_from(Connection& connection, Protocol& protocol);
  void report_altered(Peer& peer);
  void await_readable();
  void drop(Connection& connection, Protocol& protocol, Fault fate);

  Surroundings around_;
  std::size_t eager_limit_;
  bool batches_sends_;
  std::chrono::seconds timeout_;

  std::mutex events_mutex_;
  std::vector<Event> posted_events_;
  std::atomic<bool> has_events_ = false;
  std::vector<Event> events_;  // taken, and not all handled yet

  SocketLoop loop_;
  HelpCalls help_calls_;
  std::vector<std::unique_ptr<Connection>> connections_;  // by rank; it grows as they are met
  std::vector<Connection*> open_;
  std::vector<Connection*> unwatched_;  // open, and not awaiting readability
  List<Connection, WithUnsentBytes> unsent_;
  List<Connection, WithMoreToCome> more_to_come_;
  std::unique_ptr<Scratch> scratch_ = std::make_unique_for_overwrite<Scratch>();
  std::uint64_t polls_ = 0;
  Clock::time_point next_silence_check_;
  bool said_goodbye_ = false;
  bool presumes_departures_ = false;
  bool has_seen_death_ = false;
  std::optional<Connector> connector_;
};

}  // namespace minimpi::tcp
