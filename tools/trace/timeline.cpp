#include "tools/trace/timeline.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "collectives/collective.hpp"
#include "runtime/os/call_site.hpp"
#include "tools/trace/dependencies.hpp"
#include "tools/trace/summary.hpp"

namespace minimpi::trace {
namespace {

constexpr std::int64_t kNone = Timeline::kNone;

bool has_envelope(FrameKind kind) { return kind <= FrameKind::rts || kind == FrameKind::request; }

// A host's clock runs at a steady rate against minirun's.
std::int64_t to_job_time(const JobRecording::Host& host, std::uint64_t reading) {
  const std::int64_t elapsed = static_cast<std::int64_t>(reading) - host.early.theirs;
  const std::int64_t span = host.late.theirs - host.early.theirs;
  const double drift = span > 0 ? static_cast<double>(host.late.ours - host.early.ours - span) /
                                      static_cast<double>(span)
                                : 0;
  return host.early.ours + elapsed +
         static_cast<std::int64_t>(drift * static_cast<double>(elapsed));
}

class Assembler {
 public:
  explicit Assembler(const JobRecording& job) : job_(job), steps_(job.host_of.size()) {
    timeline_.title = job.command;
    timeline_.ending = job.ending;
    for (Rank rank = 0; rank < std::ssize(job.host_of); ++rank) {
      const std::string host =
          job.hosts.size() > 1 ? " on " + job.hosts.at(job.host_of[rank]).name : "";
      timeline_.lanes.push_back({fmt::format("rank {}{}", rank, host), rank});
    }
    for (const Rank rank : job.outlived) timeline_.lanes.at(rank).died = true;
    communicators_[0] = name_index("MPI_COMM_WORLD");
  }

  Timeline assemble() {
    std::map<Rank, const Recording*> by_rank;
    for (const Recording& recording : job_.recordings) by_rank[recording.rank] = &recording;
    name_places();
    for (const auto& [rank, recording] : by_rank) play(*recording);
    pair_frames();
    find_dependencies(timeline_, steps_);
    // Every job ends in a barrier, whose messages would only distract from the program's.
    std::erase_if(timeline_.arrows, [&](const Timeline::Arrow& arrow) {
      return arrow.collective != kNone && arrow.call != kNone &&
             timeline_.names[timeline_.calls[arrow.call].name] == "MPI_Finalize";
    });
    start_from_zero();
    std::ranges::stable_sort(timeline_.transfers, {}, &Timeline::Transfer::call);
    std::ranges::stable_sort(timeline_.arrows, {}, &Timeline::Arrow::sent);
    summarize(timeline_);
    return std::move(timeline_);
  }

 private:
  using Type = Event::Type;
  using Role = Timeline::Transfer::Role;

  struct Thread {
    std::int64_t lane = kNone;  // until it makes a call
    std::vector<std::int64_t> open_calls;
    std::vector<Step> blocking_collectives;  // that end with its call
  };

  // A collective, as the frames with one context and tag belong to it.
  struct Phase {
    std::int64_t collective = kNone;
    std::int64_t algorithm = kNone;  // of the whole collective
    std::int64_t name = kNone;
  };

  // What is known while one rank's events are read.
  struct Playback {
    const Recording* recording = nullptr;
    std::uint64_t run = 0;
    std::map<std::uint32_t, Thread> threads = {};
    std::uint32_t thread = 0;
    int lanes = 0;
    std::map<std::pair<ContextId, Tag>, Phase> phases = {};
    std::map<Rank, std::int64_t> eager_limits = {};
  };

  static const char* name_in(const Recording& recording, std::size_t start) {
    return recording.names.c_str() + std::min(start, recording.names.size());
  }

  std::int64_t name_index(const std::string& name) {
    const auto [entry, fresh] = name_indexes_.try_emplace(name, std::ssize(timeline_.names));
    if (fresh) timeline_.names.push_back(name);
    return entry->second;
  }

