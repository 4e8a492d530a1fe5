#pragma once

#include <map>
#include <memory>

#include "runtime/observe/log.hpp"
#include "runtime/pretend/network.hpp"
#include "runtime/pretend/rank_clock.hpp"
#include "runtime/transport/transport.hpp"

namespace minimpi::pretend {

// Carries all of a job's frames over the pretend network, and keeps this rank's virtual time. The
// protocol and the algorithms above it are the real ones.
class Transport final : public minimpi::Transport {
 public:
  // The engine's ranks must all share its memory.
  Transport(Setup setup, Engine& engine, Rank rank, Rank size, const Log& log);
  ~Transport() override;

  const Setup& setup() const { return setup_; }
  RankClock& clock() { return clock_; }
  // Where a virtual time lies on the real monotonic clock's scale, which it starts from.
  std::int64_t nanoseconds_at(double time) const {
    return network_.epoch() + static_cast<std::int64_t>(time);
  }

  // The interface calls these around each of the program's calls. Entering waits until the network
  // has come as far as this rank has by computing.
  void enter_call();
  void leave_call();
  // The engine calls these when it has nothing to do: in a wait, and in a test. The second returns
  // whether anything may have moved.
  void pass_turn();
  bool polled_in_vain();
  // Before the library waits for another rank by other means than messages.
  void step_aside() { network_.step_aside(); }

  bool reaches(Rank peer) const override { return peer < size_; }
  Link& link(Rank peer) override;
  bool poll(Protocol& protocol) override;
  void prepare_to_sleep(Protocol& /*protocol*/) override { pass_turn(); }
  bool look_for_gone_peers(Protocol& protocol, std::span<const Stall::Awaited> awaited) override;
  bool shut_down(Protocol& protocol) override;
  void allow_exit(Protocol& /*protocol*/, bool allowed) override { network_.allow_exit(allowed); }
  bool count_traffic(std::vector<diagnosis::Traffic>& /*counts*/) override {
    return network_.is_idle() && !has_turn_coming();
  }

 private:
  class TimedLink;

  void catch_up();
  bool has_turn_coming() const { return clock_.lags() || retry_at_ != kEndOfTime; }
  bool deliver_in_order(Protocol& protocol);
  void deliver(Protocol& protocol, const Network::Chunk& first);
  void watch_holder();

  const Setup setup_;
  Engine& engine_;
  Rank rank_;
  Rank size_;
  const Log& log_;
  Network network_;
  RankClock clock_;
  std::vector<std::unique_ptr<TimedLink>> links_;

  int open_calls_ = 0;
  int idle_polls_ = 0;            // in this call
  bool awaits_turn_ = false;      // it has passed one, and not had the next
  double retry_at_ = kEndOfTime;  // when a write that did not finish can go on

  // A short frame can overtake a long one. It waits here, by sender and sequence.
  std::map<std::pair<Rank, std::uint64_t>, const Network::Chunk*> undelivered_;
  std::vector<std::uint64_t> delivered_;  // by sender

  Rank departures_seen_ = 0;
  std::uint64_t watched_turn_ = 0;
  Clock::duration watched_for_{};
  Clock::time_point last_look_ = Clock::now();
};

}  // namespace minimpi::pretend
