#include <sys/resource.h>

#include <cstdlib>
#include <latch>
#include <map>
#include <mutex>

#include "fixture.hpp"

namespace minimpi::testing {
namespace {

class MapStore {
 public:
  Store under(const std::string& prefix) {
    return {prefix,
            [this](const std::string& key, const std::string& value) {
              const std::lock_guard lock(mutex_);
              values_[key] = value;
            },
            [this](const std::string& key) {
              const std::lock_guard lock(mutex_);
              const auto entry = values_.find(key);
              return entry != values_.end() ? std::optional(entry->second) : std::nullopt;
            }};
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
};

class Variables {
 public:
  explicit Variables(std::map<std::string, std::string> values) : values_(std::move(values)) {
    for (const auto& [name, value] : values_) ::setenv(name.c_str(), value.c_str(), 1);
  }
  ~Variables() {
    for (const auto& entry : values_) ::unsetenv(entry.first.c_str());
  }

 private:
  std::map<std::string, std::string> values_;
};

void join_and_count(const Options& options) {
  Group group = join(options);
  EXPECT_EQ(group.rank(), options.rank);
  EXPECT_EQ(group.allreduce_value(1, sum), options.size);
}

std::function<void()> joining(const Options& options, const Limit& limit = {}) {
  return [=] { static_cast<void>(join(options, limit)); };
}

TEST(Join, ByRendezvousInAnyOrderAndAgainAtTheSameAddress) {
  const ReservedPort port;
  for (const Rank late : {0, 2}) {
    std::vector<std::jthread> members;
    for (const Rank rank : {2 - late, 1, late}) {
      members.push_back(start_sleeper([&, rank](const std::stop_token&) {
        join_and_count({.rendezvous = "localhost:" + port.number(), .rank = rank, .size = 3});
      }));
    }
  }
}

TEST(Join, PeersOnOneHostShareMemoryByThemselves) {
  const ReservedPort port;
  on_threads(2, [&](Rank rank) {
    join_and_count({.rendezvous = port.text(),
                    .rank = rank,
                    .size = 2,
                    .secret = "words",
                    .settings = {{"transport", "shm"}}});
  });
}

TEST(Join, AWrongSecretOrRankIsTurnedAwayAndHarmsNobody) {
  const ReservedPort port;
  const auto as = [&](Rank rank, Rank size, const std::string& secret) {
    return Options{.rendezvous = port.text(), .rank = rank, .size = size, .secret = secret};
  };
  const std::jthread host([&] { join_and_count(as(0, 2, "right")); });
  EXPECT_TRUE(fails(Fault::invalid_argument, "another secret", joining(as(1, 2, "wrong"))));
  EXPECT_TRUE(fails(Fault::invalid_rank, "too small", joining(as(2, 3, "right"))));
  join_and_count(as(1, 2, "right"));
}

TEST(Join, AMemberThatGivesUpCanComeAgain) {
  const ReservedPort port;
  const auto as = [&](Rank rank) {
    return Options{.rendezvous = port.text(), .rank = rank, .size = 3};
  };
  const std::jthread host([&] { join_and_count(as(0)); });
  EXPECT_EQ(error_of(joining(as(1), 50ms)).fault(), Fault::deadline);
  on_threads(2, [&](Rank index) { join_and_count(as(index + 1)); });
}

TEST(Join, MembersThatDisagreeOnTheSizeAllFail) {
  const ReservedPort port;
  on_threads(2, [&](Rank rank) {
    const Options options{.rendezvous = port.text(), .rank = rank, .size = 2 + rank};
    EXPECT_TRUE(fails(Fault::invalid_count, "expects 3", joining(options)));
  });
}

TEST(Join, TheDeadlineNamesWhoIsMissing) {
  const ReservedPort port;
  EXPECT_TRUE(fails(Fault::deadline, "ranks 1, 2 did not call",
                    joining({.rendezvous = port.text(), .rank = 0, .size = 3}, 20ms)));
  const Options caller{.rendezvous = port.text(), .rank = 1, .size = 3};
  EXPECT_TRUE(
      fails(Fault::deadline, "rank 0 did not answer at " + port.text(), joining(caller, 20ms)));
  // A listener that never says a word.
  ASSERT_EQ(::listen(port.socket(), 1), 0);
  EXPECT_TRUE(fails(Fault::deadline, "rank 0 did not answer", joining(caller, 20ms)));
  EXPECT_TRUE(fails(Fault::system, "cannot listen",
                    joining({.rendezvous = port.text(), .rank = 0, .size = 3})));
}

TEST(Join, AStopRequestEndsIt) {
  const ReservedPort port;
  for (const Rank rank : {0, 1}) {
    start_sleeper([&](const std::stop_token& stop) {
      EXPECT_TRUE(fails(Fault::cancelled, "cancelled",
                        joining({.rendezvous = port.text(), .rank = rank, .size = 2}, stop)));
    });
  }
}

TEST(Join, BadOptionsAreRefused) {
  for (const char* address : {"node0", "node0:", ":7000", "node0:70000", "::1:7000"}) {
    EXPECT_TRUE(fails(Fault::invalid_argument, "bad rendezvous address",
                      joining({.rendezvous = address, .size = 2})));
  }
  EXPECT_TRUE(fails(Fault::invalid_argument, "needs a secret",
                    joining({.rendezvous = "0.0.0.0:7000", .size = 2}, 0s)));
  EXPECT_TRUE(fails(Fault::invalid_argument, "exactly one", joining({.size = 2})));
  EXPECT_TRUE(fails(Fault::invalid_count, "not 0", joining({.rendezvous = "localhost:1"})));
  EXPECT_TRUE(fails(Fault::invalid_rank, "no rank 2",
                    joining({.rendezvous = "localhost:1", .rank = 2, .size = 2})));
  EXPECT_TRUE(fails(Fault::invalid_setting, "did you mean 'transport'",
                    joining({.settings = {{"transprot", "tcp"}}})));
}

TEST(Join, ByAStore) {
  MapStore store;
  on_threads(
      3, [&](Rank rank) { join_and_count({.store = store.under("a"), .rank = rank, .size = 3}); });
  EXPECT_TRUE(fails(Fault::invalid_argument, "prefix 'a' before",
                    joining({.store = store.under("a"), .rank = 1, .size = 3})));
  EXPECT_TRUE(fails(Fault::deadline, "rank 1 did not set the key 'b/1/1'",
                    joining({.store = store.under("b"), .size = 2}, 10ms)));
  on_threads(2, [&](Rank rank) {
    const Options options{
        .store = store.under("c"), .rank = rank, .size = 2, .secret = std::to_string(rank)};
    EXPECT_TRUE(fails(Fault::invalid_argument, "different secrets", joining(options)));
  });
  Store broken = store.under("d");
  broken.set = [](const std::string&, const std::string&) { throw std::runtime_error("is full"); };
  EXPECT_TRUE(fails(Fault::system, "is full", joining({.store = broken, .size = 2})));
}

TEST(Join, AMemberMayRestartAtAnyPointOfAJoinByStore) {
  for (const Rank victim : {0, 2}) {
    for (const std::string round : {"1", "2", "3"}) {
      MapStore store;
      on_threads(3, [&](Rank rank) {
        Options options{
            .store = store.under("a"), .rank = rank, .size = 3, .settings = {{"test.hosts", "2"}}};
        if (rank == victim) {
          Options doomed = options;
          doomed.store.set = [&](const std::string& key, const std::string& value) {
            options.store.set(key, value);
            if (key.starts_with("a/" + round)) throw std::runtime_error("crash");
          };
          EXPECT_TRUE(fails(Fault::system, "crash", joining(doomed)));
        }
        join_and_count(options);
      });
    }
  }
}

TEST(Join, TheLimitHoldsWhileTheOwnerOfTheMemoryIsFrozen) {
  MapStore store;
  std::latch thawed(1);
  Store freezing = store.under("a");
  // The second key tells rank 1 where to ask for the memory.
  freezing.set = [&, set = freezing.set](const std::string& key, const std::string& value) {
    set(key, value);
    if (key == "a/2/0") thawed.wait();
  };
  const std::jthread owner([&](const std::stop_token& stop) {
    EXPECT_EQ(error_of(joining({.store = freezing, .size = 2}, stop)).fault(), Fault::cancelled);
  });
  const Options options{.store = store.under("a"), .rank = 1, .size = 2};
  EXPECT_TRUE(fails(Fault::deadline, "rank 0", joining(options, 200ms)));
  thawed.count_down();
}

TEST(Join, AShortageOfDescriptorsIsAnError) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the check of dynamic types needs descriptors of its own";
#endif
  const ReservedPort port;
  const int first_free = ::dup(port.socket());
  ::close(first_free);
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  for (int spare = 0; spare < 6; ++spare) {
    const rlimit tight{static_cast<rlim_t>(first_free + spare), usual.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &tight);
    const Error error = error_of(joining({.rendezvous = port.text(), .rank = 1, .size = 2}, 20ms));
    ::setrlimit(RLIMIT_NOFILE, &usual);
    // With enough of them, it gets as far as missing rank 0.
    EXPECT_TRUE(error.fault() == Fault::system || (spare > 0 && error.fault() == Fault::deadline))
        << spare << " spare: " << error.what();
  }
}

TEST(Join, ByAnAllgather) {
  run_threads(3, [](Group& outer) {
    const auto allgather = [&](const std::string& own) { return outer.allgather(own); };
    join_and_count({.allgather = allgather, .rank = outer.rank(), .size = 3});
    EXPECT_TRUE(fails(Fault::invalid_rank, "says that it is rank 2",
                      joining({.allgather = allgather, .rank = 2 - outer.rank(), .size = 3})));
  });
}

TEST(Join, FromTheEnvironment) {
  EXPECT_EQ(join().size(), 1);
  const ReservedPort port;
  const Variables half({{"WORLD_SIZE", "2"}, {"RANK", "1"}});
  EXPECT_TRUE(fails(Fault::invalid_setting, "MASTER_ADDR is not", joining({})));
  const Variables rest(
      {{"MASTER_ADDR", "127.0.0.1"}, {"MASTER_PORT", port.number()}, {"MASTER_SECRET", "words"}});
  const std::jthread host(
      [&] { join_and_count({.rendezvous = port.text(), .size = 2, .secret = "words"}); });
  Group group = join();
  EXPECT_EQ(group.rank(), 1);
  EXPECT_EQ(group.allreduce_value(1, sum), 2);
}

}  // namespace
}  // namespace minimpi::testing
