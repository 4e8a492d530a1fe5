#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "collectives/ops/reducer.hpp"
#include "collectives/selection/policy.hpp"
#include "collectives/simulation/job.hpp"

namespace minimpi::testing {

enum class Arithmetic {
  sum,       // built in, and the same in any order
  ordered,   // associative, but not commutative
  grouping,  // claims to commute, but gives another result for every other tree
};

struct TrialPlan {
  Collective kind;
  Rank size;
  Rank root = 0;
  std::size_t count = 3;  // elements in a block, or at most that in a `v` form
  Arithmetic arithmetic = Arithmetic::sum;
  bool in_place = false;
  bool gaps = false;   // between elements and blocks; where MPI allows it, on some ranks only
  bool equal = false;  // blocks, even in a `v` form
  unsigned seed = 1;
};

// The buffers of one collective for all its ranks, and the results that a naive reference expects.
class Trial {
 public:
  explicit Trial(const TrialPlan& plan);

  const Call& call(Rank rank) const { return ranks_[static_cast<std::size_t>(rank)].call; }
  // Empty if the results are right and nothing else was written.
  std::string mistakes(Rank rank) const;
  std::string mistakes() const;

 private:
  using Words = std::vector<std::uint64_t>;
  using WordBlocks = std::vector<Words>;

  // Blocks of words in memory.
  class Buffer {
   public:
    Buffer(const WordBlocks& contents, bool strided, bool scattered);
    // The blocks must then hold this, though they may be longer; all else must stay as it is.
    void expect(const WordBlocks& contents);
    bool as_expected() const;

    Payload whole;
    std::vector<Payload> blocks;

   private:
    std::size_t stride_;
    std::vector<std::size_t> starts_;
    Words memory_;
    Words expected_;
    std::vector<bool> undefined_;
  };

  struct RankData {
    std::optional<Buffer> send;
    std::optional<Buffer> recv;
    Call call;
  };

  std::size_t count(Rank from, Rank to) const;
  Words words(Rank from, Rank to) const;
  Words reduced(Rank first, Rank last) const;
  void prepare_movement(Rank rank, RankData& data) const;
  void prepare_reduction(Rank rank, RankData& data) const;

  TrialPlan plan_;
  std::size_t width_ = 1;  // words in an element
  std::optional<Reducer> reducer_;
  std::vector<std::size_t> bounds_;
  WordBlocks operands_;
  Words total_;
  std::deque<RankData> ranks_;
};

// Those that the virtual network can run.
std::vector<const Algorithm*> message_algorithms();

}  // namespace minimpi::testing
