// The protocol alone: two ranks in one thread, over links that move frames only when told to.
#include "runtime/protocol/protocol.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>
#include <set>

#include "tests/runtime/patterns.hpp"

namespace minimpi::testing {
namespace {

// Holds up to `capacity` pieces of 128 bytes.
struct PaperLink final : Link {
  struct Piece {
    Frame frame;
    bool first;
    Buffer bytes;
  };

  static constexpr std::size_t kPiece = 128;

  PaperLink() { eager_limit = 1000; }

  bool try_write(const Frame& frame, const Payload& body, bool /*urgent*/) override {
    std::size_t cursor = 0;
    return body.size() <= kPiece && write(frame, body, cursor);
  }

  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override {
    do {
      if (pieces.size() >= capacity) return false;
      Buffer bytes(std::min(kPiece, body.size() - cursor));
      body.read(cursor, bytes);
      if (cursor == 0) kinds.push_back(frame.kind);
      pieces.push_back({frame, cursor == 0, bytes});
      cursor += bytes.size();
    } while (cursor < body.size());
    return true;
  }

  std::size_t capacity = 4;
  std::deque<Piece> pieces;
  std::vector<FrameKind> kinds;
};

struct End {
  explicit End(const CreditBudget& credits)
      : protocol(
            credits, [this](Rank) -> Link& { return link; }, [this](Rank) { ++deaths; }) {}

  PaperLink link;
  int deaths = 0;
  Protocol protocol;
};

// Rank 0 sends and rank 1 receives.
struct Pair {
  explicit Pair(std::size_t window = 1 << 20) : Pair(CreditBudget(2 * window, 2)) {}
  explicit Pair(const CreditBudget& credits) : sender(credits), receiver(credits) {}

  static bool deliver_one(End& from, End& to, Rank from_rank) {
    from.protocol.flush();
    if (from.link.pieces.empty()) return false;
    const PaperLink::Piece& piece = from.link.pieces.front();
    Peer& peer = to.protocol.peer(from_rank);
    if (piece.first) {
      to.protocol.on_frame(peer, piece.frame, piece.bytes);
    } else if (peer.fate == Fault::none) {
      to.protocol.on_body(peer, piece.bytes);
    }
    from.link.pieces.pop_front();
    return true;
  }
  bool forward() { return deliver_one(sender, receiver, 0); }
  bool backward() { return deliver_one(receiver, sender, 1); }
  void settle() {
    while (forward() || backward()) {
    }
  }

  Operation& make(const Payload& payload, Rank peer, Tag tag) {
    Operation& operation = operations.emplace_back();
    operation.payload = payload;
    operation.peer = peer;
    operation.envelope = {0, 0, tag};
    return operation;
  }
  Operation& send(const Buffer& bytes, Tag tag, SendMode mode = SendMode::standard) {
    Operation& operation = make(payload_of(bytes), 1, tag);
    operation.mode = mode;
    sender.protocol.send(operation);
    return operation;
  }
  Operation& recv(Buffer& bytes, Tag tag) {
    Operation& operation = make(payload_of(bytes), 0, tag);
    receiver.protocol.recv(operation);
    return operation;
  }

  // The channel still works, and nothing is left over.
  void expect_healthy() {
    const Buffer message = pattern(3000, 9);
    Buffer got(message.size());
    send(message, 99);
    recv(got, 99);
    settle();
    EXPECT_TRUE(same(got, message));
    EXPECT_TRUE(sender.protocol.wind_down());
    EXPECT_EQ(sender.protocol.fate_of(1), Fault::none);
    EXPECT_EQ(receiver.protocol.fate_of(0), Fault::none);
  }

