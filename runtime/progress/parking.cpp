// Many threads that each wait for a message of their own. The doorbell would wake them all for
// every message, so those that keep waking for nothing step back. The first to do so goes on
// polling, and is the leader. The others park on a word each, until it sees their message.
// While other threads make call after call, they poll too, and the leader naps to leave them alone.
#include <utility>

#include "runtime/os/futex.hpp"
#include "runtime/progress/progress_engine.hpp"

namespace minimpi {

constexpr std::chrono::microseconds kNap{200};

// A thread in await_message().
struct ProgressEngine::Receiver : Hook<Receiver> {
  Receiver(ProgressEngine& owner, const Operation& receive)
      : engine(owner), awaited(receive), failures(owner.job_.failures()) {}
  ~Receiver() {
    if (linked()) unlink();
    if (engine.leader_ == this) engine.leader_ = nullptr;
    if (engine.leader_ == nullptr && !engine.parked_.empty()) engine.parked_.first()->unpark();
  }

  bool has_news() const {
    if (engine.job_.failures() != failures) return true;
    if (!awaited.probes) return awaited.stage != Operation::Stage::posted;
    return engine.probe(awaited.envelope) != nullptr || engine.fate_of(awaited.peer) != Fault::none;
  }

  void park() {
    // The leader may be held up in a callback of the program's.
    constexpr std::chrono::milliseconds kLongestPark{250};
    parked = 1;
    engine.parked_.push_back(*this);
    sleeper.emplace(engine.wait_reporter_, &awaited, /*has_deadline=*/false, std::nullopt);
    while (parked != 0 && !has_news()) {
      {
        const ProgressLock::Pause pause(engine.lock_);
        os::futex_wait(parked, 1, kLongestPark);
      }
      if (parked != 0) engine.await_any_progress(kBriefly, nullptr);
    }
  }

  // Whether the other threads have been making call after call since it last asked.
  bool others_are_busy(Clock::time_point now) {
    constexpr std::chrono::microseconds kLongestGap{25};
    const unsigned calls = engine.lock_.holds() - std::exchange(holds_seen, engine.lock_.holds());
    return calls * kLongestGap > now - std::exchange(last_look, now);
  }

  void nap() {
    parked = 1;
    const ProgressLock::Pause pause(engine.lock_);
    os::futex_wait(parked, 1, kNap);
  }

  void wake() {
    if (parked.exchange(0) != 0) os::futex_wake_all(parked);
  }

  void unpark() {
    unlink();
    sleeper.reset();
    wake();
  }

  ProgressEngine& engine;
  const Operation& awaited;
  unsigned failures;
  unsigned holds_seen = 0;
  Clock::time_point last_look;
  std::atomic<std::uint32_t> parked = 0;
  std::optional<diagnosis::WaitReporter::Sleeper> sleeper;
};

void ProgressEngine::await_message(const Operation& awaited) {
  constexpr int kMostWakesForOthers = 8;
  Receiver self(*this, awaited);
  for (int wakes = 0; wakes < kMostWakesForOthers && !self.has_news(); ++wakes) {
    await_any_progress(kNever, &awaited);
  }
  if (self.has_news()) return;
  last_step_back_ = Clock::now();
  if (leader_ != nullptr) leader_->wake();
  while (!self.has_news()) {
    if (leader_ == nullptr) leader_ = &self;
    if (leader_ != &self) {
      self.park();
      continue;
    }
    for_each_member(parked_, [](Receiver& each) {
      if (each.has_news()) each.unpark();
    });
    // A nap can delay any of these receives, so all must have waited far longer already.
    const Clock::time_point now = Clock::now();
    if (self.others_are_busy(now) && now - last_step_back_ > 10 * kNap) {
      self.nap();
    } else {
      await_any_progress(kNever, &awaited);
    }
  }
}

}  // namespace minimpi
