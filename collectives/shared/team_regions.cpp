#include "collectives/shared/team_regions.hpp"

#include <algorithm>

#include "collectives/selection/selector.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/os/memory.hpp"

namespace minimpi::shared {
namespace {

// With more ranks, each reads too little of the others' regions to make mapping them all pay.
constexpr Rank kMostToPopulate = 16;

RegionPool& region_pool_of(Context& ctx) {
  std::unique_ptr<Attachment>& pool = ctx.team().workspace().attachment();
  if (!pool) {
    const Rank self = ctx.comm().job_rank(ctx.rank());
    pool = std::make_unique<RegionPool>(*ctx.engine().job().shared_memory, self);
  }
  return static_cast<RegionPool&>(*pool);
}

// Where this rank runs now. A team that is all one top group need not know.
os::CpuLocation own_location(const Context& ctx) {
  if (static_cast<std::size_t>(ctx.size()) <= kLargestTopGroup) return {};
  const auto& pretended = ctx.team().workspace().policy()->pretended_machine();
  if (!pretended) return os::locate_cpu(os::current_cpu());
  const int cache = ctx.comm().job_rank(ctx.rank()) / pretended->cores_per_cache;
  return {cache / pretended->caches_per_socket % pretended->sockets,
          cache % pretended->caches_per_socket};
}

}  // namespace

TeamRegions::TeamRegions(Context& ctx, SizeClass size_class)
    : memory_(*ctx.engine().job().shared_memory),
      pool_(region_pool_of(ctx)),
      size_class_(size_class),
      crowded_(ctx.engine().job().crowded),
      optimizations_(ctx.team().selector().policy().optimizations()),
      ring_(region_size(size_class)),
      opener_(ctx.team(), ctx.tag(), Context::Form::nonblocking),
      opening_(open(opener_, *this)) {}

TeamRegions::~TeamRegions() {
  // If opening was cut short, it is not known who reads the region, and it is never used again.
  if (state_ == State::open) pool_.release(*own_, size_class_, std::move(members_));
}

Task TeamRegions::open(Context& ctx, TeamRegions& regions) {
  std::vector<Announcement> all(static_cast<std::size_t>(ctx.size()));
  regions.own_ = regions.pool_.acquire(regions.size_class_);
  if (const Region* own = regions.own_)
    all[static_cast<std::size_t>(ctx.rank())] = {own->offset, own->generation, own_location(ctx)};
  const Call exchange{.kind = Collective::allgather,
                      .in_place = true,
                      .recv = {all.data(), all.size() * sizeof(Announcement)}};
  const Task exchanging = by_messages(ctx, exchange);
  co_await exchanging;
  regions.map_regions(ctx.comm(), all);
}

void TeamRegions::map_regions(const Communicator& comm,
                              const std::vector<Announcement>& announcements) {
  if (std::ranges::count(announcements, Announcement::kNoRegion, &Announcement::offset) != 0) {
    if (own_ != nullptr) pool_.release(*own_, size_class_, {});
    state_ = State::refused;
    return;
  }
  members_.reserve(announcements.size());
  locations_.reserve(announcements.size());
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    const auto& [offset, generation, location] = announcements[static_cast<std::size_t>(rank)];
    const Bytes region = memory_.board(comm.job_rank(rank), offset, region_size(size_class_));
    if (generation == 0 && comm.size() <= kMostToPopulate) os::populate(region);
    members_.push_back({reinterpret_cast<Region*>(region.data()), generation});
    locations_.push_back(location);
  }
  state_ = State::open;
}

void TeamRegions::ring_doorbells() {
  const Communicator& comm = opener_.comm();
  own_->sleepers.take_all([&](Rank sleeper) {
    if (sleeper >= comm.size()) return;  // left from the region's last use, by a larger team
    ++lines_read_;
    memory_.doorbell(comm.job_rank(sleeper)).ring();
  });
}

const CacheTree& TeamRegions::tree(bool in_rank_order) {
  std::optional<CacheTree>& tree = trees_[in_rank_order ? 1 : 0];
  if (!tree) {
    tree = in_rank_order ? tree_in_rank_order(opener_.rank(), locations_)
                         : tree_by_location(opener_.rank(), locations_);
  }
  return *tree;
}

}  // namespace minimpi::shared
