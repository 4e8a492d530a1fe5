// Members that make different collective calls.
#include <latch>

#include "fixture.hpp"

namespace minimpi::testing {
namespace {

using Ints = std::vector<int>;
// Makes one collective call. The member for which `odd` is true makes another than the rest.
using Disagreement = std::function<void(Group& group, bool odd)>;

constexpr Rank kSize = 3;

// The members in `must_fail` need data from one that they disagree with.
// Others may finish, as a broadcast's root does, and must then fail in their next collective.
void expect_mismatch(std::vector<Group>& parents, const Disagreement& call, Rank odd_rank,
                     const std::vector<Rank>& must_fail) {
  on_threads(kSize, [&](Rank rank) {
    Group group = parents[rank].duplicate();
    Error error = error_of([&] { call(group, rank == odd_rank); });
    if (std::ranges::count(must_fail, rank) == 0 && error.fault() == Fault::none) {
      error = error_of([&] { group.barrier(); });
    }
    EXPECT_EQ(error.fault(), Fault::mismatch) << "rank " << rank << ": " << error.what();
    parents[rank].barrier();
  });
}

class Mismatch : public OnEachTransport {
 protected:
  void expect_everywhere(const Disagreement& call) { expect_mismatch(groups, call, 1, {0, 1, 2}); }

