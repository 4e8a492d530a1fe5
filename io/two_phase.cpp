// Two-phase I/O. When the ranks' runs interleave, none of them can make a long write by itself. So
// the file is cut into *segments*, which are dealt out to a few ranks, the aggregators. In each
// round an aggregator collects what all ranks have for its segment, and writes it in one piece.
//
//   file          A B C A B C A B C A B C A B C A B C A B C A B C      (whose byte it is)
//   aggregator   |     0     |     1     |     0     |     1     |
//   round        |           1           |           2           |
//
// A read goes the other way. Each round ends with an allreduce, which spreads any error, and skips
// the parts of the file where nobody has data.

#include "io/two_phase.hpp"

#include <algorithm>
#include <map>

#include "io/consensus.hpp"
#include "io/run_list.hpp"

namespace minimpi::io {
namespace {

// What each rank tells all the others at the start.
struct Footprint {
  Range hull;
  std::size_t bytes;
  std::size_t runs;
  std::size_t cached;  // whether it would write over pages that its mapping can reach
};

// What the ranks combine after each round. Of a negated number, that gives the least.
struct RoundReport {
  Failure failure;
  std::int64_t negated_next = -kAnyCount;  // the first offset that is still to be moved
  std::int64_t negated_end = -kAnyCount;   // of the file, if a read has met it
};

Footprint sum_of(std::span<const Footprint> footprints) {
  Footprint total{{kMaxOffset, 0}, 0, 0, 1};
  for (const Footprint& each : footprints) {
    if (each.bytes == 0) continue;
    total = {{std::min(total.hull.begin, each.hull.begin), std::max(total.hull.end, each.hull.end)},
             total.bytes + each.bytes,
             total.runs + each.runs,
             total.cached & each.cached};
  }
  return total;
}

bool interleave(std::vector<Footprint> footprints) {
  std::erase_if(footprints, [](const Footprint& each) { return each.bytes == 0; });
  std::ranges::sort(footprints, {}, [](const Footprint& each) { return each.hull.begin; });
  return std::ranges::adjacent_find(footprints, [](const Footprint& left, const Footprint& right) {
           return left.hull.overlaps(right.hull);
         }) != footprints.end();
}

bool is_worth_aggregating(const CollectiveAccess& access, const std::vector<Footprint>& footprints,
                          const Footprint& total) {
  if (total.bytes == 0) return false;
  const Aggregation hint = access.portion.writing ? access.hints.writing : access.hints.reading;
  if (hint == Aggregation::enable) return true;
  // A run this long is written as fast by itself.
  const std::size_t long_run = !access.all_local ? 1 << 20 : total.cached != 0 ? 256 : 64 << 10;
  return total.bytes / total.runs < long_run && interleave(footprints);
}

// How the file is dealt out.
class Segments {
 public:
  Segments(const Communicator& comm, const CollectiveAccess& access, const Range& hull)
      : aggregators(choose_aggregators(comm, access.hints.aggregators)) {
    // Two hosts that write within one stripe would take its lock from each other.
    const std::size_t most = access.hints.buffer_size;
    const std::size_t stripe =
        access.hints.stripe_size != 0 ? access.hints.stripe_size : access.block_size;
    const std::size_t unit = std::min(stripe, most);
    origin_ = hull.begin / unit * unit;
    const std::size_t even_share = (hull.end - origin_ - 1) / aggregators.size() + 1;
    const std::size_t worthwhile = std::max<std::size_t>(even_share, 64 << 10);
    size_ = std::min((worthwhile - 1) / unit + 1, most / unit) * unit;
  }

  // The segment of an aggregator, in the round that holds `offset`.
  Range of(std::size_t aggregator, Offset offset) const {
    const Offset begin = offset - (offset - origin_) % (size_ * aggregators.size());
    return {begin + aggregator * size_, begin + (aggregator + 1) * size_};
  }

  std::size_t size() const { return size_; }

  const std::vector<Rank> aggregators;

 private:
  Offset origin_;
  std::size_t size_;
};

// What one rank has in one segment. It sends the aggregator the length of its list and, unless that
// is 0, the list. Then the data follows, or for a read comes back.
struct Share {
  Payload list_payload() const {
    return {list.entries.data(), list.entries.size() * sizeof(RunList::Entry)};
  }

