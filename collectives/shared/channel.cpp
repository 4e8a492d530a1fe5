#include "collectives/shared/channel.hpp"

#include <algorithm>

#include "runtime/error.hpp"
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

}  // namespace

Channel::Channel(Context& ctx, Grade grade)
    : memory_(*ctx.engine().job().shared_memory),
      pool_(region_pool_of(ctx)),
      grade_(grade),
      crowded_(ctx.engine().job().crowded),
      ring_(region_size(grade)),
      opener_(ctx.team(), ctx.tag(), Context::Form::nonblocking),
      opening_(open(opener_, *this)) {}

Channel::~Channel() {
  // If opening was cut short, it is not known who reads the region, and it is never used again.
  if (state_ == State::open) pool_.release(*own_, grade_, std::move(members_));
}

Task Channel::open(Context& ctx, Channel& channel) {
  std::vector<RegionOffer> offers(static_cast<std::size_t>(ctx.size()));
  offers[static_cast<std::size_t>(ctx.rank())] = channel.make_offer();
  const Call exchange{.kind = Collective::allgather,
                      .in_place = true,
                      .recv = {offers.data(), offers.size() * sizeof(RegionOffer)}};
  const Task exchanging = by_messages(ctx, exchange);
  co_await exchanging;
  channel.take_offers(ctx.comm(), offers);
}

RegionOffer Channel::make_offer() {
  own_ = pool_.acquire(grade_);
  if (own_ == nullptr) return {};
  return {own_->offset, own_->generation};
}

void Channel::take_offers(const Communicator& comm, const std::vector<RegionOffer>& offers) {
  if (std::ranges::count(offers, RegionOffer::kNone, &RegionOffer::offset) != 0) {
    if (own_ != nullptr) pool_.release(*own_, grade_, {});
    state_ = State::refused;
    return;
  }
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    const RegionOffer& offer = offers[static_cast<std::size_t>(rank)];
    const std::byte* region =
        memory_.board(comm.job_rank(rank), offer.offset, region_size(grade_)).data();
    if (offer.generation == 0 && comm.size() <= kMostToPopulate)
      os::populate({region, region_size(grade_)});
    members_.push_back({reinterpret_cast<const Region*>(region), offer.generation});
    if (rank != comm.rank()) peers_.push_back(&memory_.doorbell(comm.job_rank(rank)));
  }
  state_ = State::open;
}

}  // namespace minimpi::shared