  // Looks up the source lines of all calls, with one question for each program or library.
  void name_places() {
    for (const Recording& recording : job_.recordings) {
      for (std::size_t index = 0; index < event_count(recording); ++index) {
        const Event event = event_at(recording, index);
        if (event.type == Type::enter && event.tag != 0) {
          places_[name_in(recording, event.tag)][event.size];
        }
      }
      for (const CallTotal& total : recording.totals) {
        if (total.object != 0) places_[name_in(recording, total.object)][total.offset];
      }
    }
    for (auto& [object, by_offset] : places_) {
      std::vector<std::uint64_t> offsets;
      for (const auto& [offset, place] : by_offset) offsets.push_back(offset);
      const std::vector<std::string> places = os::places_in(object, offsets);
      for (std::size_t index = 0; index < offsets.size(); ++index) {
        by_offset[offsets[index]] = name_index(places[index]);
      }
    }
  }

  std::int64_t place_of(std::size_t object, std::uint64_t offset) {
    return object != 0 ? places_[name_in(*now_.recording, object)][offset] : kNone;
  }

  static std::size_t event_count(const Recording& recording) {
    return recording.events.size() / sizeof(Event);
  }

  static Event event_at(const Recording& recording, std::size_t index) {
    Event event;
    std::memcpy(&event, recording.events.data() + index * sizeof event, sizeof event);
    return event;
  }

  // It counts back from the end, since earlier events may have been dropped.
  static std::uint64_t run_after_gap(const Recording& recording) {
    std::uint64_t run = recording.runs - 1;
    for (std::size_t index = recording.gap_at; index < event_count(recording); ++index) {
      if (event_at(recording, index).type == Type::next_run) --run;
    }
    return run;
  }

  void enter_run(std::uint64_t run) {
    if (run != now_.run) now_ = {now_.recording, run};
  }

  void play(const Recording& recording) {
    const Rank rank = recording.rank;
    const JobRecording::Host& host = job_.hosts.at(job_.host_of.at(rank));
    now_ = {&recording};
    timeline_.lanes[rank].dropped = recording.dropped;
    std::int64_t previous = 0;
    for (std::size_t index = 0; index < event_count(recording); ++index) {
      const Event event = event_at(recording, index);
      const std::int64_t time = to_job_time(host, event.time);
      if (recording.dropped != 0 && index == recording.gap_at) {
        timeline_.lanes[rank].gap_start = previous;
        timeline_.lanes[rank].gap_end = time;
        close_open_calls(previous, false);
        enter_run(run_after_gap(recording));
      }
      if (event.type == Type::next_run) {
        close_open_calls(previous, true);
        enter_run(now_.run + 1);
        continue;
      }
      on_event(rank, {.event = event, .time = time, .run = now_.run});
      previous = time;
    }
    close_open_calls(timeline_.lanes[rank].died ? previous : std::max(job_.end_time, previous),
                     true);
    for (const CallTotal& total : recording.totals) {
      if (total.calls == 0) continue;
      timeline_.lanes[rank].in_calls += total.time;
      timeline_.totals.push_back({name_index(name_in(recording, total.name)),
                                  place_of(total.object, total.offset), total.calls, total.time,
                                  total.bytes});
    }
  }

  void on_event(Rank rank, Step step) {
    const Event& event = step.event;
    if (event.type <= Type::leave) now_.thread = event.number;
    Thread& thread = now_.threads[now_.thread];
    if (!thread.open_calls.empty()) step.call = thread.open_calls.back();
    const char* name = name_in(*now_.recording, event.name);
    switch (event.type) {
      case Type::thread:
        return;
      case Type::enter:
        on_enter(rank, thread, step, name);
        break;
      case Type::leave:
        return on_leave(rank, thread, step);
      case Type::window:
        if (step.call == kNone) return;
        timeline_.calls[step.call].window =
            name_index(event.peer < 0 ? name : fmt::format("{}, at rank {}", name, event.peer));
        return;
      case Type::communicator:
        communicators_[event.context] = name_index(name);
        return;
      case Type::link:
        now_.eager_limits[event.peer] = static_cast<std::int64_t>(event.size);
        return;
      case Type::starts_send:
        return add_transfer(step, Role::send);
      case Type::starts_receive:
        return add_transfer(step, Role::receive);
      case Type::gives_operand:
        return add_transfer(step, Role::operand);
      case Type::accesses:
        return add_transfer(step, Role::access);
      case Type::ends_send:
      case Type::ends_receive:
        add_transfer(
            step, event.type == Type::ends_send ? Role::completed_send : Role::completed_receive);
        break;
      case Type::wrote:
        if (!add_arrow(rank, step)) return;
        break;
      case Type::collective:
      case Type::restarts:
        if (!on_collective(thread, step, event.name != 0 ? name : "")) return;
        break;
      default:
        step.collective = phase_of(event).collective;
        if (event.type == Type::ends_collective) join_collective(step.call, phase_of(event));
    }
    steps_[rank].push_back(step);
  }