  Rank peer;
  std::size_t length = 0;
  RunList list = {};
  Payload data = {};
};

// This rank's shares of the round's segments: one for each that its hull overlaps, as that is how
// an aggregator knows whom to expect.
std::vector<Share> take_own_shares(CollectiveAccess& access, const Segments& segments,
                                   Offset round) {
  const Portion& portion = access.portion;
  const Range hull = portion.hull();
  std::vector<Share> shares;
  for (std::size_t index = 0; index < segments.aggregators.size(); ++index) {
    const Range segment = segments.of(index, round);
    if (!segment.overlaps(hull)) continue;
    const Position position = portion.position + access.moved;
    const std::size_t size =
        portion.view.count_before(segment.end, position, portion.data.size() - access.moved);
    RunList list(portion.view, position, size, segment.begin);
    const std::size_t length = list.entries.size();
    shares.push_back({segments.aggregators[index], length, std::move(list),
                      portion.data.slice(access.moved, size)});
    access.moved += size;
  }
  return shares;
}

// An aggregator's segment in one round. It is empty on other ranks.
struct Aggregate {
  std::vector<const RunList*> lists() const {
    std::vector<const RunList*> all;
    for (const Share& share : shares) all.push_back(&share.list);
    return all;
  }

  Range segment;
  std::byte* mirror;  // of the segment
  std::vector<Share> shares = {};
};

Task receive_lists(Context& ctx, Aggregate& aggregate, std::span<const Footprint> footprints) {
  std::vector<Share>& shares = aggregate.shares;
  for (Rank rank = 0; rank < ctx.size() && !aggregate.segment.empty(); ++rank) {
    if (footprints[rank].hull.overlaps(aggregate.segment)) shares.push_back({rank});
  }
  Batch batch(ctx);
  for (Share& share : shares) batch.recv({&share.length, sizeof share.length}, share.peer);
  co_await batch;
  std::erase_if(shares, [](const Share& share) { return share.length == 0; });
  for (Share& share : shares) {
    share.list.entries.resize(share.length);
    batch.recv(share.list_payload(), share.peer);
  }
  co_await batch;
}

// Writes what the ranks have sent, and nothing in between.
void write_aggregate(CollectiveAccess& access, const Aggregate& aggregate) {
  const std::vector<Range> ranges = covered_ranges(aggregate.lists());
  const Offset origin = aggregate.segment.begin;
  const Range hull{origin + ranges.front().begin, origin + ranges.back().end};
  const auto copy = [&](std::byte* file) {
    for (const Range& range : ranges) {
      std::memcpy(displace(file, origin + range.begin), aggregate.mirror + range.begin,
                  range.size());
    }
  };
  if (FileMapping::are_dense(ranges.size(), hull) &&
      access.mapping.try_write(hull, ranges.size(), aggregate.mirror[ranges.back().end - 1],
                               copy)) {
    return;
  }
  for (const Range& range : ranges) {
    access.file.write(origin + range.begin, {aggregate.mirror + range.begin, range.size()});
  }
}

// Returns how much of the segment the file holds, or at least as much as was asked for.
std::size_t read_aggregate(CollectiveAccess& access, const Aggregate& aggregate,
                           RoundReport& report) {
  const Range hull = hull_of(aggregate.lists());
  const Offset origin = aggregate.segment.begin;
  const std::size_t end =
      hull.begin +
      access.file.read(origin + hull.begin, {aggregate.mirror + hull.begin, hull.size()});
  if (end < hull.end) report.negated_end = -static_cast<std::int64_t>(origin + end);
  return end;
}

// Messages between two ranks match in order, and lists come before data in both directions.
Task move_round(Context& ctx, CollectiveAccess& access, const std::vector<Share>& own,
                Aggregate& aggregate, std::span<const Footprint> footprints, RoundReport& report) {
  const bool writing = access.portion.writing;
  Batch batch(ctx);
  for (const Share& share : own) {
    batch.send({&share.length, sizeof share.length}, share.peer);
    if (share.length == 0) continue;
    batch.send(share.list_payload(), share.peer);
    if (writing) batch.send(share.data, share.peer);
  }
  const Task listing = receive_lists(ctx, aggregate, footprints);
  co_await listing;

  if (writing) {
    for (const Share& share : aggregate.shares) {
      batch.recv({aggregate.mirror, share.list.packed_size(), share.list}, share.peer);
    }
    co_await batch;
    if (aggregate.shares.empty()) co_return;
    access.disk.start([&] { write_aggregate(access, aggregate); });
    co_await access.disk;
  } else {
    for (const Share& share : own) {
      if (share.length != 0) batch.recv(share.data, share.peer);
    }
    std::size_t end = 0;
    if (!aggregate.shares.empty()) {
      access.disk.start([&] { end = read_aggregate(access, aggregate, report); });
      co_await access.disk;
    }
    for (const Share& share : aggregate.shares) {
      batch.send({aggregate.mirror, share.list.count_before(end), share.list}, share.peer);
    }
    co_await batch;
  }
}

Task move_in_rounds(Context& ctx, CollectiveAccess& access, std::span<const Footprint> footprints,
                    Range hull) {
  const Portion& portion = access.portion;
  const Segments segments(ctx.comm(), access, hull);
  const std::size_t own_index =
      std::ranges::find(segments.aggregators, ctx.rank()) - segments.aggregators.begin();
  const bool aggregating = own_index < segments.aggregators.size();
  const Scratch buffer(ctx, aggregating ? segments.size() : 0);

  for (Offset round = hull.begin; round != kMaxOffset;) {
    const std::vector<Share> own = take_own_shares(access, segments, round);
    Aggregate aggregate{aggregating ? segments.of(own_index, round) : Range{}, buffer.data()};
    RoundReport report;
    const Task moving = move_round(ctx, access, own, aggregate, footprints, report);
    co_await moving;

    report.failure.note(access.disk.error(), ctx.rank());
    if (access.moved < portion.data.size()) {
      report.negated_next = -portion.view.runs_at(portion.position + access.moved).offset;
    }
    const Task reporting = delegate(ctx, greatest_of({&report, sizeof report}));
    co_await reporting;
    report.failure.raise(access.disk.error(), portion.writing ? "write" : "read",
                         access.file.path());
    if (const Offset end = -report.negated_end; end != kMaxOffset) {
      access.moved = portion.view.count_before(end, portion.position, access.moved);
      break;
    }
    round = -report.negated_next;
  }
}

}  // namespace

std::vector<Rank> choose_aggregators(const Communicator& comm, std::size_t wanted) {
  std::map<int, std::size_t> seen_on_host;
  std::vector<std::pair<std::size_t, Rank>> by_turn;
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    by_turn.emplace_back(seen_on_host[comm.host_of(rank)]++, rank);
  }
  std::ranges::sort(by_turn);
  // A rank may have to send to every aggregator, so many hosts get only one each.
  const std::size_t hosts = seen_on_host.size();
  if (wanted == 0) wanted = hosts * std::clamp<std::size_t>(64 / hosts, 1, 8);
  std::vector<Rank> chosen(std::min(wanted, by_turn.size()));
  for (std::size_t index = 0; index < chosen.size(); ++index) chosen[index] = by_turn[index].second;
  return chosen;
}

Task aggregate_if_useful(Context& ctx, CollectiveAccess& access) {
  const Portion& portion = access.portion;
  std::vector<Footprint> footprints(ctx.size());
  const Range hull = portion.hull();
  footprints[ctx.rank()] = {hull, portion.data.size(), portion.view.count_runs(portion.data.size()),
                            portion.writing && !hull.empty() && access.mapping.is_cached(hull)};
  const Task gathering =
      delegate(ctx, {.kind = Collective::allgather,
                     .in_place = true,
                     .recv = {footprints.data(), footprints.size() * sizeof(Footprint)}});
  co_await gathering;

  const Footprint total = sum_of(footprints);
  access.aggregated = is_worth_aggregating(access, footprints, total);
  if (!access.aggregated) co_return;
  const Task moving = move_in_rounds(ctx, access, footprints, total.hull);
  co_await moving;
}

}  // namespace minimpi::io
