#include "collectives/shared/dispatch.hpp"

namespace minimpi::shared {

Task wait_for_channel(Context& ctx, const Call& call, ChannelProcedure procedure, Channel& channel,
                      Stamp first) {
  Task work;
  {
    Queue::Place place(channel.queue, ctx.engine());
    co_await place.front();
    const auto settled = [&channel] { return channel.opening().done(); };
    co_await ctx.until(settled);
    channel.opening().await_resume();
    work = channel.state() == Channel::State::open ? procedure(ctx, call, channel, first)
                                                   : by_messages(ctx, call);
  }
  co_await work;
}

}  // namespace minimpi::shared