  void on_enter(Rank rank, Thread& thread, const Step& step, const char* name) {
    std::vector<Timeline::Lane>& lanes = timeline_.lanes;
    if (thread.lane == kNone && now_.lanes++ == 0) thread.lane = rank;
    if (thread.lane == kNone) {
      thread.lane = std::ssize(lanes);
      lanes.push_back({fmt::format("{}, thread {}", lanes[rank].name, now_.lanes), rank});
    }
    thread.open_calls.push_back(std::ssize(timeline_.calls));
    timeline_.calls.push_back({.lane = static_cast<std::int32_t>(thread.lane),
                               .start = step.time,
                               .end = step.time,
                               .name = name_index(name),
                               .place = place_of(step.event.tag, step.event.size)});
  }

  void on_leave(Rank rank, Thread& thread, const Step& step) {
    if (step.call == kNone) return;
    timeline_.calls[step.call].end = step.time;
    thread.open_calls.pop_back();
    std::vector<Step>& begun = thread.blocking_collectives;
    for (; !begun.empty() && begun.back().call >= step.call; begun.pop_back()) {
      steps_[rank].push_back(
          {{.type = Type::ends_collective}, step.time, step.call, begun.back().collective});
    }
  }

  // What a call both starts and completes is listed once, with its outcome.
  void add_transfer(const Step& step, Role role) {
    if (step.call == kNone) return;
    std::vector<Timeline::Transfer>& transfers = timeline_.transfers;
    const Timeline::Transfer transfer{step.call, role, step.event.peer, step.event.tag,
                                      step.event.size};
    if (role == Role::completed_send || role == Role::completed_receive) {
      const Role started = role == Role::completed_send ? Role::send : Role::receive;
      for (auto each = transfers.rbegin();
           each != transfers.rend() && each->call == step.call && each - transfers.rbegin() < 2;
           ++each) {
        if (each->role != started) continue;
        *each = transfer;
        return;
      }
    }
    transfers.push_back(transfer);
  }

  Phase phase_of(const Event& event) const {
    const auto found = now_.phases.find({event.context, event.tag});
    return found != now_.phases.end() ? found->second : Phase{};
  }

  void join_collective(std::int64_t index, const Phase& phase) {
    if (index == kNone) return;
    Timeline::Call& call = timeline_.calls[index];
    if (call.collective == kNone) call.collective = phase.collective;
    if (call.collective == phase.collective && call.algorithm == kNone)
      call.algorithm = phase.algorithm;
  }

  // Returns whether a collective begins, and not only a phase of one. A call that makes several,
  // as MPI_Comm_split may, is shown as one.
  bool on_collective(Thread& thread, Step& step, std::string_view algorithm) {
    const Event& event = step.event;
    const bool restarts = event.type == Type::restarts;
    const ContextId context = restarts ? event.context : event.size;
    Phase& whole = now_.phases[{context, event.tag}];
    const bool begins = restarts || whole.collective == kNone;
    if (begins) {
      const bool blocks = !restarts && event.number != 0 && step.call != kNone;
      const std::int64_t earlier = blocks ? timeline_.calls[step.call].collective : kNone;
      const std::tuple key(step.run, context, event.tag, event.peer, restarts ? event.number : 0);
      step.collective = whole.collective =
          collectives_.try_emplace(key, earlier != kNone ? earlier : std::ssize(collectives_))
              .first->second;
      if (blocks) thread.blocking_collectives.push_back(step);
    }
    if (whole.algorithm == kNone && !algorithm.empty()) {
      whole.algorithm = name_index(std::string(algorithm));
    } else if (!algorithm.empty() && event.kind < kCollectiveCount) {
      now_.phases[{event.context, event.tag}].name = name_index(
          fmt::format("{} by {}", name_of(static_cast<Collective>(event.kind)), algorithm));
    }
    now_.phases[{event.context, event.tag}].collective = whole.collective;
    if (begins ||
        (step.call != kNone && timeline_.calls[step.call].collective == whole.collective)) {
      join_collective(step.call, whole);
    }
    return begins;
  }

