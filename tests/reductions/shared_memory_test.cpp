// Ranks are threads here, on the real transports.

#include <atomic>
#include <bit>
#include <latch>

#include "collectives/execution.hpp"
#include "collectives/ops/reducer.hpp"
#include "collectives/settings.hpp"
#include "collectives/shared/state.hpp"
#include "tests/support/thread_job.hpp"

namespace minimpi {
namespace {

using Changes = std::vector<std::pair<std::string, std::string>>;

void run_team(Rank size, const Changes& changes, const std::function<void(Team&)>& body) {
  Settings settings = default_settings();
  for (const auto& [key, value] : changes) settings.set(key, value);
  testing::run_thread_job(size, settings, [&](Runtime& runtime) {
    Workspace workspace(runtime.world(), runtime.settings());
    Team team(workspace, runtime.world());
    body(team);
  });
}

template <class T>
Payload payload_of(const std::vector<T>& values) {
  return {values.data(), values.size() * sizeof(T)};
}

// Sums of these depend on the order in nearly every element. They repeat, to be cheap to check.
constexpr std::size_t kPeriod = 24;
double awkward_term(Rank rank, std::size_t index) {
  constexpr std::array kTerms = {1e16, 1.0, -1e16, 1.0, 3.0, -0.1, 1e8, 0.7};
  const std::uint64_t mixed = derive_context(static_cast<ContextId>(rank), index % kPeriod);
  return kTerms[mixed % kTerms.size()];
}

// The documented tree: neighbours pairwise, again and again.
double pairwise_sum(std::vector<double> terms) {
  for (std::size_t gap = 1; gap < terms.size(); gap *= 2) {
    for (std::size_t at = 0; at + gap < terms.size(); at += 2 * gap) terms[at] += terms[at + gap];
  }
  return terms.front();
}

// For ranks dealt round-robin onto hosts.
std::vector<double> documented_sums(Rank ranks, Rank hosts) {
  std::vector<double> sums;
  for (std::size_t index = 0; index < kPeriod; ++index) {
    std::vector<double> of_hosts;
    for (Rank host = 0; host < hosts; ++host) {
      std::vector<double> terms;
      for (Rank rank = host; rank < ranks; rank += hosts)
        terms.push_back(awkward_term(rank, index));
      of_hosts.push_back(pairwise_sum(terms));
    }
    sums.push_back(pairwise_sum(of_hosts));
  }
  return sums;
}

void expect_documented_order(Rank size, const Changes& changes, Rank hosts = 1) {
  run_team(size, changes, [&](Team& team) {
    const Rank rank = team.comm().rank();
    const Reducer sum(Builtin::sum, predefined(Predefined::c_double));
    for (const std::size_t block : {1, 50, 5000}) {
      std::vector<double> in(block * static_cast<std::size_t>(size));
      for (std::size_t at = 0; at < in.size(); ++at) in[at] = awkward_term(rank, at);

      const auto expect = [&](Collective kind, Rank operands, Rank levels) {
        const bool scattered = kind == Collective::reduce_scatter_block;
        std::vector<double> out(scattered ? block : in.size());
        const Call call{.kind = kind,
                        .root = kind == Collective::reduce ? size - 1 : 0,
                        .send = payload_of(in),
                        .recv = payload_of(out),
                        .reducer = &sum};
        run(team, call);
        if (operands == 0) return;
        const std::vector<double> sums = documented_sums(operands, levels);
        std::size_t index = scattered ? block * static_cast<std::size_t>(rank) : 0;
        std::size_t wrong = 0;
        for (const double result : out) wrong += result != sums[index++ % kPeriod] ? 1 : 0;
        EXPECT_EQ(wrong, 0U) << name_of(kind) << " of " << in.size() << " on rank " << rank;
      };
      expect(Collective::allreduce, size, hosts);
      expect(Collective::reduce, rank == size - 1 ? size : 0, hosts);
      expect(Collective::reduce_scatter_block, size, hosts);
      expect(Collective::scan, rank + 1, 1);
      expect(Collective::exscan, rank, 1);
    }
  });
}

TEST(RepeatableSums, TheTermsTellOrdersApart) {
  EXPECT_NE(documented_sums(7, 1), documented_sums(7, 2));
  EXPECT_NE(documented_sums(7, 1), documented_sums(7, 3));
}

TEST(RepeatableSums, OneHost) {
  for (Rank size = 2; size <= 8; ++size) expect_documented_order(size, {});
}

TEST(RepeatableSums, EverySharedMemoryAlgorithm) {
  for (const auto& [whole, prefix] :
       {std::pair{"shared_flat", "shared_flat"}, {"shared_sliced", "shared_blocks"}}) {
    expect_documented_order(7, {{"coll.allreduce.algorithm", whole},
                                {"coll.reduce.algorithm", whole},
                                {"coll.scan.algorithm", prefix},
                                {"coll.exscan.algorithm", prefix}});
  }
}

TEST(RepeatableSums, OnManyCoresWhoseCachesHoldNoPowerOfTwo) {
  expect_documented_order(19,
                          {{"test.cpus", "19"}, {"test.topology", "2x2x6"}, {"wait.spin_us", "0"}});
}

TEST(RepeatableSums, OverTcp) { expect_documented_order(7, {{"transport", "tcp"}}); }

TEST(RepeatableSums, WithinHostsAndThenAcross) {
  expect_documented_order(7, {{"test.hosts", "2"}}, 2);
  expect_documented_order(7, {{"test.hosts", "3"}}, 3);
  expect_documented_order(4, {{"test.hosts", "3"}}, 3);
}

TEST(RepeatableSums, WhateverThePlacementOnRequest) {
  expect_documented_order(7, {{"test.hosts", "3"}, {"coll.reproducible", "true"}});
}

const Changes kFlags = {{"coll.barrier.algorithm", "shared_flags"},
                        {"coll.bcast.algorithm", "shared_slots"},
                        {"coll.allreduce.algorithm", "shared_flat"}};
constexpr Call kBarrier{};

Fault fault_of(Team& team, const Call& call) {
  try {
    run(team, call);
    return Fault::none;
  } catch (const Error& error) {
    return error.fault();
  }
}

bool has_open_regions(Team& team) {
  return shared::State::in(team.attachment()).regions[0]->state() ==
         shared::TeamRegions::State::open;
}

TEST(SharedRegions, ARingRewindsOnlyOverFinishedSlots) {
  constexpr std::size_t kSize = 10000;
  shared::SlotRing ring(shared::region_size(shared::SizeClass::large));
  const auto claim = [&](shared::Stamp stamp, shared::Stamp all_finished) {
    ring.rewind(kSize, all_finished);
    return ring.claim(stamp << shared::kStepBits, kSize);
  };
  const auto up_to = [](shared::Stamp call) { return (call + 1) << shared::kStepBits; };
  const std::size_t start = claim(1, 0);
  EXPECT_GT(claim(2, 0), start);
  EXPECT_GT(claim(3, up_to(1)), start) << "the second slot shares a page with the first";
  EXPECT_EQ(ring.free_at(), 0U);
  EXPECT_EQ(claim(4, up_to(2)), start);
  EXPECT_LE(ring.free_at(), up_to(2));
}

TEST(SharedRegions, RanksAgreeWhenOneRunsOutAndRegionsComeBack) {
  run_team(3, kFlags, [](Team& world) {
    run(world, kBarrier);
    std::vector<std::unique_ptr<Team>> pairs;
    for (ContextId context = 1; world.comm().rank() != 2 && context <= 100; ++context) {
      pairs.push_back(
          std::make_unique<Team>(world.workspace(), world.comm().view(std::array{0, 1}, context)));
      run(*pairs.back(), kBarrier);
    }
    Team starved(world, 101);
    run(starved, kBarrier);
    EXPECT_FALSE(has_open_regions(starved));

    pairs.clear();
    run(world, kBarrier);
    for (ContextId context = 102; context <= 300; ++context) {
      Team passing(world, context);
      run(passing, kBarrier);
      ASSERT_TRUE(has_open_regions(passing));
    }
  });
}

TEST(SharedRegions, ARegionIsNotReusedWhileAPeerMayReadIt) {
  std::latch root_has_moved_on(1);
  run_team(3, kFlags, [&](Team& world) {
    const Rank rank = world.comm().rank();
    std::vector<int> data{rank == 0 ? 42 : 0};
    const Call bcast{.kind = Collective::bcast, .recv = payload_of(data)};
    {
      Team first(world, 1);
      run(first, kBarrier);
      if (rank == 2) root_has_moved_on.wait();
      run(first, bcast);
      EXPECT_EQ(data[0], 42);
    }
    if (rank == 2) return;
    Team second(world.workspace(), world.comm().view(std::array{0, 1}, 2));
    run(second, kBarrier);
    data[0] = 43;
    run(second, bcast);
    if (rank == 0) root_has_moved_on.count_down();
  });
}

TEST(SharedRegions, ADeadPeerEndsAWaitForPostsOrForRoom) {
  for (const bool waits_for_room : {false, true}) {
    std::vector<std::jthread> ranks;
    for (auto& bootstrap : thread_bootstraps(3)) {
      ranks.emplace_back([&, own = std::move(bootstrap)]() mutable {
        Settings settings = default_settings();
        for (const auto& [key, value] : kFlags) settings.set(key, value);
        Runtime runtime(std::move(own), settings);
        Workspace workspace(runtime.world(), runtime.settings());
        Team team(workspace, runtime.world());
        run(team, kBarrier);
        if (runtime.world().rank() == 2) return;  // without shutting down, as if it had died

        const Call call = waits_for_room ? Call{.kind = Collective::bcast} : kBarrier;
        Fault fault = Fault::none;
        for (int calls = 0; calls < 1000 && fault == Fault::none; ++calls)
          fault = fault_of(team, call);
        EXPECT_EQ(fault, Fault::peer_died);
      });
    }
  }
}

TEST(SharedRegions, APeerThatLeftEndsAWait) {
  run_team(2, kFlags, [](Team& team) {
    run(team, kBarrier);
    if (team.comm().rank() == 0) {
      EXPECT_EQ(fault_of(team, kBarrier), Fault::peer_left);
    }
  });
}

void expect_usable_after_withdrawals(bool opened_before) {
  std::latch withdrawn(1);
  run_team(2, kFlags, [&](Team& team) {
    if (opened_before) run(team, kBarrier);
    std::vector<int> data{team.comm().rank() == 1 ? 42 : 0};
    const Call bcast{.kind = Collective::bcast, .root = 1, .recv = payload_of(data)};
    if (team.comm().rank() == 1) {
      withdrawn.wait();
      for (int calls = 0; calls < 3; ++calls) run(team, bcast);
    } else {
      // One runs, and two are queued.
      std::array<std::optional<Execution>, 3> calls;
      for (auto& call : calls) call.emplace(team, bcast).start();
      calls[1].reset();
      calls[0].reset();
      withdrawn.count_down();
      team.comm().engine().wait_until([&] { return calls[2]->done(); });
      EXPECT_EQ(data[0], 42);
    }
    run(team, kBarrier);
  });
}

TEST(SharedRegions, WithdrawnCallsLeaveTheRegionsUsable) {
  expect_usable_after_withdrawals(true);
  expect_usable_after_withdrawals(false);
}

TEST(SharedRegions, MismatchedCallsAreErrors) {
  run_team(2, kFlags, [](Team& team) {
    const Reducer sum(Builtin::sum, predefined(Predefined::c_int));
    std::vector<int> data(team.comm().rank() == 0 ? 10 : 20);
    const Call allreduce{
        .kind = Collective::allreduce, .in_place = true, .recv = payload_of(data), .reducer = &sum};
    EXPECT_EQ(fault_of(team, allreduce), Fault::truncated);
    EXPECT_EQ(fault_of(team, team.comm().rank() == 0 ? allreduce : kBarrier),
              Fault::invalid_argument);
    EXPECT_EQ(fault_of(team, kBarrier), Fault::none);
  });
}

}  // namespace
}  // namespace minimpi
