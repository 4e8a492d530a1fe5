#include "tools/trace/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "runtime/support/printable.hpp"

namespace minimpi::trace {
namespace {

// At each moment, the waiting lanes form trees: each points at the rank that it waits for. All the
// waiting in a tree is charged to its root, which waits for nobody.
class WaitForest {
 public:
  explicit WaitForest(std::vector<Timeline::Lane>& lanes) : lanes_(lanes), nodes_(lanes.size()) {}

  void begin_wait(std::int64_t time, std::int32_t lane, Rank awaited) {
    // Only nested calls and the error of clocks could make a second edge, or a cycle.
    if (nodes_[lane].awaited >= 0 || root_of(awaited) == lane) return;
    settle(time, lane);
    nodes_[lane].awaited = awaited;
    add_waiters(time, awaited, nodes_[lane].waiters + 1);
  }

  void end_wait(std::int64_t time, std::int32_t lane) {
    Node& node = nodes_[lane];
    if (node.awaited < 0) return;
    add_waiters(time, node.awaited, -(node.waiters + 1));
    node.awaited = -1;
    node.since = time;
  }

 private:
  struct Node {
    std::int32_t awaited = -1;
    std::int64_t waiters = 0;  // below it in its tree
    std::int64_t since = 0;    // a root has been charged up to this time
  };

  std::int32_t root_of(std::int32_t lane) const {
    while (nodes_[lane].awaited >= 0) lane = nodes_[lane].awaited;
    return lane;
  }

  void settle(std::int64_t time, std::int32_t root) {
    lanes_[root].caused += nodes_[root].waiters * (time - nodes_[root].since);
    nodes_[root].since = time;
  }

  void add_waiters(std::int64_t time, std::int32_t lane, std::int64_t count) {
    settle(time, root_of(lane));
    for (; lane >= 0; lane = nodes_[lane].awaited) nodes_[lane].waiters += count;
  }

