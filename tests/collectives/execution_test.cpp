// The three forms of a collective, and the ways that it can end.

#include <gtest/gtest.h>

#include "collectives/selection/selector.hpp"
#include "collectives/settings.hpp"
#include "tests/collectives/trial.hpp"
#include "tests/support/thread_job.hpp"

namespace minimpi::testing {
namespace {

VirtualNetwork::Options unbuffered() { return {.model = {.eager_below = 0}, .shuffle = 3}; }

void drain(VirtualJob& job) {
  while (job.network().step()) {
  }
}

Fault fault_of(const Execution& execution) {
  try {
    execution.check();
  } catch (const Error& error) {
    return error.fault();
  }
  return Fault::none;
}

TEST(Execution, PersistentOnesMayStartInAnyOrderAndAgain) {
  VirtualJob job(5, unbuffered(), Settings());
  const Trial trials[] = {Trial({.kind = Collective::allreduce, .size = 5, .seed = 1}),
                          Trial({.kind = Collective::allreduce, .size = 5, .seed = 2})};
  std::deque<Execution> executions;
  int endings = 0;
  for (Rank rank = 0; rank < 5; ++rank) {
    for (const Trial& trial : trials) {
      executions.emplace_back(job.team(rank), trial.call(rank), Execution::Form::persistent)
          .when_done([&] { ++endings; });
    }
  }
  for (int round = 1; round <= 3; ++round) {
    for (int i = 0; i < 10; ++i) executions[i ^ (i / 2 + round) % 2].start();
    drain(job);
    EXPECT_EQ(endings, 10 * round);
    for (const Trial& trial : trials) EXPECT_EQ(trial.mistakes(), "");
  }
}

TEST(Execution, ItsCallbackMayDestroyIt) {
  VirtualJob job(2, unbuffered(), Settings());
  auto waiting = std::make_unique<Execution>(job.team(0), Call());
  waiting->when_done([&] { waiting.reset(); });
  waiting->start();
  run(job.team(1), Call());
  drain(job);
  EXPECT_EQ(waiting, nullptr);
}

TEST(Execution, AWithdrawnOneLeavesItsBufferAlone) {
  VirtualJob job(2, {}, Settings());
  int values[] = {7, 0};
  const auto bcast = [&](Rank rank) {
    return Call{.kind = Collective::bcast, .recv = {&values[rank], sizeof(int)}};
  };
  Execution receiver(job.team(1), bcast(1));
  receiver.start();
  receiver.withdraw(std::make_exception_ptr(Error(Fault::deadline, "too late")));
  run(job.team(0), bcast(0));
  drain(job);
  EXPECT_EQ(fault_of(receiver), Fault::deadline);
  EXPECT_EQ(values[1], 0);
}

TEST(Execution, TruncationIsReportedAndLeavesNobodyWaiting) {
  VirtualJob job(4, unbuffered(), forcing({&find_algorithm(Collective::bcast, "pipeline")}));
  int values[4][2] = {{7, 8}};
  std::deque<Execution> executions;
  for (Rank rank = 0; rank < 4; ++rank) {
    const Payload buffer(values[rank], rank == 1 ? sizeof(int) : 2 * sizeof(int));
    executions.emplace_back(job.team(rank), Call{.kind = Collective::bcast, .recv = buffer})
        .start();
  }
  drain(job);
  EXPECT_TRUE(std::ranges::all_of(executions, &Execution::done));
  EXPECT_EQ(fault_of(executions[1]), Fault::truncated);
  EXPECT_EQ(values[1][1], 0);
}

TEST(Execution, ABlockingCallFailsIfAnyMemberHasDied) {
  VirtualJob job(3, {}, Settings());
  job.network().kill(2);
  try {
    run(job.team(1), {.kind = Collective::bcast});  // It would wait for rank 0 alone.
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.fault(), Fault::peer_died);
  }
}

TEST(Execution, TheHistoryTellsKindsAndRootsApart) {
  VirtualJob job(4, {}, Settings());
  job.team(0).initiate({.kind = Collective::bcast, .root = 1}, false);
  job.team(1).initiate({.kind = Collective::bcast, .root = 1}, false);
  job.team(2).initiate({.kind = Collective::bcast, .root = 2}, false);
  job.team(3).initiate({.kind = Collective::reduce, .root = 1}, false);
  EXPECT_EQ(job.team(0).history(), job.team(1).history());
  EXPECT_NE(job.team(0).history(), job.team(2).history());
  EXPECT_NE(job.team(0).history(), job.team(3).history());
}

TEST(Execution, MaxRequestsBoundsWhatALeafPilesUp) {
  const Trial trial({.kind = Collective::reduce, .size = 2, .count = 10});
  for (const int limit : {0, 3}) {
    VirtualJob job(2, {},
                   forcing({&find_algorithm(Collective::reduce, "pipeline"),
                            {.segment_size = 8, .max_requests = limit}}));
    Execution leaf(job.team(1), trial.call(1));
    leaf.start();
    drain(job);
    int piled = 0;
    for (const Communicator& root = job.team(0).comm(); Arrival* arrival = root.probe(1, kAnyTag);
         ++piled) {
      root.claim(*arrival);
    }
    EXPECT_EQ(piled, limit == 0 ? 10 : limit);
  }
}

// Every algorithm at once, each on a team of its own.
TEST(RealTransports, CarryEveryAlgorithmWithAllInFlight) {
  constexpr Rank kSize = 4;
  const std::vector<const Algorithm*> algorithms = message_algorithms();
  for (const std::string transport : {"shm", "tcp"}) {
    std::deque<Trial> trials;
    for (unsigned seed = 0; seed < algorithms.size(); ++seed) {
      trials.emplace_back(TrialPlan{.kind = algorithms[seed]->collective,
                                    .size = kSize,
                                    .root = 0,
                                    .count = 700,
                                    .in_place = seed % 3 == 0,
                                    .gaps = seed % 2 == 0,
                                    .seed = seed});
    }
    Settings settings = default_settings();
    settings.set("transport", transport);
    settings.set(transport + ".eager_limit", "4K");
    run_thread_job(kSize, settings, [&](Runtime& runtime) {
      const Rank rank = runtime.world().rank();
      Workspace workspace(runtime.world(), runtime.settings());
      std::deque<Team> teams;
      std::deque<Execution> executions;
      for (std::size_t i = 0; i < algorithms.size(); ++i) {
        Team& team = teams.emplace_back(workspace, runtime.world().view(i + 1));
        team.apply({{fmt::format("coll.{}.algorithm", name_of(algorithms[i]->collective)),
                     std::string(algorithms[i]->name)}});
        executions.emplace_back(team, trials[i].call(rank)).start();
      }
      for (std::size_t i = 0; i < algorithms.size(); ++i) {
        runtime.world().engine().wait_until([&] { return executions[i].done(); });
        executions[i].check();
        EXPECT_EQ(trials[i].mistakes(rank), "") << algorithms[i]->name << " over " << transport;
      }
    });
  }
}

TEST(RealTransports, CarryBlocksLongerThanAPieceOfCopying) {
  Settings settings = default_settings();
  settings.set("transport", "tcp");
  for (const auto kind :
       {Collective::gather, Collective::scatter, Collective::allgather, Collective::alltoall}) {
    const Trial trial(
        {.kind = kind, .size = 2, .count = 140000, .gaps = kind == Collective::gather});
    run_thread_job(2, settings, [&](Runtime& runtime) {
      Workspace workspace(runtime.world(), runtime.settings());
      Team team(workspace, runtime.world());
      run(team, trial.call(runtime.world().rank()));
    });
    EXPECT_EQ(trial.mistakes(), "");
  }
}

// As if one path named a different file on each host.
TEST(RealTransports, RanksThatReadDifferentRulesAreRefused) {
  run_thread_job(2, Settings(), [](Runtime& runtime) {
    Settings settings = default_settings();
    settings.set("coll.rules_file",
                 runtime.world().rank() == 0 ? SAMPLES "/classic.rules" : SAMPLES "/tuned_v1.json");
    EXPECT_THROW(Workspace(runtime.world(), settings), Error);
  });
}

}  // namespace
}  // namespace minimpi::testing