  std::deque<Operation> operations;
  End sender;
  End receiver;
};

using Kinds = std::vector<FrameKind>;

TEST(Protocol, ALongMessageWaitsForItsReceive) {
  Pair pair;
  const Buffer message = pattern(1001, 1);
  Buffer got(message.size());
  const Operation& send = pair.send(message, 5);
  pair.settle();
  EXPECT_FALSE(send.done());
  EXPECT_EQ(pair.receiver.protocol.probe({0, kAnySource, kAnyTag})->size, 1001U);
  pair.recv(got, 5);
  pair.settle();
  EXPECT_TRUE(send.done());
  EXPECT_TRUE(same(got, message));
  EXPECT_EQ(pair.sender.link.kinds, (Kinds{FrameKind::rts, FrameKind::data}));
  EXPECT_EQ(pair.receiver.link.kinds, Kinds{FrameKind::cts});
}

TEST(Protocol, ASynchronousSendEndsOnlyWhenMatched) {
  Pair pair;
  Buffer bytes(8);
  const Operation& send = pair.send(bytes, 5, SendMode::synchronous);
  pair.settle();
  EXPECT_FALSE(send.done());
  pair.recv(bytes, 5);
  pair.settle();
  EXPECT_TRUE(send.done());
}

TEST(Protocol, AReceivePostedHalfwayGetsTheRestDirectly) {
  Pair pair;
  const Buffer message = pattern(900, 1);
  Buffer got(message.size());
  pair.send(message, 1);
  pair.forward();
  const Operation& receive = pair.recv(got, 1);
  EXPECT_EQ(Protocol::body_destination(pair.receiver.protocol.peer(0)).data(), &got[128]);
  pair.settle();
  EXPECT_EQ(receive.bytes, message.size());
  EXPECT_TRUE(same(got, message));
  pair.expect_healthy();
}

TEST(Protocol, WithoutCreditOnlyEnvelopesTravelAndAnyOrderOfReceivesWorks) {
  Pair pair(3 * credit_for(500));
  std::vector<Buffer> messages;
  for (int tag = 0; tag < 10; ++tag) messages.push_back(pattern(500, tag));
  for (int tag = 0; tag < 10; ++tag) pair.send(messages[tag], tag);
  pair.settle();
  EXPECT_EQ(std::ranges::count(pair.sender.link.kinds, FrameKind::eager), 3);
  EXPECT_EQ(std::ranges::count(pair.sender.link.kinds, FrameKind::rts), 7);
  for (int tag = 9; tag >= 0; --tag) {
    Buffer got(500);
    pair.recv(got, tag);
    pair.settle();
    EXPECT_TRUE(same(got, messages[tag]));
  }
  EXPECT_EQ(pair.sender.protocol.peer(1).credit, 3 * credit_for(500));
}

TEST(Protocol, InAHugeJobSendsEndAsSoonAsInASmallOneAndThenGoEagerly) {
  constexpr std::size_t kLimit = 16 * 5 * credit_for(900);
  for (const Rank job_size : {16, 65536}) {
    Pair pair(CreditBudget(kLimit, job_size));
    pair.sender.link.capacity = 1000;
    Buffer message = pattern(900, 1);
    for (int round = 0; round < 3; ++round) {
      const Buffer original = message = pattern(900, round);
      pair.sender.link.kinds.clear();
      for (int tag = 0; tag < 5; ++tag) EXPECT_TRUE(pair.send(message, tag).done());
      EXPECT_FALSE(pair.send(original, 5).done());
      std::ranges::fill(message, std::byte{0});
      for (int tag = 0; tag <= 5; ++tag) {
        Buffer got(900);
        pair.recv(got, tag);
        pair.settle();
        EXPECT_TRUE(same(got, original));
      }
      pair.sender.protocol.notify_handlers();
      // Credit comes back in quarters, so the next round could find some of it missing.
      Peer& peer = pair.receiver.protocol.peer(0);
      pair.sender.protocol.peer(1).credit += peer.credit_freed;
      peer.credit_held -= std::exchange(peer.credit_freed, 0);
    }
    EXPECT_EQ(std::ranges::count(pair.sender.link.kinds, FrameKind::eager), 5);
  }
}

TEST(Protocol, ManySendsAreCancelledInAnyOrder) {
  Pair pair;
  constexpr int kCount = 80'000;
  const Buffer message;
  for (int tag = 0; tag < kCount; ++tag) pair.send(message, tag, SendMode::synchronous);
  pair.settle();
  for (int tag = kCount; tag-- > 0;) pair.sender.protocol.cancel(pair.operations[tag]);
  pair.settle();
  EXPECT_EQ(std::ranges::count(pair.operations, Fault::cancelled, &Operation::fault), kCount);
  EXPECT_TRUE(pair.receiver.protocol.unexpected().empty());
}

TEST(Protocol, RandomTrafficArrivesWholeAndInOrder) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    Pair pair(random() % 6000);
    constexpr int kCount = 40;
    std::vector<Buffer> messages;
    std::vector<Buffer> got;
    for (int i = 0; i < kCount; ++i) {
      messages.push_back(pattern(random() % 3 == 0 ? random() % 3 : random() % 1500, i));
      got.emplace_back(random() % 5 == 0 ? random() % 1500 : messages.back().size());
    }
    // Four tags, received one after another: across tags the order differs from the sender's.
    std::vector<int> order(kCount);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int i) { return (i + seed) % 4; });
    std::vector<Operation*> receives(kCount);
    for (int sent = 0, posted = 0; sent < kCount || posted < kCount;) {
      const auto step = random() % 12;
      if (step == 0 && sent < kCount) {
        pair.send(messages[sent], sent % 4, static_cast<SendMode>(random() % 3));
        ++sent;
      } else if (step == 1 && posted < kCount) {
        const int i = order[posted++];
        receives[i] = &pair.recv(got[i], i % 4);
      } else if (step > 4) {
        pair.forward();
      } else {
        pair.backward();
      }
    }
    pair.settle();
    ASSERT_TRUE(std::ranges::all_of(pair.operations, &Operation::done)) << "seed " << seed;
    for (int i = 0; i < kCount; ++i) {
      const std::size_t fitting = std::min(got[i].size(), messages[i].size());
      EXPECT_EQ(receives[i]->bytes, fitting);
      EXPECT_EQ(receives[i]->fault, fitting < messages[i].size() ? Fault::truncated : Fault::none);
      messages[i].resize(got[i].size());
      EXPECT_TRUE(same(got[i], messages[i])) << "seed " << seed << ", message " << i;
    }
  }
}

