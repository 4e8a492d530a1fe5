// Groups that grow: founding, admission, coming back, and what a member can ask of its group.
#include <arpa/inet.h>
#include <sys/resource.h>

#include <atomic>
#include <future>
#include <latch>
#include <numeric>

#include "../support/descriptor_shortage.h"
#include "fixture.hpp"

namespace minimpi::testing {
namespace {

using Names = std::vector<std::string>;

Names names_in(const Group& group) {
  Names names;
  for (Rank rank = 0; rank < group.size(); ++rank) names.push_back(group.name_of(rank));
  return names;
}

void grow_to(Rank size, Group& group, const std::string& state = {}) {
  while (group.size() < size) group = group.regroup(state, {});
}

class Growth : public OnEachTransport {
 protected:
  static Options listening() {
    Options own = options();
    own.listen = "127.0.0.1:0";
    return own;
  }
  static Options calling(const std::string& contact, const std::string& name) {
    Options own = options();
    own.contacts = {contact};
    own.name = name;
    return own;
  }
};

TEST_P(Growth, AMemberThatFoundsItsGroupAgainHasNeitherJoinedNorLeft) {
  Change last;
  Options own = listening();
  own.on_change = [&](const Group&, const Change& change) { last = change; };
  Group group = join(own);
  {
    const std::string contact = group.address_of(0);
    auto other = std::async(std::launch::async, [&] { return join(calling(contact, "other")); });
    grow_to(2, group);
    other.get();
  }
  group = group.regroup();  // One of two is no majority.
  EXPECT_EQ(group.size(), 1);
  EXPECT_EQ(last.joined, Names{});
  EXPECT_EQ(last.left, Names{"other"});
}

TEST_P(Growth, ANewcomerCallsAnyMemberAndIsHandedTheState) {
  const std::string state(9 << 20, 's');  // more than one piece
  std::vector<Group> groups = join_threads(3, listening());
  const Names founders = names_in(groups[0]);
  Request<Group> joining = ijoin(calling(groups[2].address_of(2), "new"));
  on_threads(4, [&](Rank rank) {
    Group group = rank == 3 ? joining.wait() : std::move(groups[rank]);
    grow_to(4, group, state);
    std::string handed;
    EXPECT_EQ(group.take_state(handed), rank == 3);
    EXPECT_TRUE(handed == (rank == 3 ? state : ""));
    EXPECT_FALSE(group.take_state(handed));
    EXPECT_EQ(group.rank(), rank);
    EXPECT_EQ(group.epoch(), 2);
    EXPECT_EQ(names_in(group), (Names{founders[0], founders[1], founders[2], "new"}));
    EXPECT_EQ(group.rank_of("new"), 3);
    EXPECT_EQ(group.allreduce_value(rank, sum), 6);
  });
}

TEST_P(Growth, OneCallDropsTheDeadAndAdmitsAndTheChangeIsReported) {
  std::mutex mutex;
  Names joined;
  Names left;
  Options own = listening();
  own.on_change = [&](const Group& group, const Change& change) {
    if (group.rank() != 0 || group.epoch() == 1) return;
    const std::lock_guard lock(mutex);
    joined.insert(joined.end(), change.joined.begin(), change.joined.end());
    left.insert(left.end(), change.left.begin(), change.left.end());
  };
  std::vector<Group> groups = join_threads(3, own);
  const std::string name = groups[1].name_of(1);
  // It has the name of a member, so it is admitted only once that one has gone.
  Request<Group> joining = ijoin(calling(groups[0].address_of(0), name));
  on_threads(3, [&](Rank rank) {
    for (int i = 0; i < 20; ++i) groups[rank] = groups[rank].regroup();
    EXPECT_EQ(groups[rank].epoch(), 1);
  });
  groups[1] = {};
  while (groups[0].dead().empty()) std::this_thread::yield();
  EXPECT_EQ(groups[0].dead(), std::vector{1});
  on_threads(3, [&](Rank rank) {
    Group group = rank == 1 ? joining.wait() : groups[rank].regroup();
    if (rank != 1) groups[rank] = {};
    grow_to(3, group);
    EXPECT_EQ(group.name_of(2), name);
    EXPECT_EQ(group.epoch(), 3);
    EXPECT_EQ(group.counters().members_dropped, rank == 1 ? 0 : 1);
    EXPECT_EQ(group.counters().members_admitted, rank == 1 ? 0 : 1);
    group.barrier();
  });
  EXPECT_EQ(joined, Names{name});
  EXPECT_EQ(left, Names{name});
}

TEST_P(Growth, TheGroupServesWhileItRegroupsAndRequestsOutliveAnIdleCall) {
  run_threads(
      2,
      [](Group& group) {
        int number = 0;
        Request<Status> receiving = group.irecv(number, 1 - group.rank());
        Request<Group> regrouping = group.iregroup();
        EXPECT_TRUE(fails(Fault::invalid_argument, "cannot regroup",
                          [&] { (void)group.duplicate().regroup(); }));
        EXPECT_EQ(group.allreduce_value(1, sum), 2);
        group = regrouping.wait();
        group.send(7, 1 - group.rank());
        receiving.wait();
        EXPECT_EQ(number, 7);
        EXPECT_EQ(group.epoch(), 1);
      },
      listening());
}

TEST_P(Growth, AnExpelledMemberComesBack) {
  std::latch expelled(2);
  run_threads(
      3,
      [&](Group& group) {
        const Names names = names_in(group);
        const bool silent = group.rank() == 0;
        if (silent) {
          expelled.wait();
          group = group.regroup();
        } else {
          while (group.size() == 3) group = group.regroup(500ms);
          expelled.count_down();
          grow_to(3, group, "news");
        }
        std::string handed;
        if (group.take_state(handed) || silent) {
          EXPECT_EQ(handed, "news");
        }
        EXPECT_EQ(group.name_of(2), names[0]);
        EXPECT_EQ(group.allreduce_value(1, sum), 3);
      },
      listening());
}

TEST_P(Growth, ContactsFoundOneGroupAndDoSoAgainAfterAllHaveRestarted) {
  const std::array<ReservedPort, 5> ports;
  Options common = options();
  for (const ReservedPort& port : ports) common.contacts.push_back(port.text());
  for (const Rank min_size : {1, 4}) {
    common.min_size = min_size;
    on_threads(4, [&](Rank rank) {  // The fifth never starts.
      Options own = common;
      own.listen = ports[rank].text();
      Group group = join(own);
      EXPECT_GE(group.size(), min_size);
      grow_to(4, group);
      EXPECT_EQ(group.name_of(group.rank()), own.listen);
      EXPECT_EQ(group.allreduce_value(rank, sum), 6);
    });
  }
}

TEST_P(Growth, TheLastSurvivorWaitsForTheMinimumSizeAndHandsOnItsState) {
  Options own = listening();
  own.min_size = 2;
  std::vector<Group> groups = join_threads(2, own);
  groups.pop_back();
  EXPECT_TRUE(fails(Fault::minority, "has 1 members, and its minimum size is 2",
                    [&] { (void)groups[0].shrink(); }));
  const long state = 42;
  Request<Group> regrouping = groups[0].iregroup(state, {});
  own.contacts = {groups[0].address_of(0)};
  Group newcomer = join(own);
  const Group survivor = regrouping.wait();
  long handed = 0;
  EXPECT_TRUE(newcomer.take_state(handed));
  EXPECT_EQ(handed, 42);
  EXPECT_EQ(survivor.size(), 2);
  EXPECT_GT(survivor.epoch(), 2);
  EXPECT_TRUE(fails(Fault::invalid_argument, "successor", [&] { (void)groups[0].regroup(); }));
}

TEST_P(Growth, ANewcomerThatGivesUpAtAnyMomentLeavesTheGroupWhole) {
  std::vector<Group> groups = join_threads(3, listening());
  const Options own = calling(groups[1].address_of(1), "fickle");
  std::atomic<bool> over = false;
  on_threads(4, [&](Rank rank) {
    if (rank == 3) {
      for (int i = 0; i < 12; ++i) error_of([&] { (void)join(own, i * i * 200us); });
      over = true;
      return;
    }
    Group& group = groups[rank];
    for (bool done = false; !done;) {
      group = group.regroup();
      done = group.size() == 3 && group.allreduce_value(over.load(), logical_and);
    }
    EXPECT_FALSE(group.rank_of("fickle"));
  });
}

TEST_P(Growth, AgreeOutlivesADeathAndARevocation) {
  run(4, [](Group& group) {
    for (int i = 0; i < 10; ++i) EXPECT_EQ(group.agree(~(1U << group.rank())), ~0xfU);
    if (group.rank() == 2) return;
    group.revoke();
    EXPECT_EQ(group.iagree(~(1U << group.rank())).wait(), ~0b1011U);
    EXPECT_EQ(group.shrink().size(), 3);
  });
}

TEST_P(Growth, ValuesHaveNonblockingForms) {
  run(3, [](Group& group) {
    const Rank rank = group.rank();
    const Names texts{"", "b", std::string(300'000, 'c')};
    auto message = group.irecv_value<std::string>((rank + 1) % 3, 5);
    auto all = group.iallgather(texts[rank]);
    auto flags = group.iallgather(rank == 1);
    auto at_root = group.igather(texts[rank], 1);
    auto from_root = group.ibroadcast_value(texts[rank], 2);
    auto part = group.iscatter(rank == 0 ? texts : Names(), 0);
    auto swapped = group.ialltoall(Names(3, texts[rank]));
    auto total = group.iallreduce_value(std::vector{rank, 1}, sum);
    group.send(texts[rank], (rank + 2) % 3, 5);
    EXPECT_EQ(total.wait(), (std::vector{3, 3}));
    EXPECT_TRUE(swapped.wait() == texts);
    EXPECT_TRUE(part.wait() == texts[rank]);
    EXPECT_TRUE(from_root.wait() == texts[2]);
    EXPECT_TRUE(at_root.wait() == (rank == 1 ? texts : Names()));
    EXPECT_EQ(flags.wait(), (std::vector{false, true, false}));
    EXPECT_TRUE(all.wait() == texts);
    EXPECT_TRUE(message.wait() == texts[(rank + 1) % 3]);

    const MemberCounters counters = group.counters();
    EXPECT_EQ(counters.collectives, 7);
    EXPECT_EQ(counters.messages_sent + counters.messages_received, 2);
    EXPECT_EQ(counters.bytes_sent, texts[rank].size());
    EXPECT_EQ(counters.bytes_received, texts[(rank + 1) % 3].size());

    group.send('x', rank, 6);
    EXPECT_TRUE(
        fails(Fault::invalid_count, "no value", [&] { group.irecv_value<int>(rank, 6).wait(); }));
    EXPECT_TRUE(fails(Fault::deadline, "", [&] { group.irecv_value<int>(rank, 7, 1ms).wait(); }));
    group.barrier();
    if (rank != 0) return;
    EXPECT_TRUE(fails(Fault::peer_left, "rank 1", [&] { group.irecv_value<int>(1, 8).wait(); }));
  });
}

INSTANTIATE_ON_EACH_TRANSPORT(Growth);

TEST(Admission, RefusalsNameTheirCause) {
  const Group group = join({.secret = "one", .listen = "127.0.0.1:0", .name = "first"});
  const auto refused = [&](Fault fault, std::string_view words, Options options) {
    if (options.contacts.empty()) options.contacts = {group.address_of(0)};
    if (options.listen.empty()) options.listen = "127.0.0.1:0";
    return fails(fault, words, [&] { (void)join(options); });
  };
  EXPECT_TRUE(refused(Fault::invalid_argument, "another secret", {.secret = "two"}));
  EXPECT_TRUE(
      refused(Fault::invalid_setting, "group.version=2", {.secret = "one", .version = "2"}));
  EXPECT_TRUE(refused(Fault::invalid_argument, "bad contact address", {.contacts = {"node0"}}));
  EXPECT_TRUE(refused(Fault::invalid_argument, "beyond loopback", {.listen = "0.0.0.0:0"}));
  EXPECT_TRUE(refused(Fault::invalid_count, "min_size", {.min_size = 0}));
  EXPECT_TRUE(fails(Fault::invalid_argument, "two members have the name 'twin'",
                    [] { (void)join_threads(2, {.name = "twin"}); }));
}

// Returns the size of the group that a second contact then gets.
Rank join_after_a_shortage_of_descriptors() {
  const ReservedPort first;
  const ReservedPort second;
  Group group = join({.listen = first.text()});
  sockaddr_in address{};
  socklen_t length = sizeof address;
  ::getsockname(first.socket(), reinterpret_cast<sockaddr*>(&address), &length);
  const int caller = ::socket(AF_INET, SOCK_STREAM, 0);
  const rlimit tight{256, 256};
  ::setrlimit(RLIMIT_NOFILE, &tight);
  std::vector<int> taken;
  while (taken.emplace_back(::dup(caller)) >= 0) {
  }
  if (::connect(caller, reinterpret_cast<sockaddr*>(&address), length) != 0) return 0;
  await_second_try_for_a_descriptor();
  taken.back() = caller;
  for (const int each : taken) ::close(each);

  Request<Group> joining =
      ijoin({.listen = second.text(), .contacts = {first.text(), second.text()}});
  while (group.size() == 1 && !joining.test()) group = group.regroup();
  return joining.wait().size();
}

// The hard limit cannot be raised again, so this needs a process of its own.
TEST(AdmissionDeathTest, AShortageOfDescriptorsDoesNotHideAGroup) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizers need descriptors and threads of their own";
#endif
  EXPECT_EXIT(::_exit(join_after_a_shortage_of_descriptors()), ::testing::ExitedWithCode(2), "");
}

TEST(Admission, AMemberAdvertisesAnotherHost) {
  const ReservedPort port;
  const Group group = join({.listen = port.text(), .advertise = "127.0.0.9"});
  EXPECT_EQ(group.address_of(0), "127.0.0.9:" + port.number());
}

TEST(Admission, AnOutsiderFoundsNoGroupAndNorDoesAnyoneBesideASilentAddress) {
  const ReservedPort own;
  const ReservedPort other;
  EXPECT_TRUE(fails(Fault::deadline, "not admitted",
                    [&] { (void)join({.contacts = {other.text()}}, 200ms); }));
  ::listen(other.socket(), 8);  // It takes calls and says nothing, as a frozen member does.
  Request<Group> joining = ijoin({.listen = own.text(), .contacts = {own.text(), other.text()}});
  EXPECT_TRUE(fails(Fault::deadline, "not admitted", [&] {
    (void)join({.listen = "127.0.0.1:0", .contacts = {own.text()}}, 2500ms);
  }));
  EXPECT_FALSE(joining.test());
  joining.cancel();
  EXPECT_EQ(joining.error(), Fault::cancelled);
}

}  // namespace
}  // namespace minimpi::testing
