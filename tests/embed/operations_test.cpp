#include <algorithm>
#include <atomic>
#include <minimpi/algorithm.hpp>
#include <numeric>

#include "fixture.hpp"

namespace minimpi::testing {
namespace {

using Ints = std::vector<int>;
using Strings = std::vector<std::string>;

struct Particle {
  double mass;
  char label;
  int id;
};

static_assert(Readable<const Ints&> && Readable<Particle> && Readable<std::string_view>);
static_assert(!Readable<int*> && !Readable<std::vector<std::string>> &&
              !Readable<std::vector<bool>>);
static_assert(!Readable<std::vector<std::span<int>>>, "those are pointers");
static_assert(Writable<Ints&> && Writable<std::span<int>> && Writable<Particle&>);
static_assert(!Writable<Ints> && !Writable<const Ints&> && !Writable<std::span<const int>>);
static_assert(!std::convertible_to<std::string, LastingInput>, "it would dangle");

class Operations : public OnEachTransport {};
INSTANTIATE_ON_EACH_TRANSPORT(Operations);

TEST_P(Operations, Messages) {
  run(2, [](Group& group) {
    const Ints large(600'000, 7);
    if (group.rank() == 0) {
      group.send(Particle{1.5, 'p', 9}, 1);
      group.send(std::string("hello"), 1, 5);
      group.send(large, 1);
      group.isend(large, 1, 2).wait();
      group.send(Ints{1, 2, 3}, 1);
      group.send(Ints{1, 2, 3}, 1);
      group.send(std::string("odd"), 1);
      group.send(4, kNobody);
      return;
    }
    EXPECT_EQ(group.recv_value<std::string>(0, 5), "hello");
    EXPECT_EQ(group.probe()->bytes, sizeof(Particle));
    EXPECT_EQ(group.recv_value<Particle>(kAnySource).id, 9);
    EXPECT_EQ(group.recv_value<Ints>(0), large);
    Ints room(700'000);
    const Status status = group.irecv(room, kAnySource, kAnyTag).wait();
    EXPECT_EQ(std::tuple(status.source, status.tag, status.bytes), std::tuple(0, 2, 2'400'000));
    EXPECT_EQ(group.recv(room, 0).bytes, 12);
    std::array<int, 3> guarded{0, 0, -1};
    EXPECT_TRUE(fails(Fault::truncated, "from rank 0",
                      [&] { group.recv(std::span(guarded).first(2), 0); }));
    EXPECT_EQ(guarded[2], -1);
    EXPECT_TRUE(fails(Fault::invalid_count, "3-byte", [&] { group.recv_value<Ints>(0); }));
    EXPECT_EQ(group.recv(room, kNobody).source, kNobody);
  });
}

TEST_P(Operations, CollectivesOnValues) {
  run(3, [](Group& group) {
    const Rank rank = group.rank();
    const std::string own(rank * 2, static_cast<char>('a' + rank));
    const Strings all{"", "bb", "cccc"};
    EXPECT_EQ(group.allgather(own), all);
    EXPECT_EQ(group.allgather(rank * rank), (Ints{0, 1, 4}));
    EXPECT_EQ(group.allgather(rank == 1), (std::vector{false, true, false}));
    EXPECT_EQ(group.gather(own, 1), rank == 1 ? all : Strings{});
    EXPECT_EQ(group.gather(rank, 2), (rank == 2 ? Ints{0, 1, 2} : Ints{}));
    EXPECT_EQ(group.scatter(rank == 2 ? all : Strings{}, 2), own);
    EXPECT_EQ(group.scatter(Ints{5, 6, 7}, 0), 5 + rank);
    EXPECT_EQ(group.alltoall(Strings(3, own)), all);
    EXPECT_EQ(group.alltoall(Ints{rank, 10 + rank, 20 + rank}),
              (Ints{10 * rank, 10 * rank + 1, 10 * rank + 2}));
    EXPECT_EQ(group.broadcast_value(own, 1), "bb");
    EXPECT_EQ(group.broadcast_value(rank * 1s, 2, 1min), 2s);
    EXPECT_EQ(group.allreduce_value(rank + 0.5, sum), 4.5);
    EXPECT_EQ(group.allreduce_value(rank == 0 ? 0U : ~0U, min), 0U);
    EXPECT_TRUE(group.allreduce_value(rank == 1, logical_or));
    EXPECT_EQ(group.allreduce_value(std::array{rank, -rank}, max), (std::array{2, 0}));
  });
}

// Evaluates `group.name(...)` or `group.iname(...).wait()`.
#define EITHER_FORM(name, ...) \
  (blocking ? group.name(__VA_ARGS__) : group.i##name(__VA_ARGS__).wait())

void check_moving_collectives(Group& group, bool blocking) {
  const Rank rank = group.rank();
  EITHER_FORM(barrier, 1min);
  Ints all(3, rank);
  EITHER_FORM(broadcast, all, 2);
  EXPECT_EQ(all, Ints(3, 2));
  EITHER_FORM(gather, rank, all, 1);
  EXPECT_EQ(all, (rank == 1 ? Ints{0, 1, 2} : Ints(3, 2)));
  int own = -1;
  EITHER_FORM(scatter, all, own, 1);
  EXPECT_EQ(own, rank);
  all[rank] = 10 + rank;
  EITHER_FORM(allgather, all[rank], all);
  EXPECT_EQ(all, (Ints{10, 11, 12}));
  EITHER_FORM(alltoall, all, all);
  EXPECT_EQ(all, Ints(3, 10 + rank));

  const std::vector<Ints> uneven{{}, {1}, {2, 2}};
  std::vector<Ints> blocks{{}, {0}, {0, 0}};
  EITHER_FORM(gatherv, uneven[rank], blocks, 0);
  EXPECT_EQ(blocks == uneven, rank == 0);
  EITHER_FORM(scatterv, blocks, blocks[rank], 0);
  EXPECT_EQ(blocks[rank], uneven[rank]);
  EITHER_FORM(allgatherv, blocks[rank], blocks);
  EXPECT_EQ(blocks, uneven);
  std::vector<Ints> received(3, Ints(rank));
  EITHER_FORM(alltoallv, uneven, received);
  EXPECT_EQ(received, std::vector(3, uneven[rank]));
}

void check_reductions(Group& group, bool blocking) {
  const Rank rank = group.rank();
  std::vector<float> gradients(300'000, static_cast<float>(rank));
  EITHER_FORM(allreduce, gradients, sum);
  EXPECT_EQ(gradients, std::vector<float>(300'000, 3));
  const Ints in{rank + 1, 1, 2};
  Ints out(3);
  EITHER_FORM(allreduce, in, out, product);
  EXPECT_EQ(out, (Ints{6, 1, 8}));
  out = in;
  EITHER_FORM(reduce, out, sum, 1);
  EXPECT_EQ(out, (rank == 1 ? Ints{6, 3, 6} : in));
  int running = rank + 1;
  EITHER_FORM(scan, running, sum);
  EXPECT_EQ(running, (Ints{1, 3, 6})[rank]);
  int before = 0;
  EITHER_FORM(exclusive_scan, in[0], before, sum);
  EXPECT_EQ(before, (Ints{0, 1, 3})[rank]);
  int share = 0;
  EITHER_FORM(reduce_scatter, in, share, sum);
  EXPECT_EQ(share, (Ints{6, 3, 6})[rank]);
  const std::vector<std::size_t> counts{2, 0, 1};
  Ints shares(counts[rank]);
  EITHER_FORM(reduce_scatterv, in, shares, counts, sum);
  EXPECT_EQ(shares, (std::vector<Ints>{{6, 3}, {}, {6}})[rank]);
}

TEST_P(Operations, CollectivesOnBuffersInBothForms) {
  run(3, [](Group& group) {
    for (const bool blocking : {true, false}) {
      check_moving_collectives(group, blocking);
      check_reductions(group, blocking);
    }
  });
}

TEST_P(Operations, FunctionsGetTheirOperandsInOrder) {
  struct Digits {
    long value;
    int scale;
  };
  const auto append = [](Digits left, Digits right) {
    return Digits{left.value * right.scale + right.value, left.scale * right.scale};
  };
  run(5, [&](Group& group) {
    std::vector<Digits> numbers(20'000, {group.rank() + 1, 10});
    group.iallreduce(numbers, append).wait();
    EXPECT_EQ(std::ranges::count(numbers, 12345, &Digits::value), 20'000);
    Digits prefix{group.rank() + 1, 10};
    group.scan(prefix, append);
    EXPECT_EQ(prefix.value, (Ints{1, 12, 123, 1234, 12345})[group.rank()]);
    const auto heavier = [](auto one, auto other) noexcept {
      return one.mass < other.mass ? other : one;
    };
    const Particle own{group.rank() == 3 ? 9.0 : 1.0, 'p', group.rank()};
    EXPECT_EQ(group.allreduce_value(own, commutative(heavier)).id, 3);
    EXPECT_EQ(group.allreduce_value(group.rank(), std::plus()), 10);
  });
}

TEST_P(Operations, AFunctionThatThrowsFailsOnEveryMember) {
  std::atomic<int> told_of_throw = 0;
  run(3, [&](Group& group) {
    Ints data(100'000, 1);
    const auto picky = [&](int left, int right) {
      if (group.rank() == 0) throw std::range_error("too much");
      return left + right;
    };
    const Error error = error_of([&] { group.allreduce(data, picky); });
    // A member may hear that another has given up before it gets that far itself.
    if (error.fault() != Fault::withdrawn) {
      EXPECT_EQ(error.fault(), Fault::invalid_op);
      ++told_of_throw;
    }
    EXPECT_EQ(group.shrink().size(), 3);
  });
  EXPECT_GE(told_of_throw, 1);
}

TEST_P(Operations, AFunctionMayWaitForAnotherThreadsCall) {
  run(3, [](Group& group) {
    const auto add = [&](int left, int right) {
      std::thread([&] { EXPECT_FALSE(group.probe(0, 5)); }).join();
      return left + right;
    };
    Ints data{1};
    group.allreduce(data, add);
    group.iallreduce(data, add).wait();
    EXPECT_EQ(data, Ints{9});
  });
}

TEST_P(Operations, DerivedTypes) {
  run(2, [](Group& group) {
    Ints matrix(12);
    std::iota(matrix.begin(), matrix.end(), 0);
    const Type column = Type::of<int>().strided(3, 1, 4);
    const Type corner = Type::of<int>().subarray({{3, 1, 2}, {4, 2, 2}});
    std::vector<Particle> particles(2, {1.0 + group.rank(), "ab"[group.rank()], group.rank()});
    if (group.rank() == 0) {
      group.send(column.over(std::span(matrix).subspan(1)), 1);
      group.isend(corner.over(matrix), 1).wait();
    } else {
      EXPECT_EQ(group.recv_value<Ints>(0), (Ints{1, 5, 9}));
      EXPECT_EQ(group.recv_value<Ints>(0), (Ints{6, 7, 10, 11}));
    }
    Request<> sharing =
        group.ibroadcast(Type::of(&Particle::mass, &Particle::id).over(particles, 2), 1);
    sharing.wait();
    EXPECT_EQ(std::tuple(particles[1].mass, particles[1].label, particles[1].id),
              std::tuple(2.0, "ab"[group.rank()], 1));
    group.allreduce(column.over(matrix), sum);
    group.allreduce(column.over(std::span(matrix).subspan(3)), std::multiplies());
    EXPECT_EQ(matrix, (Ints{0, 1, 2, 9, 8, 5, 6, 49, 16, 9, 10, 121}));
    EXPECT_TRUE(fails(Fault::invalid_buffer, "to byte 36 of 32",
                      [&] { column.over(std::span(matrix).subspan(4)); }));
  });
}

TEST_P(Operations, AnAlltoallInPlaceOnAView) {
  run(3, [](Group& group) {
    constexpr int kBlock = 200'000;  // too long to have left before the answer comes
    Ints cells(2 * 3 * kBlock, group.rank());
    const auto even_cells = Type::of<int>().strided(std::ssize(cells) / 2, 1, 2).over(cells);
    group.alltoall(even_cells, even_cells);
    int wrong = 0;
    for (int at = 0; at < std::ssize(cells); ++at) {
      wrong += cells[at] != (at % 2 == 0 ? at / 2 / kBlock : group.rank());
    }
    EXPECT_EQ(wrong, 0);
  });
}

TEST_P(Operations, SplitsAndGrids) {
  run(6, [](Group& group) {
    const Rank rank = group.rank();
    Group half = group.split(rank % 2, -rank);
    EXPECT_EQ(half.allgather(rank), (rank % 2 == 0 ? Ints{4, 2, 0} : Ints{5, 3, 1}));
    EXPECT_EQ(members_of(half), half.allgather(rank));

    Cartesian plane(group, {{0, false}, {0, true}});
    EXPECT_EQ(plane.coordinates(), (Ints{rank / 2, rank % 2}));
    const auto [above, below] = plane.shift(0);
    int from_above = -1;
    plane.exchange(rank, below, from_above, above);
    EXPECT_EQ(from_above, rank < 2 ? -1 : rank - 2);
    EXPECT_EQ(plane.slice({true, false}).allreduce_value(rank, sum), rank % 2 == 0 ? 6 : 9);

    Ints around(4, -1);
    plane.neighbour_allgather(rank, around);
    EXPECT_EQ(around, (Ints{from_above, rank < 4 ? rank + 2 : -1, rank ^ 1, rank ^ 1}));
    const Ints faces{0, 1, 2, 3};
    plane.ineighbour_alltoall(faces, around).wait();
    EXPECT_EQ(around, (Ints{rank < 2 ? -1 : 1, rank < 4 ? 0 : -1, 3, 2}));
    EXPECT_EQ(error_of([&] { plane.slice({true}); }).fault(), Fault::invalid_dims);
    EXPECT_EQ(error_of([&] { Cartesian(group, {{4}}); }).fault(), Fault::invalid_dims);
  });
}

// Every member gets the sum of all the values, by passing them round a ring.
Task ring_sum(Context& ctx, int& value) {
  const Rank next = (ctx.rank() + 1) % ctx.size();
  const Rank previous = (ctx.rank() + ctx.size() - 1) % ctx.size();
  int out = value;
  for (Rank round = 1; round < ctx.size(); ++round) {
    const Scratch in(ctx, sizeof out);
    Exchange passing = ctx.exchange({&out, sizeof out}, next, in, previous);
    co_await passing;
    ctx.copy(in, {&out, sizeof out});
    value += out;
  }
  const Task meeting = delegate(ctx, {.kind = Collective::barrier});
  co_await meeting;
}

TEST_P(Operations, ACollectiveOfTheUsersOwn) {
  run(4, [](Group& group) {
    int value = group.rank();
    const auto algorithm = [&](Context& ctx) { return ring_sum(ctx, value); };
    group.run(algorithm);
    EXPECT_EQ(value, 6);
    group.start(algorithm).wait();
    EXPECT_EQ(value, 24);
  });
}

TEST_P(Operations, ThreadsShareAMember) {
  run(2, [](Group& group) {
    std::vector<Group> own;
    for (int i = 0; i < 4; ++i) own.push_back(group.duplicate());
    on_threads(4, [&](Rank index) {
      for (int round = 0; round < 200; ++round) {
        ASSERT_EQ(own[index].allreduce_value(index + round, sum), 2 * (index + round));
        int echo = -1;
        group.exchange(round, 1 - group.rank(), echo, 1 - group.rank(), index);
        ASSERT_EQ(echo, round);
      }
    });
  });
}

TEST_P(Operations, TheProgressThreadSendsWhileTheCallerIsAway) {
  Options with_thread = options();
  with_thread.progress_thread = true;
  std::vector<Group> groups = join_threads(2, with_thread);
  const Ints large(2'000'000, 3);
  Request<> sending = groups[0].isend(large, 1);
  EXPECT_EQ(groups[1].recv_value<Ints>(0, 0, 1min), large);
  int one = 1;
  Request<> adding = groups[0].iallreduce(one, sum);
  int two = 2;
  groups[1].iallreduce(two, sum, 1min).wait();
  adding.wait();
  EXPECT_EQ(std::pair(one, two), std::pair(3, 3));
}

TEST(Arguments, BadOnesAreRefused) {
  run_threads(2, [](Group& group) {
    Ints three(3);
    Ints four(4);
    std::vector<float> floats(1);
    EXPECT_TRUE(fails(Fault::invalid_rank, "no rank 2", [&] { group.send(1, 2); }));
    EXPECT_TRUE(fails(Fault::invalid_argument, "tag -1", [&] { group.recv(three, 0, -1); }));
    EXPECT_EQ(group.allreduce_value(1, sum, std::chrono::hours::max()), 2);
    group.send(1, 1 - group.rank());
    group.recv(three, 1 - group.rank());  // both have their sum, so the group may break
    EXPECT_TRUE(fails(Fault::invalid_root, "root -1", [&] { group.broadcast(three, -1); }));
    EXPECT_TRUE(fails(Fault::invalid_count, "should have 8", [&] { group.allgather(1, three); }));
    EXPECT_TRUE(fails(Fault::invalid_count, "evenly", [&] { group.alltoall(three, three); }));
    EXPECT_TRUE(fails(Fault::invalid_count, "3 blocks", [&] { group.allgatherv(1, three); }));
    EXPECT_TRUE(fails(Fault::invalid_count, "output", [&] { group.allreduce(three, four, sum); }));
    EXPECT_TRUE(fails(Fault::invalid_op, "not defined", [&] { group.allreduce(floats, bit_or); }));
    EXPECT_TRUE(fails(Fault::invalid_buffer, "overlap", [&] {
      group.allreduce(std::span(four).first(2), std::span(four).subspan(1, 2), sum);
    }));
    EXPECT_TRUE(fails(Fault::invalid_argument, "moved from", [&] { Group().barrier(); }));
  });
}

TEST(Arguments, OneViewCannotBeBothSentAndReceived) {
  Group group = std::move(join_threads(1).front());
  std::vector<Particle> particles(2, {1.0, 'p', 7});
  const auto ids = Type::of(&Particle::id).over(particles, 2);
  const auto masses = Type::of(&Particle::mass).over(particles, 2);
  EXPECT_EQ(group.exchange(ids, 0, masses, 0).bytes, 2 * sizeof(int));
  EXPECT_TRUE(fails(Fault::invalid_buffer, "overlap", [&] { group.exchange(ids, 0, ids, 0); }));
  EXPECT_TRUE(fails(Fault::invalid_buffer, "overlap", [&] { group.alltoallv({ids}, {ids}); }));
}

TEST(Arguments, AMistakeAtTheRootAloneNeverLeavesItARoundBehind) {
  std::vector<Group> groups = join_threads(2);
  Ints none;
  Ints two(2);
  Ints three(3);
  const int value = 1;
  const Request<> ahead = groups[1].igather(value, none, 0);
  EXPECT_TRUE(
      fails(Fault::invalid_count, "should have 8", [&] { groups[0].gather(value, three, 0); }));
  EXPECT_THROW(groups[0].gather(value, two, 0, 1min), Error);
}

}  // namespace
}  // namespace minimpi::testing
