// Many threads that each wait for a message of their own. The doorbell would wake them all for
// every message, so those that keep waking for nothing step back. The first to do so goes on
// polling, and is the leader. The others park on a word each, until it sees their message.
#include "runtime/os/futex.hpp"
#include "runtime/progress/progress_engine.hpp"

namespace minimpi {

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

  void unpark() {
    unlink();
    sleeper.reset();
    parked = 0;
    os::futex_wake_all(parked);
  }

  ProgressEngine& engine;
  const Operation& awaited;
  unsigned failures;
  std::atomic<std::uint32_t> parked = 0;
  std::optional<diagnosis::WaitReporter::Sleeper> sleeper;
};

void ProgressEngine::await_message(const Operation& awaited) {
  constexpr int kMostWakesForOthers = 8;
  Receiver self(*this, awaited);
  for (int wakes = 0; wakes < kMostWakesForOthers && !self.has_news(); ++wakes) {
    await_any_progress(kNever, &awaited);
  }
  while (!self.has_news()) {
    if (leader_ == nullptr) leader_ = &self;
    if (leader_ != &self) {
      self.park();
      continue;
    }
    for_each_member(parked_, [](Receiver& each) {
      if (each.has_news()) each.unpark();
    });
    await_any_progress(kNever, &awaited);
  }
}

}  // namespace minimpi
