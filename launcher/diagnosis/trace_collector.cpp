#include "launcher/diagnosis/trace_collector.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "launcher/agent/trace_buffers.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::launcher {
namespace {

std::int64_t time_of_last_event(const trace::JobRecording& job) {
  std::uint64_t latest = 0;
  for (const trace::Recording& recording : job.recordings) {
    trace::Event last;
    if (recording.events.size() < sizeof last) continue;
    std::memcpy(&last, &recording.events[recording.events.size() - sizeof last], sizeof last);
    latest = std::max(latest, last.time);
  }
  return static_cast<std::int64_t>(latest);
}

}  // namespace

std::uint64_t trace_capacity(const Settings& settings, Rank size) {
  // The upper limit keeps a recording within one control message.
  return std::clamp<std::uint64_t>(settings.integer("trace.events") / size, kLeastTraceEvents,
                                   1 << 20);
}

TraceCollector::TraceCollector(EventLoop& loop, std::string path, bool profile, const JobPlan& plan,
                               Send send)
    : path_(std::move(path)), wants_profile_(profile), plan_(plan), send_(std::move(send)) {
  if (!path_.empty()) os::check_replaceable(path_);
  job_.host_of = plan.host_of;
  for (const HostPlan& host : plan.hosts) {
    job_.hosts.push_back({host.name, {}, {}});
    clock_syncs_.emplace_back(loop);
  }
  for (const std::string& word : plan.hosts.front().programs.front().arguments) {
    job_.command += (job_.command.empty() ? "" : " ") + word;
  }
}

void TraceCollector::use_virtual_time(std::string_view network) {
  has_virtual_time_ = true;
  job_.command += fmt::format(" (in virtual time, on {})", network);
}

void TraceCollector::on_launched(std::size_t host) {
  if (!plan_.hosts[host].local && !has_virtual_time_) ask_time(host);
}

void TraceCollector::ask_time(std::size_t host) {
  send_(host, {control::Kind::clock, 0, control::pack(trace::now())});
}

bool TraceCollector::on_message(std::size_t host, const control::Message& message) {
  if (message.kind == control::Kind::clock) {
    const auto [asked, theirs] = control::unpack<std::int64_t, std::int64_t>(message.body);
    on_time(host, asked, theirs);
  } else if (message.kind == control::Kind::recording) {
    job_.recordings.push_back(control::unpack<trace::Recording>(message.body));
  } else {
    return false;
  }
  return true;
}

void TraceCollector::on_time(std::size_t host, std::int64_t asked, std::int64_t theirs) {
  constexpr int kTripsInSeries = 16;
  ClockSync& sync = clock_syncs_[host];
  const std::int64_t trip = trace::now() - asked;
  if (sync.trips % kTripsInSeries == 0 || trip < sync.quickest) {
    sync.quickest = trip;
    sync.best = {asked + trip / 2, theirs};
  }
  ++sync.trips;
  trace::JobRecording::Host& clock = job_.hosts[host];
  if (sync.trips <= kTripsInSeries) clock.early = clock.late = sync.best;
  if (sync.trips % kTripsInSeries != 0) return ask_time(host);
  clock.late = sync.best;
  sync.timer.start(Milliseconds(5000), [this, host] { ask_time(host); });
}

bool TraceCollector::write(std::string ending) {
  job_.ending = std::move(ending);
  job_.end_time = has_virtual_time_ ? time_of_last_event(job_) : trace::now();
  const std::string self = os::executable_path();
  os::Ends pipe = os::make_pipe();
  os::Command render{{self.substr(0, self.rfind('/')) + "/minimpi", "render"},
                     os::Environment::inherited()};
  if (wants_profile_) render.arguments.emplace_back("--profile");
  if (!path_.empty()) render.arguments.insert(render.arguments.end(), {"--", path_});
  os::Ends output = os::make_pipe();
  render.stdio[0] = pipe.near.get();
  render.stdio[1] = output.far.get();
  render.group = ::getpgrp();
  const pid_t child = os::spawn(render).pid;
  if (child == 0) return false;
  pipe.near.reset();
  os::write_all(pipe.far.get(), control::pack(job_));
  pipe.far.reset();
  output.far.reset();
  profile_ = os::read_to_end(output.near.get());
  int status = 0;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace minimpi::launcher
