#pragma once

#include "runtime/bootstrap/peer_table.hpp"
#include "runtime/connect/connected_jobs.hpp"
#include "runtime/observe/recorder.hpp"
#include "runtime/observe/wait_reporter.hpp"
#include "runtime/progress/helper_thread.hpp"
#include "runtime/progress/polling_budget.hpp"
#include "runtime/protocol/self_link.hpp"
#include "runtime/transport/transport.hpp"

namespace minimpi {

// The real engine: the protocol over the transports, and the loop that drives them.
// progress_engine.cpp starts operations and stops the engine; waiting.cpp is the loop, and
// parking.cpp keeps threads that wait for a message out of it.
class ProgressEngine final : public Engine, private HelperThread::Progress {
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
  void withdraw(Operation& operation) override;
  void serve(ContextId context, Server* server) override;

  int host_of(Rank peer) const override {
    return peer < job_.size ? peers_.host_of[peer] : connected_.host_of(peer);
  }
  ProcessId process_id(Rank peer) const override { return connected_.process(peer).id; }
  Members make_members(std::vector<Rank> peers) override {
    return connected_.make_members(std::move(peers));
  }
  Fault fate_of(Rank peer) const override {
    return protocol_.is_gone(peer) ? protocol_.fate_of(peer) : Fault::none;
  }
  void monitor(Rank peer) override { protocol_.peer(peer); }
  bool monitor_other_threads() override;
  bool went_silent(Rank peer) const override { return protocol_.went_silent(peer); }
  void revoke(ContextId context) override;
  bool is_revoked(ContextId context) const override { return protocol_.is_revoked(context); }

  void watch(Watcher& watcher) override;
  bool progress() override;
  bool await_progress(Clock::time_point deadline, const Operation* awaited = nullptr) override;
  // Returns whether any has gone since the last look. It looks every 20 ms at most.
  bool look_for_gone_peers(const Operation* awaited = nullptr);

  void shut_down(Clock::duration patience);
  void allow_exit(bool allowed);
  void stop_threads();
  Counters counters() const;
  void time_waits() { times_waits_ = true; }
  ProgressLock& lock() { return lock_; }
  ServiceThread& service() { return service_; }
  ConnectedJobs& connected_jobs() { return connected_; }
  diagnosis::WaitReporter& wait_reporter() { return wait_reporter_; }

 private:
  Link& open_link(Rank peer);
  std::optional<std::vector<diagnosis::Traffic>> count_traffic();
  void note_change() {
    idle_polls_ = 0;
    lock_.note_work();
    lock_.notify_waiters();
  }
  Work unfinished_work();

  // pretending.cpp
  void pretend_if_asked(const Settings& settings, Rank size, const Log& log);
  void pass_turn();
  bool end_pretended_poll();

  bool help() override;
  Work prepare_to_rest() override;
  void pass_call_on() override;

  struct Receiver;
  void await_message(const Operation& awaited);

  bool poll();
  bool poll_watchers();
  bool await_any_progress(Clock::time_point deadline, const Operation* awaited);
  bool await_untimed(Clock::time_point deadline, const Operation* awaited);
  bool await_briefly();
  bool awaits_only_watchers();
  bool spin();
  void yield();
  bool yield_for_progress(Clock::time_point deadline, unsigned notifications);
  void sleep_for_progress(Clock::time_point deadline, unsigned notifications,
                          const Operation* awaited);
  void prepare_to_sleep();
  bool unblock_stall(Clock::duration length, bool going_to_sleep);
  std::span<const Stall::Awaited> awaited_peers(std::size_t most);

  Rank rank_;
  LauncherLink& launcher_;
  ServiceThread service_;
  PeerTable peers_;
  Presence private_presence_;  // for a rank with no shared memory
  Presence& presence_;
  ProgressLock lock_;
  std::unique_ptr<Transport> tcp_;
  std::unique_ptr<Transport> pretend_;
  std::vector<Transport*> transports_;  // a peer belongs to the first that reaches it
  Protocol protocol_;
  ConnectedJobs connected_;
  SelfLink self_link_;
  List<Watcher> watchers_;
  diagnosis::WaitReporter wait_reporter_;
  std::unique_ptr<trace::Recorder> recorder_;

  int spins_before_yielding_;
  PollingBudget polling_budget_;
  unsigned idle_polls_ = 0;  // in a row, by progress()
  unsigned watcher_waits_ = 0;
  bool times_waits_ = false;
  Clock::time_point idle_since_;
  Clock::time_point next_look_;
  bool monitors_threads_ = false;
  std::vector<Stall::Awaited> awaited_;
  Receiver* leader_ = nullptr;
  Clock::time_point last_step_back_;  // of a Receiver
  List<Receiver> parked_;

  bool helps_peers_;
  HelperThread helper_;  // last, so that it stops first
};

}  // namespace minimpi