// Runs `check` on a transfer that has come `steps` pieces along, for every kind and every step.
template <class Check>
void at_every_step(Check check) {
  for (const std::size_t size : {8, 900, 1500}) {
    for (const SendMode mode : {SendMode::standard, SendMode::synchronous}) {
      for (const bool receive_first : {false, true}) {
        for (int steps = 0; steps < 16; ++steps) {
          SCOPED_TRACE(fmt::format("{} bytes, mode {}, {} steps, receive first: {}", size,
                                   static_cast<int>(mode), steps, receive_first));
          Pair pair;
          Buffer message = pattern(size, 1);
          Buffer got(size);
          Operation* receive = receive_first ? &pair.recv(got, 1) : nullptr;
          Operation& send = pair.send(message, 1, mode);
          for (int step = 0; step < steps; ++step) {
            if (!pair.forward()) pair.backward();
          }
          if (!receive_first) receive = &pair.recv(got, 1);
          check(pair, send, *receive, message, got);
        }
      }
    }
  }
}

TEST(Protocol, ASendIsEitherCancelledOrReceived) {
  at_every_step([](Pair& pair, Operation& send, Operation& receive, Buffer& message, Buffer& got) {
    pair.sender.protocol.cancel(send);
    pair.settle();
    ASSERT_TRUE(send.done());
    EXPECT_NE(send.fault == Fault::cancelled, receive.done() && same(got, message));
    pair.expect_healthy();
  });
}

TEST(Protocol, AnUnmatchedSendCanBeCancelled) {
  for (const std::size_t size : {0, 900, 1500}) {
    Pair pair;
    const Buffer message(size);
    Operation& send = pair.send(message, 1, SendMode::synchronous);
    pair.sender.protocol.cancel(send);
    pair.settle();
    EXPECT_EQ(send.fault, Fault::cancelled);
    EXPECT_EQ(pair.receiver.protocol.probe({0, 0, 1}), nullptr);
  }
}

TEST(Protocol, ASendCanBeCancelledWhileItsReceiverShutsDown) {
  Pair pair;
  const Buffer message(1500);
  Operation& send = pair.send(message, 1);
  pair.settle();
  pair.receiver.protocol.wind_down();
  pair.sender.protocol.cancel(send);
  pair.settle();
  EXPECT_EQ(send.fault, Fault::cancelled);
}

