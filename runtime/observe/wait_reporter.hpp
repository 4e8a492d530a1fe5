#pragma once

#include <atomic>
#include <functional>

#include "runtime/bootstrap/report_channel.hpp"
#include "runtime/engine.hpp"
#include "runtime/observe/vocabulary.hpp"
#include "runtime/os/call_site.hpp"
#include "runtime/progress/progress_lock.hpp"
#include "runtime/protocol/protocol.hpp"

namespace minimpi::diagnosis {

// A rank's side of deadlock detection: it answers minirun's questions about what the rank waits
// for. Only threads that have nothing else to do call it.
class WaitReporter {
 public:
  // The counts of each connection, or nothing while one is being made.
  using TrafficCounter = std::function<std::optional<std::vector<Traffic>>()>;

  WaitReporter(ReportChannel* channel, const Protocol& protocol, const ProgressLock& lock,
               TrafficCounter count_traffic, std::function<Ties()> ties)
      : channel_(channel),
        protocol_(protocol),
        lock_(lock),
        count_traffic_(std::move(count_traffic)),
        ties_(std::move(ties)) {}

  // A thread that sleeps in a call, for as long as it does.
  class Sleeper : public Hook<Sleeper> {
   public:
    // `awaited` may be null. One with a deadline is not blocked, since it will wake by itself.
    // It wakes once the lock has more `notifications`; without them, only when it is unparked.
    Sleeper(WaitReporter& wait_reporter, const Operation* awaited, bool has_deadline,
            std::optional<unsigned> notifications);
    ~Sleeper();

   private:
    friend WaitReporter;
    WaitReporter& wait_reporter_;
    const Operation* awaited_;
    bool has_deadline_;
    std::optional<unsigned> notifications_;
    Clock::time_point since_ = Clock::now();
    os::CallSite site_;
  };

  // Fetch the question, then poll, and answer only if that moved nothing.
  Question question() const { return channel_ != nullptr ? channel_->question() : Question{}; }
  void answer(const Question& question, bool polling);

  // For the handler of SIGINT. Returns true if a sleeping thread will tell minirun what it waits
  // for, and then raise the signal again.
  bool defer_interrupt();

  // Each message that no receive has taken, in words.
  std::vector<std::string> unreceived(std::size_t most) const;

  Vocabulary vocabulary;

 private:
  enum class Interrupt { none, deferred, raised };

  bool is_blocked() const;
  std::vector<Rank> needs() const;
  void raise_deferred_interrupt();
  std::vector<std::string> explain(bool polling) const;

  ReportChannel* channel_;  // null if nobody asks
  const Protocol& protocol_;
  const ProgressLock& lock_;
  TrafficCounter count_traffic_;
  std::function<Ties()> ties_;
  List<Sleeper> sleepers_;
  std::uint64_t epoch_ = 0;
  std::uint32_t answered_ = 0;
  std::uint64_t answered_epoch_ = 0;
  std::atomic<bool> has_sleepers_ = false;
  std::atomic<Interrupt> interrupt_ = Interrupt::none;
};

}  // namespace minimpi::diagnosis
