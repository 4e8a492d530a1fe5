#pragma once

#include "runtime/bootstrap/peer_table.hpp"
#include "runtime/observe/recorder.hpp"
#include "runtime/observe/wait_reporter.hpp"
#include "runtime/progress/progress_lock.hpp"
#include "runtime/protocol/self_link.hpp"
#include "runtime/transport/tcp/transport.hpp"

namespace minimpi {

// The real engine: the protocol over both transports, and the loop that drives them.
class ProgressEngine final : public Engine {
 public:
  ProgressEngine(Bootstrap& bootstrap, const Settings& settings, const Log& log);
  ProgressEngine(const ProgressEngine&) = delete;
  ProgressEngine& operator=(const ProgressEngine&) = delete;
  ~ProgressEngine() = default;

  bool try_send(Rank peer, const Envelope& envelope, const Payload& payload,
                SendMode mode) override;
  void send(Operation& operation) override;
  void recv(Operation& operation) override;
  Arrival* probe(const Envelope& pattern) override { return protocol_.probe(pattern); }
  void claim(Arrival& arrival) override { protocol_.claim(static_cast<Message&>(arrival)); }
  void recv_claimed(Operation& operation, Arrival& arrival) override;
  void cancel(Operation& operation) override;
  void withdraw(Operation& operation) override { protocol_.withdraw(operation); }

  int host_of(Rank peer) const override { return peers_.host_of[peer]; }
  Fault fate_of(Rank peer) const override { return protocol_.fate_of(peer); }
  bool went_silent(Rank peer) const override { return protocol_.went_silent(peer); }
  void serve(ContextId context, Server* server) override { protocol_.set_server(context, server); }
  void watch(Watcher& watcher) override { watchers_.push_back(watcher); }

  bool progress() override;
  bool await_progress(Clock::time_point deadline, const Operation* awaited = nullptr) override;
  bool look_for_gone_peers();

  void shut_down(Clock::duration patience);
  ProgressLock& lock() { return lock_; }
  diagnosis::WaitReporter& wait_reporter() { return wait_reporter_; }

 private:
  Link& open_link(Rank peer);
  Link& transport_link(Rank peer);
  bool is_remote(Rank peer) const { return host_of(peer) != host_of(rank_); }

  bool crowded() const { return job_.crowded; }
  bool await_briefly();
  void monitor(Rank peer);
  bool poll();
  bool poll_transports();
  bool poll_watchers();
  bool awaits_only_flags();
  bool spin();
  void yield();
  bool yield_for_progress(Clock::time_point deadline, unsigned notifications);
  void sleep_for_progress(Clock::time_point deadline, unsigned notifications,
                          const Operation* awaited);
  bool fetch_stalled();

  Rank rank_;
  ServiceThread service_;
  PeerTable peers_;
  Doorbell private_doorbell_;  // for a rank with no shared memory
  Doorbell& doorbell_;
  ProgressLock lock_;
  Protocol protocol_;
  SelfLink self_link_;
  std::unique_ptr<tcp::Transport> tcp_;
  List<Watcher> watchers_;
  diagnosis::WaitReporter wait_reporter_;
  std::unique_ptr<trace::Recorder> recorder_owner_;

  int spins_before_yielding_;
  Clock::duration time_before_sleeping_;
  unsigned idle_polls_ = 0;
  unsigned flag_waits_ = 0;
  Clock::time_point next_look_{};
};

}  // namespace minimpi