  std::vector<Timeline::Lane>& lanes_;
  std::vector<Node> nodes_;
};

void find_causes(Timeline& timeline) {
  constexpr Rank kEnds = -1;  // sorts before the beginnings of the same moment
  std::vector<std::tuple<std::int64_t, Rank, std::int32_t>> changes;
  for (const Timeline::Call& call : timeline.calls) {
    if (call.late == 0) continue;
    timeline.lanes[call.lane].late += call.late;
    changes.emplace_back(call.start, call.late_origin, call.lane);
    changes.emplace_back(call.start + call.late, kEnds, call.lane);
  }
  std::ranges::sort(changes);
  WaitForest forest(timeline.lanes);
  for (const auto& [time, awaited, lane] : changes) {
    awaited == kEnds ? forest.end_wait(time, lane) : forest.begin_wait(time, lane, awaited);
  }
}

std::string with_unit(double value, double base, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= base && unit + 1 != units.end(); ++unit) value /= base;
  return fmt::format("{:.{}f} {}", value, value < 100 && unit != units.begin() ? 1 : 0, *unit);
}

std::string time_text(std::int64_t time) {
  return with_unit(static_cast<double>(time), 1000, {"ns", "us", "ms", "s"});
}

std::string percent(std::int64_t part, std::int64_t whole) {
  return fmt::format("{:.0f}%", 100 * static_cast<double>(part) /
                                    static_cast<double>(std::max(whole, std::int64_t{1})));
}

std::string site_text(const Timeline& timeline, std::int64_t name, std::int64_t place) {
  return timeline.names[name] + (place != Timeline::kNone ? " at " + timeline.names[place] : "");
}

template <class Field>
std::int64_t sum_over_lanes(const Timeline& timeline, Field Timeline::Lane::*field) {
  std::int64_t sum = 0;
  for (const Timeline::Lane& lane : timeline.lanes) sum += static_cast<std::int64_t>(lane.*field);
  return sum;
}

// Adds up the totals of each function, or of each function and place. The longest comes first.
std::vector<Timeline::Total> merged_totals(const Timeline& timeline, bool by_place) {
  std::map<std::pair<std::int64_t, std::int64_t>, Timeline::Total> sums;
  for (const Timeline::Total& total : timeline.totals) {
    const std::int64_t place = by_place ? total.place : Timeline::kNone;
    Timeline::Total& sum = sums[{total.name, place}];
    sum = {total.name, place, sum.calls + total.calls, sum.time + total.time,
           sum.bytes + total.bytes};
  }
  std::vector<Timeline::Total> merged;
  for (const auto& [key, sum] : sums) merged.push_back(sum);
  std::ranges::stable_sort(merged, std::greater(), &Timeline::Total::time);
  return merged;
}

std::string finding_of(const Timeline& timeline) {
  if (timeline.totals.empty()) return "No rank made an MPI call.";
  const auto stuck = std::ranges::count(timeline.calls, true, &Timeline::Call::unfinished);
  if (!timeline.ending.empty() && stuck != 0) {
    const Timeline::Call& first =
        *std::ranges::find(timeline.calls, true, &Timeline::Call::unfinished);
    return fmt::format("The job failed with {} of its calls unfinished, such as {} on {}.", stuck,
                       site_text(timeline, first.name, first.place),
                       timeline.lanes[first.lane].name);
  }
  const Timeline::Total longest = merged_totals(timeline, true).front();
  const std::string calls =
      fmt::format("The ranks spent {} of their time in MPI calls, and the most in {}. ",
                  percent(sum_over_lanes(timeline, &Timeline::Lane::in_calls), timeline.rank_time),
                  site_text(timeline, longest.name, longest.place));
  // Waits are known only for the calls whose events were kept.
  std::int64_t recorded = timeline.rank_time;
  for (const Timeline::Lane& lane : timeline.lanes) recorded -= lane.gap_end - lane.gap_start;
  const std::int64_t late = sum_over_lanes(timeline, &Timeline::Lane::late);
  if (late * 20 <= recorded) return calls + "They hardly waited for one another.";
  const Timeline::Lane& worst =
      *std::ranges::max_element(timeline.lanes, {}, &Timeline::Lane::caused);
  return fmt::format("{}They waited for a late peer for {} of their time; {} {} {} of that.", calls,
                     percent(late, recorded), worst.name,
                     worst.caused * 2 > late ? "caused" : "caused the most, but only",
                     percent(worst.caused, late));
}

std::string deaths_in(const Timeline& timeline) {
  std::vector<Rank> dead;
  for (const Timeline::Lane& lane : timeline.lanes) {
    if (lane.died) dead.push_back(lane.rank);
  }
  if (dead.empty()) return {};
  return fmt::format("{} {} died. ", dead.size() == 1 ? "Rank" : "Ranks", fmt::join(dead, ", "));
}

constexpr std::size_t kMostRows = 8;

std::string totals_table(const Timeline& timeline, bool by_place) {
  std::string text = fmt::format("\n  {:>9} {:>5} {:>10} {:>10}  {}\n", "time", "share", "calls",
                                 "bytes", by_place ? "source line" : "call");
  std::vector<Timeline::Total> totals = merged_totals(timeline, by_place);
  totals.resize(std::min(totals.size(), kMostRows));
  for (const Timeline::Total& total : totals) {
    text += fmt::format(
        "  {:>9} {:>5} {:>10} {:>10}  {}\n", time_text(total.time),
        percent(total.time, timeline.rank_time), total.calls,
        with_unit(static_cast<double>(total.bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"}),
        site_text(timeline, total.name, total.place));
  }
  return text;
}

std::string waits_table(const Timeline& timeline) {
  std::map<std::tuple<std::int32_t, Rank, std::int64_t, std::int64_t>, std::int64_t> sums;
  for (const Timeline::Call& call : timeline.calls) {
    if (call.late != 0) sums[{call.lane, call.late_origin, call.name, call.place}] += call.late;
  }
  if (sums.empty()) return {};
  std::vector<std::pair<decltype(sums)::key_type, std::int64_t>> waits(sums.begin(), sums.end());
  std::ranges::stable_sort(waits, std::greater(), [](const auto& wait) { return wait.second; });
  waits.resize(std::min(waits.size(), kMostRows));
  std::string text = fmt::format("\n  {:>9}  who kept whom waiting\n", "time");
  for (const auto& [key, time] : waits) {
    const auto [lane, origin, name, place] = key;
    text += fmt::format("  {:>9}  {} kept {} waiting in {}\n", time_text(time),
                        timeline.lanes[origin].name, timeline.lanes[lane].name,
                        site_text(timeline, name, place));
  }
  if (sum_over_lanes(timeline, &Timeline::Lane::dropped) != 0) {
    text += "  These waits leave out the middle of the run; the setting trace.events makes room.\n";
  }
  return text;
}

}  // namespace

void summarize(Timeline& timeline) {
  std::map<std::int32_t, std::pair<std::int64_t, std::int64_t>> spans;
  for (const Timeline::Call& call : timeline.calls) {
    std::int64_t& end = spans.try_emplace(call.lane, call.start, call.end).first->second.second;
    end = std::max(end, call.end);
    // A rank adds a call's time to its totals as the call returns.
    if (!call.unfinished) continue;
    timeline.totals.push_back({call.name, call.place, 0, call.end - call.start});
    timeline.lanes[timeline.lanes[call.lane].rank].in_calls += call.end - call.start;
  }
  for (const auto& [lane, span] : spans) timeline.rank_time += span.second - span.first;
  find_causes(timeline);
  timeline.finding = deaths_in(timeline) + finding_of(timeline);
}

std::string profile_of(const Timeline& timeline) {
  std::string text =
      fmt::format("minirun: profile, with times added up over the ranks ({} in all)\n  {}\n",
                  time_text(timeline.rank_time), timeline.finding);
  if (!timeline.totals.empty()) {
    text += totals_table(timeline, false) + totals_table(timeline, true) + waits_table(timeline);
  }
  const auto lacks_line = [&](const Timeline::Total& total) {
    return total.place != Timeline::kNone &&
           timeline.names[total.place].find("+0x") != std::string::npos;
  };
  if (std::ranges::any_of(timeline.totals, lacks_line)) {
    text += "\n  For source lines, compile with -g and install addr2line.\n";
  }
  return printable_lines(text);
}

}  // namespace minimpi::trace
