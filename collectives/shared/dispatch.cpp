#include "collectives/shared/dispatch.hpp"

namespace minimpi::shared {

Task wait_for_regions(Context& ctx, const Call& call, RegionProcedure procedure,
                      TeamRegions& regions, Stamp first) {
  Task work;
  {
    CallQueue::Entry entry(regions.queue, ctx);
    co_await entry.front();
    const auto settled = [&regions] { return regions.opening().done(); };
    co_await ctx.until(settled);
    regions.opening().await_resume();
    work = regions.state() == TeamRegions::State::open ? procedure(ctx, call, regions, first)
                                                       : by_messages(ctx, call);
  }
  co_await work;
}

}  // namespace minimpi::shared
