#pragma once

#include "runtime/diagnosis/informant.hpp"
#include "runtime/placement.hpp"
#include "runtime/progress_lock.hpp"
#include "runtime/protocol/self_link.hpp"
#include "runtime/tcp/transport.hpp"
#include "runtime/trace/recorder.hpp"

namespace minimpi {

// The real engine: the protocol over both transports, and the loop that drives them.
class Core final : public Engine {
 public:
  Core(Bootstrap& bootstrap, const Settings& settings, const Log& log);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  ~Core() = default;

  bool try_send(Rank peer, const Envelope& envelope, const Payload& payload) override;
  void send(Operation& operation) override;
  void recv(Operation& operation) override;
  Arrival* probe(const Envelope& pattern) override { return protocol_.probe(pattern); }
  void claim(Arrival& arrival) override { protocol_.claim(static_cast<Message&>(arrival)); }
  void recv_claimed(Operation& operation, Arrival& arrival) override;
  void cancel(Operation& operation) override;
  void withdraw(Operation& operation) override { protocol_.withdraw(operation); }

  int host_of(Rank peer) const override { return placement_.host_of[peer]; }
  bool crowded() const override { return placement_.crowded; }
  int cpus() const override { return placement_.cpus; }
  SharedMemory* shared_memory() override { return placement_.shm.get(); }
  Fault fate_of(Rank peer) override;
  void watch(Watcher& watcher) override { watchers_.push_back(watcher); }

  bool progress() override;
  void await_progress(Clock::time_point deadline) override;
  bool await_briefly() override;
  bool look_for_gone_peers() override;

  void shut_down(Clock::duration patience);
  ProgressLock& lock() { return lock_; }
  diagnosis::Informant& informant() { return informant_; }

 private:
  Link& open_link(Rank peer);
  Link& transport_link(Rank peer);
  bool is_remote(Rank peer) const { return host_of(peer) != host_of(rank_); }

  bool poll();
  bool poll_transports();
  bool poll_watchers();
  bool awaits_only_flags();
  bool spin();
  void yield();
  bool yield_for_progress(Clock::time_point deadline, unsigned stirs);
  void sleep_for_progress(Clock::time_point deadline, unsigned stirs, const Operation* awaited);
  bool fetch_stalled();

  Rank rank_;
  ServiceThread service_;
  RankPlacement placement_;
  Doorbell private_doorbell_;  // for a rank with no shared memory
  Doorbell& doorbell_;
  ProgressLock lock_;
  Protocol protocol_;
  SelfLink self_link_;
  std::unique_ptr<tcp::Transport> tcp_;
  List<Watcher> watchers_;
  diagnosis::Informant informant_;
  std::unique_ptr<trace::Recorder> tape_recorder_;

  int spins_before_yielding_;
  Clock::duration time_before_sleeping_;
  unsigned idle_polls_ = 0;
  unsigned flag_waits_ = 0;
  Clock::time_point next_look_{};
};

}  // namespace minimpi
