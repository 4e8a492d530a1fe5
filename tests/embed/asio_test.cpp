#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/version.hpp>
#include <minimpi/asio.hpp>
#if ASIO_VERSION >= 103100
#include <asio/as_tuple.hpp>
#include <asio/cancel_after.hpp>
#include <asio/cancel_at.hpp>
#include <asio/deferred.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/redirect_error.hpp>
#endif

#include "fixture.hpp"

namespace minimpi::testing {
namespace {

class Async : public OnEachTransport {
 protected:
  // Runs `action` on the loop, long after any request has gone to the progress thread.
  void later(std::function<void()> action) {
    timer.expires_after(20ms);
    timer.async_wait([due = std::move(action)](std::error_code) { due(); });
  }

  std::vector<Group> groups = join_threads(3, options());
  asio::io_context loop;
  asio::steady_timer timer{loop};
};
INSTANTIATE_ON_EACH_TRANSPORT(Async);

asio::awaitable<void> add_then_shrink(Group& group, std::vector<int>& data) {
  for (int round = 0; round < 3; ++round) {
    auto adding = async(group.iallreduce(data, sum), asio::use_awaitable);
    co_await std::move(adding);
  }
  if (group.rank() == 0) {
    group = {};
    co_return;
  }
  try {
    auto meeting = async(group.ibarrier(), asio::use_awaitable);
    co_await std::move(meeting);
  } catch (const std::system_error& error) {
    data[0] = rank_of(error.code()).value_or(-1);
  }
  auto shrinking = async(group.ishrink(), asio::use_awaitable);
  group = co_await std::move(shrinking);
}

// One thread runs all the members, so this would hang if any of them blocked it.
TEST_P(Async, CoroutinesShareOneLoop) {
  std::vector<std::vector<int>> data(3, std::vector<int>(400'000, 1));
  for (const Rank rank : {0, 1, 2}) {
    asio::co_spawn(loop, add_then_shrink(groups[rank], data[rank]),
                   [](const std::exception_ptr& error) { EXPECT_FALSE(error); });
  }
  loop.run();
  for (const Rank rank : {1, 2}) {
    EXPECT_EQ(std::pair(data[rank].front(), data[rank].back()), std::pair(0, 27));
    EXPECT_EQ(members_of(groups[rank]), (std::vector{1, 2}));
  }
}

TEST_P(Async, HandlersRunLaterAndOnTheirOwnExecutor) {
  const auto strand = asio::make_strand(loop);
  int number = 0;
  int calls = 0;
  async(groups[0].irecv(number, kAnySource),
        asio::bind_executor(strand, [&](std::error_code error, Status status) {
          EXPECT_TRUE(!error && strand.running_in_this_thread());
          EXPECT_EQ(std::pair(number, status.source), std::pair(8, 2));
          ++calls;
        }));
  async(loop.get_executor(), groups[0].isend(calls, 1), [&](std::error_code) { ++calls; });
  EXPECT_EQ(calls, 0);
  later([&] { groups[2].send(8, 0); });
  loop.run();
  EXPECT_EQ(calls, 2);
}

TEST_P(Async, SlotsCancelAndDeadlinesExpire) {
  asio::cancellation_signal early;
  asio::cancellation_signal late;
  std::array<int, 3> numbers{};
  std::array<std::error_code, 3> errors;
  const auto receive = [&](int index, asio::cancellation_slot slot, const Limit& limit) {
    async(loop.get_executor(), groups[0].irecv(numbers[index], 1, index, limit),
          asio::bind_cancellation_slot(
              slot, [&, index](std::error_code error, Status) { errors[index] = error; }));
  };
  receive(0, early.slot(), {});
  receive(1, late.slot(), {});
  receive(2, {}, 30ms);
  early.emit(asio::cancellation_type::terminal);
  later([&] { late.emit(asio::cancellation_type::terminal); });
  loop.run();
  EXPECT_EQ(errors[0], asio::error::operation_aborted);
  EXPECT_EQ(errors[1], Fault::cancelled);
  EXPECT_EQ(errors[2], Fault::deadline);
  EXPECT_EQ(errors[2].message(), "rank 1 did not answer by the deadline");
  EXPECT_FALSE(late.slot().has_handler());
}

#if ASIO_VERSION >= 103100
asio::awaitable<void> give_up_in_every_way(Group& group) {
  using asio::experimental::awaitable_operators::operator||;
  const auto executor = co_await asio::this_coro::executor;
  int number = 0;
  const auto receive = [&] { return group.irecv(number, 1); };

  auto timed = async(receive(), asio::cancel_after(1ms, asio::as_tuple(asio::use_awaitable)));
  const auto outcome = co_await std::move(timed);
  EXPECT_EQ(std::get<0>(outcome), asio::error::operation_aborted);

  std::error_code error;
  auto deferred = async(executor, receive(), asio::cancel_at(Limit::Clock::now() + 1ms));
  auto redirected = std::move(deferred)(asio::redirect_error(asio::use_awaitable, error));
  co_await std::move(redirected);
  EXPECT_EQ(error, asio::error::operation_aborted);

  asio::steady_timer timer(executor, 1ms);
  auto race = async(receive(), asio::use_awaitable) || timer.async_wait(asio::use_awaitable);
  const auto winner = co_await std::move(race);
  EXPECT_EQ(winner.index(), 1);

  group.send(5, 0);
  auto in_time = async(group.irecv(number, 0), asio::cancel_after(1h, asio::use_awaitable));
  co_await std::move(in_time);
  EXPECT_EQ(number, 5);
}

TEST_P(Async, TimedTokensCancel) {
  int ends = 0;
  asio::co_spawn(loop, give_up_in_every_way(groups[0]),
                 [&](const std::exception_ptr& error) { ends += error ? 0 : 1; });
  async(loop.get_executor(), groups[1].ibarrier(),
        asio::cancel_after(timer, 1ms, [&](std::error_code error) {
          EXPECT_EQ(error, asio::error::operation_aborted);
          ++ends;
        }));
  loop.run();
  EXPECT_EQ(ends, 2);
}
#endif

}  // namespace
}  // namespace minimpi::testing