  bool add_arrow(Rank rank, Step& step) {
    const Event& event = step.event;
    const auto kind = static_cast<FrameKind>(event.kind);
    const bool is_shown = kind >= FrameKind::eager && kind <= FrameKind::request &&
                          kind != FrameKind::goodbye && event.peer >= 0 &&
                          event.peer < std::ssize(steps_);
    if (!is_shown) return false;
    Timeline::Arrow arrow{lane_of(rank, step), event.peer, step.time, kNone, kind,
                          event.size,          event.tag};
    arrow.call = step.call;
    if (has_envelope(kind)) {
      const Phase phase = phase_of(event);
      arrow.collective = phase.collective;
      arrow.phase = phase.name;
      arrow.eager_limit = now_.eager_limits.try_emplace(event.peer, kNone).first->second;
    }
    step.arrow = std::ssize(timeline_.arrows);
    written_.push_back({{step.run, rank, event.peer, event.number}, step.arrow, event.context});
    timeline_.arrows.push_back(arrow);
    return true;
  }

  std::int32_t lane_of(Rank rank, const Step& step) const {
    return step.call != kNone ? timeline_.calls[step.call].lane : rank;
  }

  void close_open_calls(std::int64_t time, bool unfinished) {
    for (auto& [number, thread] : now_.threads) {
      thread.blocking_collectives.clear();
      for (const std::int64_t call : std::exchange(thread.open_calls, {})) {
        timeline_.calls[call].end = time;
        timeline_.calls[call].unfinished = unfinished;
      }
    }
  }

  // Finds each frame's communicator, and its other end.
  void pair_frames() {
    for (const Written& out : written_) {
      Timeline::Arrow& arrow = timeline_.arrows[out.arrow];
      const auto named = communicators_.find(out.context);
      if (has_envelope(arrow.kind) && named != communicators_.end())
        arrow.communicator = named->second;
    }
    std::ranges::sort(written_, {}, &Written::key);
    for (Rank rank = 0; rank < std::ssize(steps_); ++rank) {
      for (Step& step : steps_[rank]) {
        if (step.event.type != Type::read) continue;
        const std::tuple key(step.run, step.event.peer, rank, step.event.number);
        const auto out = std::ranges::lower_bound(written_, key, {}, &Written::key);
        if (out == written_.end() || out->key != key) continue;
        step.arrow = out->arrow;
        Timeline::Arrow& arrow = timeline_.arrows[step.arrow];
        arrow.to = lane_of(rank, step);
        arrow.arrived = std::max(step.time, arrow.sent);  // hosts' clocks agree only so well
      }
    }
  }

  void start_from_zero() {
    std::int64_t zero = job_.end_time;
    for (const Timeline::Call& call : timeline_.calls) zero = std::min(zero, call.start);
    for (const Timeline::Arrow& arrow : timeline_.arrows) zero = std::min(zero, arrow.sent);
    for (Timeline::Call& call : timeline_.calls) {
      call.start -= zero;
      call.end -= zero;
    }
    for (Timeline::Arrow& arrow : timeline_.arrows) {
      arrow.sent -= zero;
      if (arrow.arrived != kNone) arrow.arrived -= zero;
    }
    for (Timeline::Lane& lane : timeline_.lanes) {
      if (lane.dropped == 0) continue;
      lane.gap_start -= zero;
      lane.gap_end -= zero;
    }
  }

  struct Written {
    // Its run, its sender and receiver, and its number between them.
    std::tuple<std::uint64_t, Rank, Rank, std::uint32_t> key;
    std::int64_t arrow;
    ContextId context;
  };

  const JobRecording& job_;
  Timeline timeline_;
  Playback now_;
  std::vector<std::vector<Step>> steps_;  // by rank
  std::map<std::string, std::int64_t> name_indexes_;
  std::map<ContextId, std::int64_t> communicators_;
  // By run, context, tag, first member, and number of the start. The communicators of one split may
  // share a context.
  std::map<std::tuple<std::uint64_t, ContextId, Tag, Rank, std::uint32_t>, std::int64_t>
      collectives_;
  std::map<std::string, std::map<std::uint64_t, std::int64_t>, std::less<>>
      places_;  // by object and offset
  std::vector<Written> written_;
};

}  // namespace

Timeline assemble(const JobRecording& job) { return Assembler(job).assemble(); }

}  // namespace minimpi::trace
