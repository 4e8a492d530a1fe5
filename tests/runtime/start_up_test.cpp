// What ranks learn as a job starts, and how they then connect.
#include <gtest/gtest.h>

#include <future>
#include <random>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/threads.hpp"
#include "runtime/net/service_thread.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/transport/tcp/connector.hpp"

namespace minimpi {
namespace {

TEST(CompressedSequence, GivesBackWhatItWasGiven) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<int> values{0};
    while (random() % 40 != 0) {
      const int next = random() % 8 == 0 ? random() % 6 : values.back() + 1;
      values.insert(values.end(), 1 + random() % (1 + round % 4), next);
    }
    const auto sequence =
        control::unpack<CompressedSequence>(control::pack(CompressedSequence(values)));
    sequence.check(std::ssize(values));
    std::map<int, std::vector<int>> indices;
    for (int index = 0; index < std::ssize(values); ++index) {
      ASSERT_EQ(sequence[index], values[index]);
      indices[values[index]].push_back(index);
    }
    for (int value = 0; value < 100; ++value) ASSERT_EQ(sequence.indices_of(value), indices[value]);
  }
}

// The bytes of both summaries, which are all that a rank receives, for 65,536 ranks.
std::size_t summary_bytes(const std::function<int(Rank)>& host_of) {
  constexpr Rank kSize = 65536;
  std::vector<std::string> locations;
  std::vector<std::string> owners;
  for (Rank rank = 0; rank < kSize; ++rank) {
    const auto machine = static_cast<std::uint64_t>(host_of(rank)) * 7919;
    locations.push_back(control::pack(Location{machine, 1, 0, {}, std::string(16, '\xff')}));
    owners.push_back(control::pack(host_of(rank)));
  }
  const std::string first = summarize(Round::locations, locations);
  const std::string second = summarize(Round::memory, owners);
  const auto job = control::unpack<JobLayout>(first);
  const auto hosts = control::unpack<HostLayout>(second);
  for (Rank rank = 0; rank < kSize; rank += 97) {
    EXPECT_EQ(job.network_of[rank], host_of(rank));
    EXPECT_EQ(hosts.host_of[rank], host_of(rank));
  }
  EXPECT_EQ(job.cpus, 128 * hosts.host_count);
  return first.size() + second.size();
}

TEST(Summary, StaysShortFor65536RanksOnAThousandHosts) {
  EXPECT_EQ(summary_bytes([](Rank rank) { return rank / 66; }), 200U);
  EXPECT_EQ(summary_bytes([](Rank rank) { return rank % 1000; }), 3320U);
}

JobLayout layout_of(const std::vector<Location>& ranks) {
  std::vector<std::string> cards;
  for (const Location& rank : ranks) cards.push_back(control::pack(rank));
  return control::unpack<JobLayout>(summarize(Round::locations, cards));
}

TEST(Summary, AQuotaBindsOnlyItsOwnContainer) {
  const auto in_container = [](std::uint64_t container, int quota) {
    return Location{1, container, 0, {quota, quota != 0 ? container : 0}, "\xff"};
  };
  const Location small = in_container(1, 1);
  const Location large = in_container(2, 4);
  const Location unlimited = in_container(3, 0);

  const JobLayout each_fits = layout_of({small, large, large, large});
  EXPECT_EQ(each_fits.cpus, 5);
  EXPECT_EQ(each_fits.load_of.indices_of(JobLayout::free), (std::vector{0, 1}));

  const JobLayout one_is_short = layout_of({small, small, unlimited, unlimited});
  EXPECT_EQ(one_is_short.cpus, 8);
  EXPECT_EQ(one_is_short.load_of[0], JobLayout::rationed);
  EXPECT_EQ(one_is_short.load_of[1], JobLayout::free);

  std::vector<Location> too_many(8, unlimited);
  too_many.push_back(small);
  EXPECT_EQ(layout_of(too_many).load_of.indices_of(JobLayout::crowded), (std::vector{0, 1}));
}

Settings over_tcp() {
  Settings settings;
  settings.set("transport", "tcp");
  return settings;
}

// One rank, up to the point where it has sockets.
struct ConnectingRank {
  explicit ConnectingRank(std::unique_ptr<Bootstrap> own) : bootstrap(std::move(own)) {
    connector.start([this](Rank peer, AuthenticatedSocket socket, Fault fate, bool) {
      results[peer].set_value({std::move(socket), fate});
    });
  }
  std::pair<AuthenticatedSocket, Fault> connect(Rank peer) {
    connector.connect(peer, /*presumes_departure=*/false);
    return results[peer].get_future().get();
  }

  std::array<std::promise<std::pair<AuthenticatedSocket, Fault>>, 5> results;
  std::unique_ptr<Bootstrap> bootstrap;
  Settings settings = over_tcp();
  Log log;
  ServiceThread service;
  PeerTable peers = build_peer_table(*bootstrap, settings, service, log);
  tcp::Connector connector{*bootstrap, peers, settings, service, log};
};

std::vector<std::unique_ptr<ConnectingRank>> connecting_job(Rank size) {
  std::vector<std::unique_ptr<ConnectingRank>> ranks(size);
  std::vector<std::unique_ptr<Bootstrap>> bootstraps = thread_bootstraps(size);
  std::vector<std::jthread> threads;
  for (Rank rank = 0; rank < size; ++rank) {
    threads.emplace_back(
        [&, rank] { ranks[rank] = std::make_unique<ConnectingRank>(std::move(bootstraps[rank])); });
  }
  threads.clear();
  return ranks;
}

TEST(Connector, APeerHasLeftOnlyIfItOrItsLauncherSaysSo) {
  auto ranks = connecting_job(4);
  ranks[1]->connector.stop_listening();
  EXPECT_EQ(ranks[0]->connect(1).second, Fault::peer_left);
  ranks[2]->bootstrap->launcher().finish();
  ranks[2].reset();
  EXPECT_EQ(ranks[0]->connect(2).second, Fault::peer_left);
  ranks[3].reset();
  EXPECT_EQ(ranks[0]->connect(3).second, Fault::peer_died);
}

TEST(Connector, AnExceptionOnTheServiceThreadEndsWaitsAndNotTheProcess) {
  const auto ranks = connecting_job(2);
  ranks[0]->service.post([] { throw std::bad_alloc(); });
  EXPECT_EQ(ranks[0]->connect(1).second, Fault::system);
  EXPECT_EQ(ranks[1]->connect(0).second, Fault::peer_died);
}

}  // namespace
}  // namespace minimpi
