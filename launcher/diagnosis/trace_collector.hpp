#pragma once

#include <deque>
#include <functional>

#include "launcher/placement/plan.hpp"
#include "runtime/bootstrap/control.hpp"
#include "runtime/net/event_loop.hpp"
#include "runtime/observe/trace_buffer.hpp"

namespace minimpi::launcher {

// How many events each rank may keep.
std::uint64_t trace_capacity(const Settings& settings, Rank size);

// Gathers the ranks' recordings and the hosts' clocks, and has `minimpi render` write the trace.
class TraceCollector {
 public:
  using Send = std::function<void(std::size_t host, const control::Message&)>;

  // Throws at once if the trace could not be written to `path`, which is empty for a profile alone.
  TraceCollector(EventLoop& loop, std::string path, bool profile, const JobPlan& plan, Send send);

  // For a job on this pretend network, whose ranks record virtual time.
  void use_virtual_time(std::string_view network);
  void on_launched(std::size_t host);
  // Returns whether the message was for the collector.
  bool on_message(std::size_t host, const control::Message& message);
  void on_death(Rank rank) { job_.outlived.push_back(rank); }
  // `ending` is empty for a job that succeeded. Returns whether the trace was written.
  bool write(std::string ending);
  // The text of the profile, after write().
  const std::string& profile() const { return profile_; }

 private:
  // Compares a remote host's clock with minirun's, as NTP does: it asks for the time several times
  // in a row, and trusts the quickest round trip. It repeats that, to follow the clock's drift.
  struct ClockSync {
    explicit ClockSync(EventLoop& loop) : timer(loop) {}

    int trips = 0;
    std::int64_t quickest = 0;
    trace::JobRecording::ClockReading best;
    Timer timer;
  };

  void ask_time(std::size_t host);
  void on_time(std::size_t host, std::int64_t asked, std::int64_t theirs);

  std::string path_;
  bool wants_profile_;
  bool has_virtual_time_ = false;
  std::string profile_;
  const JobPlan& plan_;
  Send send_;
  std::deque<ClockSync> clock_syncs_;
  trace::JobRecording job_;
};

}  // namespace minimpi::launcher
