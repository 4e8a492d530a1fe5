#include "runtime/protocol/matching.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

namespace minimpi {
namespace {

Envelope random_envelope(std::mt19937& random, bool wildcards) {
  Envelope envelope{random() % 2, static_cast<Rank>(random() % 4), static_cast<Tag>(random() % 9)};
  if (wildcards && random() % 5 == 0) envelope.source = kAnySource;
  if (wildcards && random() % 5 == 0) envelope.tag = kAnyTag;
  return envelope;
}

// The queue grows for a while and then shrinks, so that the index is rebuilt and emptied.
bool should_grow(std::mt19937& random, int step) {
  return random() % 10 < (step / 500 % 2 ? 2 : 7);
}

TEST(Matching, AMessageTakesTheOldestReceiveThatFits) {
  std::mt19937 random(1);
  std::deque<Operation> storage;
  std::vector<Operation*> naive;
  PostedReceives posted;
  for (int step = 0; step < 6000; ++step) {
    if (should_grow(random, step)) {
      storage.emplace_back().envelope = random_envelope(random, true);
      posted.append(*naive.emplace_back(&storage.back()));
      continue;
    }
    const Envelope message = random_envelope(random, false);
    const auto expected = std::ranges::find_if(
        naive, [&](const Operation* receive) { return matches(receive->envelope, message); });
    ASSERT_EQ(posted.take(message), expected == naive.end() ? nullptr : *expected);
    if (expected != naive.end()) naive.erase(expected);
  }
}

TEST(Matching, AReceiveTakesTheOldestMessageThatFits) {
  std::mt19937 random(2);
  std::deque<Message> storage;
  std::vector<Message*> naive;
  UnexpectedMessages early;
  for (int step = 0; step < 6000; ++step) {
    if (should_grow(random, step)) {
      storage.emplace_back().envelope = random_envelope(random, false);
      early.append(*naive.emplace_back(&storage.back()));
      continue;
    }
    const Envelope wanted = random_envelope(random, true);
    const auto expected = std::ranges::find_if(
        naive, [&](const Message* message) { return matches(wanted, message->envelope); });
    ASSERT_EQ(early.find(wanted), expected == naive.end() ? nullptr : *expected);
    if (expected == naive.end()) continue;
    early.remove(**expected);
    naive.erase(expected);
  }
}

TEST(Matching, ALookUpComparesFewKeysHoweverLongTheQueue) {
  constexpr int kLength = 50000;
  for (const int stride : {1, 64, 1024, 32768}) {
    std::deque<Operation> receives(kLength);
    List<Operation> queue;
    LazyIndex<Operation, Envelope> index;
    for (int i = 0; i < kLength; ++i) {
      receives[i].envelope = {7, 1, i * stride};
      queue.push_back(receives[i]);
      index.on_append(receives[i]);
    }
    int keys_seen = 0;
    const auto key_of = [&](const Operation& receive) { return ++keys_seen, receive.envelope; };
    index.catch_up(queue, kLength, key_of);
    for (int i = kLength; i-- > 0;) ASSERT_EQ(index.find({7, 1, i * stride}, key_of), &receives[i]);
    EXPECT_LT(keys_seen, 4 * kLength) << "tags " << stride << " apart";
  }
}

}  // namespace
}  // namespace minimpi
