#include "tools/trace/timeline.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "runtime/observe/trace_buffer.hpp"
#include "runtime/os/call_site.hpp"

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
  explicit Assembler(const JobRecording& job) : job_(job) {
    timeline_.title = job.command;
    timeline_.ending = job.ending;
    for (std::size_t rank = 0; rank < job.host_of.size(); ++rank) {
      const std::string host =
          job.hosts.size() > 1 ? " on " + job.hosts.at(job.host_of[rank]).name : "";
      timeline_.lanes.push_back({fmt::format("rank {}{}", rank, host)});
    }
    communicators_[0] = name_index("MPI_COMM_WORLD");
  }

  Timeline assemble() {
    for (const Recording& recording : job_.recordings) play(recording);
    name_places();
    pair_frames();
    find_late_members();
    start_from_zero();
    std::ranges::stable_sort(timeline_.calls, {}, &Timeline::Call::rank);
    std::ranges::stable_sort(timeline_.arrows, {}, &Timeline::Arrow::sent);
    return std::move(timeline_);
  }

 private:
  // One end of a frame.
  struct End {
    Rank from;
    Rank to;
    Event event;
    std::int64_t time;
    std::int64_t call;  // during which it happened

    auto key() const { return std::tuple(from, to, event.number); }
  };

  std::int64_t name_index(const std::string& name) {
    const auto [entry, fresh] = name_indexes_.try_emplace(name, std::ssize(timeline_.names));
    if (fresh) timeline_.names.push_back(name);
    return entry->second;
  }

  void play(const Recording& recording) {
    const Rank rank = recording.rank;
    const JobRecording::Host& host = job_.hosts.at(job_.host_of.at(rank));
    Timeline::Lane& lane = timeline_.lanes[rank];
    lane.dropped = recording.dropped;
    open_calls_.clear();
    std::int64_t previous = 0;
    for (std::size_t index = 0; index < recording.events.size() / sizeof(Event); ++index) {
      Event event;
      std::memcpy(&event, recording.events.data() + index * sizeof event, sizeof event);
      const std::int64_t time = to_job_time(host, event.time);
      if (recording.dropped != 0 && index == recording.gap_at) {
        lane.gap_start = previous;
        lane.gap_end = time;
        close_open_calls(previous, false);
      }
      const auto name_at = [&](std::size_t start) {
        return recording.names.c_str() + std::min(start, recording.names.size());
      };
      if (event.type == Event::Type::enter && event.tag != 0) {
        calls_from_[name_at(event.tag)][event.size].push_back(timeline_.calls.size());
      }
      on_event(rank, event, time, name_at(event.name));
      previous = time;
    }
    close_open_calls(std::max(job_.end_time, previous), true);
  }

  void on_event(Rank rank, const Event& event, std::int64_t time, const char* name) {
    std::vector<Timeline::Call>& calls = timeline_.calls;
    const std::int64_t current = open_calls_.empty() ? kNone : open_calls_.back().call;
    switch (event.type) {
      case Event::Type::enter:
        open_calls_.push_back({event.number, std::ssize(calls)});
        calls.push_back({rank, time, time, name_index(name)});
        return;
      case Event::Type::leave:
        for (auto open = open_calls_.end(); open != open_calls_.begin();) {
          if ((--open)->thread != event.number) continue;
          calls[open->call].end = time;
          open_calls_.erase(open);
          return;
        }
        return;
      case Event::Type::wrote:
        return written_.push_back({rank, event.peer, event, time, current});
      case Event::Type::read:
        return read_.push_back({event.peer, rank, event, time, current});
      case Event::Type::collective:
        return on_collective(event, current, name);
      case Event::Type::window:
        if (current == kNone) return;
        calls[current].window =
            name_index(event.peer < 0 ? name : fmt::format("{}, at rank {}", name, event.peer));
        return;
      case Event::Type::communicator:
        communicators_[event.context] = name_index(name);
    }
  }

  // A call's first such event is the collective itself, and later ones are its phases.
  void on_collective(const Event& event, std::int64_t current, const char* algorithm) {
    if (current == kNone) return;
    Timeline::Call& call = timeline_.calls[current];
    const std::int64_t own = call.collective != kNone ? call.collective : std::ssize(collectives_);
    const std::int64_t id = collectives_.try_emplace({event.context, event.tag}, own).first->second;
    if (call.collective == kNone) call.collective = id;
    if (call.algorithm == kNone && *algorithm != '\0') call.algorithm = name_index(algorithm);
  }

  void close_open_calls(std::int64_t time, bool unfinished) {
    for (const OpenCall& open : std::exchange(open_calls_, {})) {
      timeline_.calls[open.call].end = time;
      timeline_.calls[open.call].unfinished = unfinished;
    }
  }

  void name_places() {
    for (const auto& [object, calls_at] : calls_from_) {
      std::vector<std::uint64_t> offsets;
      offsets.reserve(calls_at.size());
      for (const auto& [offset, calls] : calls_at) offsets.push_back(offset);
      const std::vector<std::string> places = os::places_in(object, offsets);
      for (std::size_t index = 0; index < offsets.size(); ++index) {
        const std::int64_t place = name_index(places[index]);
        for (const std::size_t call : calls_at.at(offsets[index])) {
          timeline_.calls[call].place = place;
        }
      }
    }
  }

  void pair_frames() {
    std::ranges::sort(read_, {}, &End::key);
    for (const End& out : written_) {
      const auto kind = static_cast<FrameKind>(out.event.frame_kind);
      const bool is_plausible = kind >= FrameKind::eager && kind <= FrameKind::request &&
                                kind != FrameKind::goodbye &&
                                std::cmp_less(out.to, timeline_.lanes.size()) && out.to >= 0;
      if (!is_plausible) continue;
      Timeline::Arrow arrow{out.from, out.to, out.time, kNone, kind, out.event.size, out.event.tag};
      place(arrow, out);
      // Every job ends in a barrier, whose messages would only distract from the program's.
      if (arrow.collective != kNone && out.call != kNone &&
          timeline_.names[timeline_.calls[out.call].name] == "MPI_Finalize") {
        continue;
      }
      const auto in = std::ranges::lower_bound(read_, out.key(), {}, &End::key);
      if (in != read_.end() && in->key() == out.key()) {
        arrow.arrived =
            std::max(in->time, out.time);  // clocks of different hosts agree only so well
        if (in->call != kNone && out.call != kNone && kind != FrameKind::credit) {
          note_lateness(timeline_.calls[in->call], timeline_.calls[out.call]);
        }
      }
      timeline_.arrows.push_back(arrow);
    }
  }

  // Finds the communicator or the collective that a frame belongs to.
  void place(Timeline::Arrow& arrow, const End& out) const {
    if (!has_envelope(arrow.kind)) {
      if (out.call != kNone) arrow.collective = timeline_.calls[out.call].collective;
    } else if (const auto of = collectives_.find({out.event.context, out.event.tag});
               of != collectives_.end()) {
      arrow.collective = of->second;
    } else if (const auto on = communicators_.find(out.event.context); on != communicators_.end()) {
      arrow.communicator = on->second;
    }
  }

  static void note_lateness(Timeline::Call& waiter, const Timeline::Call& other) {
    if (other.start > waiter.end || other.start - waiter.start <= waiter.late) return;
    waiter.late = other.start - waiter.start;
    waiter.late_peer = other.rank;
  }

  // Shared-memory collectives send no frames, so their members are compared directly.
  void find_late_members() {
    std::vector<Timeline::Call*> parts;
    for (Timeline::Call& call : timeline_.calls) {
      const bool blocks = !timeline_.names[call.name].starts_with("MPI_I");
      if (call.collective != kNone && blocks) parts.push_back(&call);
    }
    const auto order = [](const Timeline::Call* call) {
      return std::pair(call->collective, call->start);
    };
    std::ranges::sort(parts, {}, order);
    for (Timeline::Call* part : parts) {
      const auto after =
          std::ranges::upper_bound(parts, std::pair(part->collective, part->end), {}, order);
      if (after != parts.begin()) note_lateness(*part, **std::prev(after));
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

  struct OpenCall {
    std::uint32_t thread;
    std::int64_t call;
  };

  const JobRecording& job_;
  Timeline timeline_;
  std::map<std::string, std::int64_t> name_indexes_;
  std::map<ContextId, std::int64_t> communicators_;
  std::map<std::pair<ContextId, Tag>, std::int64_t> collectives_;
  // The calls that were made from each program or library, by their offset in it.
  std::map<std::string, std::map<std::uint64_t, std::vector<std::size_t>>> calls_from_;
  std::vector<OpenCall> open_calls_;
  std::vector<End> written_;
  std::vector<End> read_;
};

}  // namespace

Timeline assemble(const JobRecording& job) { return Assembler(job).assemble(); }

}  // namespace minimpi::trace