  std::vector<Group> groups = join_threads(kSize, options());
};
INSTANTIATE_ON_EACH_TRANSPORT(Mismatch);

TEST_P(Mismatch, OfLength) {
  for (const auto& [usual, other] :
       {std::pair(4, 2), {4, 0}, {0, 4}, {2, 300'000}, {90'000, 90'001}}) {
    const auto ones = [length = std::array{usual, other}](bool odd) {
      return Ints(length[odd], 1);
    };
    // A member that expects no data need not wait for any.
    const auto expect = [&](const Disagreement& call, Rank odd_rank, std::vector<Rank> readers) {
      std::erase_if(readers, [&](Rank rank) { return ones(rank == odd_rank).empty(); });
      expect_mismatch(groups, call, odd_rank, readers);
    };
    expect([&](Group& group, bool odd) { group.allreduce_value(ones(odd), sum); }, 1, {0, 1, 2});
    const auto allgather = [&](Group& group, bool odd) {
      const Ints own = ones(odd);
      Ints all(kSize * own.size());
      group.iallgather(own, all).wait();
    };
    expect(allgather, 1, {0, 1, 2});
    const auto broadcast = [&](Group& group, bool odd) {
      Ints data = ones(odd);
      group.broadcast(data, 0);
    };
    expect(broadcast, 1, {1});
    expect(broadcast, 0, {1, 2});
  }
}

TEST_P(Mismatch, OfCallOrForm) {
  expect_everywhere([](Group& group, bool odd) {
    odd ? group.barrier() : static_cast<void>(group.allreduce_value(1, sum));
  });
  expect_everywhere(
      [](Group& group, bool odd) { odd ? group.barrier() : group.ibarrier().wait(); });
  expect_mismatch(groups,
                  [](Group& group, bool odd) {
                    int one = 1;
                    odd ? group.scan(one, sum) : group.allreduce(one, sum);
                  },
                  2, {0, 1, 2});
}

TEST_P(Mismatch, OfOperationOrElement) {
  expect_everywhere([](Group& group, bool odd) { group.allreduce_value(1, odd ? max : sum); });
  expect_everywhere([](Group& group, bool odd) {
    odd ? group.allreduce_value(1, std::plus()) : group.allreduce_value(1, sum);
  });
  expect_everywhere([](Group& group, bool odd) {
    odd ? group.allreduce_value(1.0F, sum) : group.allreduce_value(1, sum);
  });
  expect_everywhere([](Group& group, bool odd) {
    std::array<double, kSize> all{};
    odd ? group.allgather(std::array{1, 2}, all) : group.allgather(1.0, all);
  });
}

TEST_P(Mismatch, OfRoot) {
  // Nobody sends.
  expect_everywhere(
      [](Group& group, bool) { group.broadcast_value(7, (group.rank() + 1) % kSize); });
  // Nobody receives.
  expect_mismatch(groups, [](Group& group, bool) { group.broadcast_value(7, group.rank()); }, 1,
                  {});
}

TEST_P(Mismatch, OfOneBlock) {
  for (const auto& [usual, other] : {std::pair(4, 2), {4, 0}, {100'000, 99'999}}) {
    const std::array length{usual, other};
    const auto gather = [&](Group& group, bool odd) {
      const Ints own(length[odd]);
      std::vector<Ints> all(kSize, Ints(length[0]));
      group.gatherv(own, all, 0);
    };
    expect_mismatch(groups, gather, 1, {0});
    const auto scatter = [&](Group& group, bool) {
      std::vector<Ints> all(kSize, Ints(length[0]));
      all[1].resize(length[1]);
      Ints own(length[0]);
      group.scatterv(all, own, 0);
    };
    expect_mismatch(groups, scatter, 1, {1});
    const auto exchange = [&](Group& group, bool odd) {
      std::vector<Ints> out(kSize, Ints(length[0]));
      std::vector<Ints> in = out;
      out[2].resize(length[odd]);
      group.alltoallv(out, in);
    };
    expect_mismatch(groups, exchange, 1, {2});
    expect_everywhere([&](Group& group, bool odd) {
      std::vector<Ints> all(kSize, Ints(length[0]));
      all[2].resize(length[odd]);
      const Ints own = all[group.rank()];
      group.allgatherv(own, all);
    });
  }
}

TEST(MismatchOverMessages, IsFoundThoughTheOthersHaveRunAheadAndDroppedTheGroup) {
  std::vector<Group> parents = join_threads(kSize, {.settings = {{"transport", "tcp"}}});
  std::latch dropped(kSize);
  on_threads(kSize, [&](Rank rank) {
    Group group = parents[rank].duplicate();
    if (rank != 0) {
      for (int i = 0; i < 1000; ++i) group.gather(i, 0);
      group = {};
    }
    dropped.arrive_and_wait();
    if (rank == 0) {
      EXPECT_TRUE(fails(Fault::mismatch, "ranks 0, 1 disagree", [&] { group.gather(1L, 0); }));
    }
    parents[rank].barrier();
  });
}

TEST(MismatchOverMessages, EveryAllreduceAlgorithmNoticesUnequalLengths) {
  for (const char* algorithm : {"basic_linear", "nonoverlapping", "recursive_doubling", "ring",
                                "segmented_ring", "rabenseifner"}) {
    SCOPED_TRACE(algorithm);
    std::vector<Group> groups = join_threads(
        kSize, {.settings = {{"transport", "tcp"}, {"coll.allreduce.algorithm", algorithm}}});
    const auto add = [](Group& group, bool odd) { group.allreduce_value(Ints(odd ? 6 : 9), sum); };
    expect_mismatch(groups, add, 1, {0, 1, 2});
  }
}

TEST(Agreeing, ViewsMatchPlainBuffersOfTheirElements) {
  struct Particle {
    double mass;
    int id;
  };
  run_threads(2, [](Group& group) {
    std::vector<Particle> particles{{1.0, 5}, {2.0, 6}};
    Ints ids(2);
    if (group.rank() == 0) return group.broadcast(Type::of(&Particle::id).over(particles, 2), 0);
    group.broadcast(ids, 0);
    EXPECT_EQ(ids, (Ints{5, 6}));
  });
}

TEST(Version, MembersMustShareIt) {
  const auto join_as = [](const std::array<std::string, 2>& versions) {
    const ReservedPort port;
    std::array<std::string, 2> errors;
    on_threads(2, [&](Rank rank) {
      const Options own{
          .rendezvous = port.text(), .rank = rank, .size = 2, .version = versions[rank]};
      errors[rank] = error_of([&] { join(own).barrier(); }).what();
    });
    return errors;
  };
  for (const std::string& error : join_as({"1.4", "1.4"})) EXPECT_EQ(error, "nothing was thrown");
  for (const std::string other : {"1.5", ""}) {
    const auto errors = join_as({"1.4", other});
    EXPECT_NE(errors[0].find("version=1.4"), std::string::npos) << errors[0];
    EXPECT_NE(errors[1].find("disagree"), std::string::npos) << errors[1];
  }
}

}  // namespace
}  // namespace minimpi::testing
