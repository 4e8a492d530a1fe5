#pragma once

#include "runtime/engine.hpp"
#include "runtime/observe/recorder.hpp"
#include "runtime/os/cpu.hpp"

namespace minimpi::rma {

// Looks at a condition for a few microseconds, which is quicker than going through the engine when
// a peer with a CPU of its own is about to make it true.
template <class Condition>
bool spin_until(const Engine& engine, Condition holds) {
  constexpr int kSpins = 64;
  if (holds()) return true;
  for (int spin = 0; spin < kSpins && !engine.job().crowded; ++spin) {
    os::cpu_relax();
    if (holds()) return true;
  }
  return false;
}

// Makes progress until a condition holds that no message need announce, such as one on a counter in
// shared memory. `awaited` gives the rank of the job that must act next, as for a Watcher.
template <class Condition, class Peer>
void watch_until(Engine& engine, Condition holds, Peer awaited) {
  class ConditionWatcher final : public Watcher {
   public:
    ConditionWatcher(Condition& condition, Peer& peer) : holds_(condition), awaited_(peer) {}
    ~ConditionWatcher() {
      if (linked()) unlink();
    }

    bool poll() override {
      if (holds_()) unlink();
      return !linked();
    }
    Rank awaited_peer() const override { return awaited_(); }

   private:
    Condition& holds_;
    Peer& awaited_;
  };

  if (holds()) return;
  ConditionWatcher watcher(holds, awaited);
  trace::Recorder* recorder = engine.job().recorder;
  const Rank first = recorder != nullptr ? awaited() : kAnySource;
  engine.watch(watcher);
  engine.wait_until([&] { return !watcher.linked(); });
  if (first >= 0) recorder->note({.type = trace::Event::Type::awaited, .number = 1, .peer = first});
}

}  // namespace minimpi::rma
