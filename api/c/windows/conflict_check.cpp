#include "api/c/windows/conflict_check.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "api/c/datatype.hpp"
#include "api/c/diagnosis/buffer_check.hpp"
#include "collectives/execution.hpp"

namespace minimpi::c {
namespace {

using AccessKind = ConflictCheck::Kind;

// Accumulates are atomic among themselves.
bool conflict(AccessKind one, AccessKind other) {
  const auto [low, high] = std::minmax(one, other);
  return low == AccessKind::put || (low == AccessKind::get && high == AccessKind::accumulate);
}

}  // namespace

void ConflictCheck::note(const rma::Window& window, const rma::Place& place, std::size_t bytes,
                         Kind kind) {
  constexpr std::size_t kMostForEachTarget = 1 << 14;
  if (!window.is_between_fences()) return;
  by_target_.resize(window.comm().size());
  std::vector<Access>& accesses = by_target_[place.rank];
  if (accesses.size() >= kMostForEachTarget) return;
  const PortableOrigin origin = PortableOrigin::of(current_origin());
  // Any address will do as the target's base, but null is no place to count from.
  const std::byte* base = displace(nullptr, kLeastAddress);
  const std::byte* first = displace(base, place.displacement * window.unit_of(place.rank));
  for (const Bytes run : first_runs_of({first, place.count, place.type})) {
    const std::uintptr_t begin = number_of(run.data()) - number_of(base);
    const std::size_t size = std::min(run.size(), bytes);
    if (size == 0) break;
    accesses.push_back({begin, begin + size, kind, window.comm().rank(), origin});
    bytes -= size;
  }
}

std::vector<ConflictCheck::Access> ConflictCheck::exchange(rma::Window& window) {
  const auto ranks = static_cast<std::size_t>(window.comm().size());
  std::vector<std::vector<Access>> outgoing = std::exchange(by_target_, {});
  outgoing.resize(ranks);
  std::vector<std::size_t> told(ranks);
  std::vector<std::size_t> heard(ranks);
  std::ranges::transform(outgoing, told.begin(), [](const auto& list) { return list.size(); });
  run(window.team(), {.kind = Collective::alltoall,
                      .send = {told.data(), ranks * sizeof(std::size_t)},
                      .recv = {heard.data(), ranks * sizeof(std::size_t)}});
  std::vector<Access> incoming(std::reduce(heard.begin(), heard.end()));
  std::vector<Payload> sends;
  std::vector<Payload> receives;
  for (std::size_t rank = 0, first = 0; rank < ranks; first += heard[rank++]) {
    sends.emplace_back(outgoing[rank].data(), told[rank] * sizeof(Access));
    receives.emplace_back(incoming.data() + first, heard[rank] * sizeof(Access));
  }
  run(window.team(),
      {.kind = Collective::alltoallv, .send_blocks = sends, .recv_blocks = receives});
  return incoming;
}

void ConflictCheck::at_fence(rma::Window& window) {
  constexpr std::array kNouns = {"put", "get", "accumulate", "atomic get"};
  std::vector<Access> accesses = exchange(window);
  std::ranges::stable_sort(accesses, {}, &Access::begin);
  // Of the accesses so far, the one of each kind that reaches furthest.
  std::array<const Access*, kNouns.size()> furthest{};
  for (const Access& access : accesses) {
    for (const Access* earlier : furthest) {
      if (earlier == nullptr || earlier->end <= access.begin ||
          !conflict(earlier->kind, access.kind)) {
        continue;
      }
      const Origin fence = current_origin();
      const auto describe = [&](const Access& each) {
        return fmt::format("rank {}'s {}{}", each.rank, kNouns[static_cast<std::size_t>(each.kind)],
                           each.origin.at_line(fence));
      };
      return warn_about(fence, [&] {
        return fmt::format(
            "{} and {} both reach byte {} of this rank's window, with no fence "
            "between them, so the result is undefined",
            describe(*earlier), describe(access), access.begin);
      });
    }
    const Access*& alike = furthest[static_cast<std::size_t>(access.kind)];
    if (alike == nullptr || access.end > alike->end) alike = &access;
  }
}

}  // namespace minimpi::c
