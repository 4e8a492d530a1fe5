// The progress loop. A rank that waits does ever less, for as long as nothing moves:
//
//   spin     for some microseconds, since most answers come that soon
//   yield    while its PollingBudget allows, calling the helpers of peers that are computing
//   sleep    until its doorbell rings, waking now and then to look for peers that have gone
#include <algorithm>
#include <thread>
#include <utility>

#include "runtime/os/background_thread.hpp"
#include "runtime/os/cpu.hpp"
#include "runtime/os/interruption.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/progress/progress_engine.hpp"

namespace minimpi {
namespace {

// How soon a waiting rank notices that a peer has gone.
constexpr std::chrono::milliseconds kLookInterval{40};
// Short, because a ringer may miss an announcement that it races with: see Doorbell.
constexpr std::chrono::microseconds kFirstNap{200};
// How many operations of each kind a long wait looks into. The others' turn comes as these end.
constexpr std::size_t kMostAwaited = 1024;

bool is_unmatched(const Operation& receive) {
  return receive.stage == Operation::Stage::posted &&
         (receive.probes || receive.Hook<Operation>::linked());
}

}  // namespace

inline bool ProgressEngine::poll() {
  bool moved = false;
  for (Transport* transport : transports_) moved |= transport->poll(protocol_);
  moved |= protocol_.serve_requests();
  moved |= protocol_.flush();
  moved |= protocol_.notify_handlers();
  if (!watchers_.empty()) moved |= poll_watchers();
  if (moved) note_change();
  return moved;
}

inline bool ProgressEngine::poll_watchers() {
  for (Watcher* each = watchers_.first(); each != nullptr; each = watchers_.after(*each)) {
    if (each->poll()) return true;
  }
  return false;
}

// A program that polls never sleeps, so what waiters do now and then is done here too.
bool ProgressEngine::progress() {
  constexpr unsigned kPollsBetweenLooks = 32;
  helper_.on_rank_returning();
  lock_.note_work();
  if (poll()) return true;
  if (pretend_) return end_pretended_poll();
  if (spins_before_yielding_ == 0) {
    // On a busy machine, the yields until the next look can outlast the launcher's patience.
    wait_reporter_.answer(wait_reporter_.question(), /*polling=*/true);
    std::this_thread::yield();
  }
  if (++idle_polls_ % kPollsBetweenLooks != 0) return false;
  const Clock::time_point now = Clock::now();
  if (idle_polls_ == kPollsBetweenLooks) idle_since_ = now;
  wait_reporter_.answer(wait_reporter_.question(), /*polling=*/true);
  constexpr std::chrono::microseconds kShortestStall{10};
  return (now - idle_since_ > kShortestStall && unblock_stall(now - idle_since_, false)) ||
         look_for_gone_peers();
}

bool ProgressEngine::await_progress(Clock::time_point deadline, const Operation* awaited) {
  // One that awaits any source must also see the peers of other jobs leave, and so cannot park.
  if (lock_.enabled() && deadline == kNever && awaited != nullptr && is_unmatched(*awaited) &&
      (awaited->peer != kAnySource || connected_.empty())) {
    await_message(*awaited);
    return true;
  }
  return await_any_progress(deadline, awaited);
}

bool ProgressEngine::await_any_progress(Clock::time_point deadline, const Operation* awaited) {
  const bool timed = times_waits_;
  const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
  const bool in_time = await_untimed(deadline, awaited);
  if (timed) {
    protocol_.counters.nanoseconds_waiting +=
        std::chrono::nanoseconds(Clock::now() - start).count();
  }
  return in_time;
}

inline bool ProgressEngine::await_untimed(Clock::time_point deadline, const Operation* awaited) {
  helper_.on_rank_returning();
  if (await_briefly()) {
    polling_budget_.note_wait({});
    return true;
  }
  lock_.note_work();
  if (deadline == kBriefly) return false;
  const unsigned notifications = lock_.notifications();
  const Clock::time_point start = Clock::now();
  if (!yield_for_progress(deadline, notifications)) {
    sleep_for_progress(deadline, notifications, awaited);
  }
  lock_.note_work();
  const Clock::time_point end = Clock::now();
  polling_budget_.note_wait(end - start);
  return end < deadline;
}

inline bool ProgressEngine::spin() {
  // A pause takes as long as a short message, so the first few turns do without.
  constexpr int kEagerSpins = 64;
  for (int spins = 0; !poll(); ++spins) {
    if (spins >= spins_before_yielding_ || lock_.contended()) return false;
    if (spins >= kEagerSpins) os::cpu_relax();
  }
  // Steady progress on other things must not keep out the thread that this one is waiting for.
  if (lock_.contended()) [[unlikely]] {
    yield();
  }
  return true;
}

inline bool ProgressEngine::await_briefly() {
  const bool watchers_only = job_.crowded && awaits_only_watchers();
  if (!watchers_only && spin()) return true;
  if (pretend_) {
    pass_turn();
    return poll();
  }
  if (peers_.shm) peers_.shm->note_wait();
  if (!connected_.empty()) connected_.note_wait();
  // With more ranks than CPUs, most waits end here.
  const unsigned notifications = lock_.notifications();
  for (int turn = 0; turn < 3; ++turn) {
    yield();
    if ((watchers_only && poll_watchers()) || poll() || lock_.notifications() != notifications) {
      return true;
    }
  }
  return false;
}

// After a context switch, each queue that is polled costs a miss in the page tables. Watchers need
// none of them, so while there is nothing else to wait for, most waits ask them first.
bool ProgressEngine::awaits_only_watchers() {
  constexpr unsigned kWaitsBetweenFullPolls = 16;
  return !watchers_.empty() && !tcp_ && !lock_.enabled() && !protocol_.has_work() &&
         ++watcher_waits_ % kWaitsBetweenFullPolls != 0;
}

void ProgressEngine::yield() {
  {
    const ProgressLock::Pause pause(lock_);
    std::this_thread::yield();
  }
  lock_.note_work();  // another thread may have left the library meanwhile
}

// Returns false if nothing has happened, and it is time to sleep.
bool ProgressEngine::yield_for_progress(Clock::time_point deadline, unsigned notifications) {
  constexpr std::chrono::microseconds kUnblockInterval{15};
  const Clock::time_point start = Clock::now();
  Clock::time_point next_attempt = start;
  const Clock::duration allowance = polling_budget_.allowance();
  for (Clock::time_point now = start; now - start < allowance; now = Clock::now()) {
    if (now >= next_attempt) {
      if (unblock_stall(now - start, /*going_to_sleep=*/false)) return true;
      next_attempt = now + kUnblockInterval;
    }
    if (now >= deadline) return true;
    yield();
    if (poll() || lock_.notifications() != notifications) return true;
  }
  return false;
}

void ProgressEngine::sleep_for_progress(Clock::time_point deadline, unsigned notifications,
                                        const Operation* awaited) {
  bool wakes_by_itself = deadline != kNever;
  for (Watcher* each = watchers_.first(); each != nullptr; each = watchers_.after(*each)) {
    wakes_by_itself |= each->is_working();
  }
  const diagnosis::WaitReporter::Sleeper sleeper(wait_reporter_, awaited, wakes_by_itself,
                                                 notifications);
  const Clock::time_point start = Clock::now();
  std::uint32_t last_announcement = 0;
  for (Clock::time_point now = start; now < deadline; now = Clock::now()) {
    const diagnosis::Question question = wait_reporter_.question();
    if (unblock_stall(now - start, /*going_to_sleep=*/true) || look_for_gone_peers(awaited)) return;
    const std::uint32_t announcement = presence_.doorbell.announce();
    prepare_to_sleep();
    if (poll()) return;
    wait_reporter_.answer(question, /*polling=*/false);
    const bool renewed = std::exchange(last_announcement, announcement) == announcement;
    {
      const ProgressLock::Pause pause(lock_);
      const Clock::duration nap = renewed ? Clock::duration(kLookInterval) : kFirstNap;
      presence_.doorbell.sleep(announcement, std::min(nap, deadline - now));
      if (os::Interruption::poll()) return;
    }
    if (poll() || lock_.notifications() != notifications) return;
  }
}

void ProgressEngine::prepare_to_sleep() {
  for (Transport* transport : transports_) transport->prepare_to_sleep(protocol_);
  for (Watcher* each = watchers_.first(); each != nullptr; each = watchers_.after(*each)) {
    each->prepare_to_sleep();
  }
}

// Up to `most` of each kind. A rank may be listed more than once.
std::span<const Stall::Awaited> ProgressEngine::awaited_peers(std::size_t most) {
  awaited_.clear();
  const auto add = [&](auto* first, auto after, auto describe) {
    std::size_t count = 0;
    for (auto* each = first; each != nullptr && count++ < most; each = after(*each)) {
      const Stall::Awaited awaited = describe(*each);
      if (awaited.peer >= 0 && awaited.peer != rank_) awaited_.push_back(awaited);
    }
  };
  const auto add_list = [&](const auto& list, auto describe) {
    add(
        list.first(), [&](const auto& each) { return list.after(each); }, describe);
  };
  const auto as_peer = [](const Peer& peer) { return Stall::Awaited{peer.rank, false}; };
  add(
      protocol_.first_in_transfer(),
      [&](const Peer& peer) { return protocol_.next_in_transfer(&peer); }, as_peer);
  add_list(protocol_.backlog(), as_peer);
  // A nonblocking collective always has a watcher, and its receives have handlers.
  add_list(protocol_.posted(), [&](const Operation& receive) {
    return Stall::Awaited{receive.peer, receive.handler != nullptr && !watchers_.empty()};
  });
  add_list(watchers_, [](const Watcher& each) {
    return Stall::Awaited{each.awaited_peer(), true};
  });
  return awaited_;
}

bool ProgressEngine::unblock_stall(Clock::duration length, bool going_to_sleep) {
  constexpr std::size_t kMostWhileAwake = 64;
  const Stall stall{awaited_peers(going_to_sleep ? kMostAwaited : kMostWhileAwake), length,
                    job_.crowded, going_to_sleep};
  for (Transport* transport : transports_) {
    if (!transport->unblock(protocol_, stall)) continue;
    protocol_.flush();
    note_change();
    return true;
  }
  return false;
}

// One of our own threads passes for the program's while it starts or ends.
bool ProgressEngine::monitor_other_threads() {
  if (!lock_.enabled()) return false;
  const std::size_t ours = os::BackgroundThread::count() + lock_.progress_threads();
  const bool has_others = os::thread_count() != ours + 1;
  monitors_threads_ = has_others;
  return has_others;
}

bool ProgressEngine::look_for_gone_peers(const Operation* awaited) {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kLookInterval / 2;
  bool found = connected_.close_unused();
  found |= monitors_threads_ && !monitor_other_threads();
  connected_.keep_watching();
  awaited_peers(kMostAwaited);
  if (awaited != nullptr && awaited->peer >= 0) awaited_.push_back({awaited->peer, false});
  // The transport confirms each of these, once it has delivered all that the peer had sent.
  for (const Rank peer : launcher_.take_deaths()) awaited_.push_back({peer, false});
  for (Transport* transport : transports_)
    found |= transport->look_for_gone_peers(protocol_, awaited_);
  if (found) note_change();
  return found;
}

bool ProgressEngine::help() {
  helping_ = true;
  try {
    const bool moved = poll();
    helping_ = false;
    return moved;
  } catch (...) {
    helping_ = false;
    throw;
  }
}

Work ProgressEngine::prepare_to_rest() {
  prepare_to_sleep();
  return unfinished_work();
}

void ProgressEngine::pass_call_on() {
  next_look_ = {};
  if (look_for_gone_peers() || unblock_stall({}, /*going_to_sleep=*/true))
    presence_.doorbell.wake_helper();
}

}  // namespace minimpi
