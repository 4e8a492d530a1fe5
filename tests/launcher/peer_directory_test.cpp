#include "launcher/job/peer_directory.hpp"

#include <gtest/gtest.h>

#include "runtime/bootstrap/fields.hpp"

namespace minimpi::launcher {
namespace {

// 130 ranks, of which the odd ones are on host 1.
class Directory : public ::testing::Test {
 protected:
  using Kind = control::Kind;

  static std::vector<std::size_t> hosts() {
    std::vector<std::size_t> host_of;
    for (Rank rank = 0; rank < 130; ++rank) host_of.push_back(rank % 2);
    return host_of;
  }
  void hear(Kind kind, Rank rank, const std::string& body = {}) {
    directory.on_message(rank % 2, {kind, rank, body});
  }
  void expect_fate(Rank peer, bool left) {
    EXPECT_EQ(sent.back().kind, Kind::fate);
    EXPECT_EQ(sent.back().body, control::pack(peer, left));
  }

  std::vector<control::Message> sent;
  PeerDirectory directory{
      hosts(), 2, [this](std::size_t, const control::Message& each) { sent.push_back(each); }};
};

TEST_F(Directory, GivesAddressesOutByThePage) {
  std::vector<std::string> addresses;
  for (Rank rank = 0; rank < 130; ++rank) addresses.push_back(std::to_string(rank));
  directory.on_cards(Round::addresses, addresses);
  EXPECT_EQ(control::unpack<std::vector<std::string>>(sent.back().body).size(), 64U);
  hear(Kind::look_up, 5, control::pack(2));
  EXPECT_EQ(sent.back().rank, 5);
  EXPECT_EQ(sent.back().body, control::pack(2, std::vector<std::string>{"128", "129"}));
  EXPECT_THROW(hear(Kind::look_up, 5, control::pack(3)), Error);
}

TEST_F(Directory, WaitsForAFinishThatIsStillOnItsWay) {
  hear(Kind::has_left, 0, control::pack(1));
  EXPECT_EQ(sent.back().kind, Kind::flush);
  hear(Kind::finish, 1);
  hear(Kind::flushed, 1);
  expect_fate(1, true);

  hear(Kind::has_left, 0, control::pack(3));
  hear(Kind::flushed, 3);
  expect_fate(3, false);

  hear(Kind::has_left, 0, control::pack(5));
  directory.on_host_ended(1);
  expect_fate(5, false);
}

TEST_F(Directory, AnEndThatWasAnnouncedIsInGoodOrder) {
  hear(Kind::may_exit, 1, control::pack(true));
  hear(Kind::has_left, 0, control::pack(1));
  hear(Kind::flushed, 1);
  expect_fate(1, false);
  hear(Kind::disconnected, 1);
  hear(Kind::has_left, 0, control::pack(1));
  expect_fate(1, true);
}

TEST_F(Directory, TheFinishOfAnEarlierProgramDoesNotCount) {
  hear(Kind::finish, 0);
  hear(Kind::finish, 1);
  hear(Kind::has_left, 0, control::pack(1));
  hear(Kind::flushed, 1);
  expect_fate(1, false);
}

}  // namespace
}  // namespace minimpi::launcher