// The receives of a sweep. Each must get its whole message or one certain fault, and both must
// occur.
class WholeOr {
 public:
  explicit WholeOr(Fault fault) : fault_(fault) {}
  ~WholeOr() { EXPECT_EQ(seen_, (std::set{Fault::none, fault_})); }

  void expect(const Operation& receive, const Buffer& got, const Buffer& sent) {
    ASSERT_TRUE(receive.done());
    seen_.insert(receive.fault);
    if (receive.fault == Fault::none) {
      EXPECT_TRUE(same(got, sent));
    }
  }

 private:
  Fault fault_;
  std::set<Fault> seen_;
};

TEST(Protocol, AWithdrawnSendNeverDeliversLaterBytes) {
  WholeOr receives(Fault::withdrawn);
  at_every_step([&](Pair& pair, Operation& send, Operation& receive, Buffer& message, Buffer& got) {
    pair.sender.protocol.withdraw(send);
    EXPECT_TRUE(send.done());
    const Buffer original = message;
    std::ranges::fill(message, std::byte{0});
    pair.settle();
    receives.expect(receive, got, original);
    pair.expect_healthy();
  });
}

TEST(Protocol, AWithdrawnReceiveIsNeverWrittenAgain) {
  at_every_step([](Pair& pair, Operation& send, Operation& receive, Buffer&, Buffer& got) {
    const bool matched = receive.stage != Operation::Stage::posted;
    pair.receiver.protocol.withdraw(receive);
    const Buffer then(got.begin(), got.end());
    Buffer second(got.size());
    if (!matched) pair.recv(second, 1);
    pair.settle();
    EXPECT_TRUE(same(got, then));
    EXPECT_TRUE(send.done());
    pair.expect_healthy();
  });
}

TEST(Protocol, ADeathEndsBothSidesAndNeverLooksLikeSuccess) {
  WholeOr receives(Fault::peer_died);
  at_every_step([&](Pair& pair, Operation& send, Operation& receive, Buffer& message, Buffer& got) {
    pair.sender.protocol.on_gone(pair.sender.protocol.peer(1), Fault::peer_died);
    pair.receiver.protocol.on_gone(pair.receiver.protocol.peer(0), Fault::peer_died);
    EXPECT_TRUE(send.done());
    receives.expect(receive, got, message);
    EXPECT_EQ(pair.send(message, 2).fault, Fault::peer_died);
    EXPECT_EQ(pair.recv(got, 2).fault, Fault::peer_died);
    EXPECT_EQ(pair.receiver.deaths, 1);
  });
}

TEST(Protocol, NonsenseFramesFailThePeerAndOverrunNothing) {
  int failed_peers = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    Pair pair(4000);
    Protocol& victim = pair.sender.protocol;
    const Buffer message = pattern(1500, 1);
    pair.send(message, 0);
    pair.send(message, 1);
    std::vector<Buffer> buffers(4, Buffer(120));
    for (Buffer& buffer : buffers) victim.recv(pair.make({buffer.data(), 100}, 1, kAnyTag));
    for (int count = 0; count < 30; ++count) {
      Frame frame = Frame::about(static_cast<FrameKind>(1 + random() % 9), random() % 3,
                                 static_cast<Fault>(random() % 4));
      const bool has_body = frame.kind <= FrameKind::data || random() % 30 == 0;
      frame.size = frame.kind == FrameKind::rts ? sizeof(RtsBody) : has_body ? random() % 200 : 0;
      Buffer body = pattern(frame.size, seed);
      if (frame.kind == FrameKind::rts) std::fill(body.begin() + 1, body.end(), std::byte{0});
      victim.on_frame(victim.peer(1), frame, body);
      victim.flush();
      pair.sender.link.pieces.clear();
    }
    failed_peers += victim.fate_of(1) == Fault::protocol ? 1 : 0;
    victim.on_gone(victim.peer(1), Fault::peer_died);
    EXPECT_TRUE(std::ranges::all_of(pair.operations, &Operation::done));
    for (const Buffer& buffer : buffers) {
      EXPECT_TRUE(same(Buffer(buffer.begin() + 100, buffer.end()), Buffer(20)));
    }
  }
  EXPECT_GT(failed_peers, 100);
}

}  // namespace
}  // namespace minimpi::testing
