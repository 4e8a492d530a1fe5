#include "tests/collectives/trial.hpp"

#include <algorithm>
#include <bit>

#include "datatype/constructors.hpp"

namespace minimpi::testing {
namespace {

constexpr std::uint64_t kUntouched = 0x5555555555555555;
constexpr std::size_t kWord = sizeof(std::uint64_t);

std::uint64_t apply(Arithmetic arithmetic, std::uint64_t left, std::uint64_t right) {
  if (arithmetic == Arithmetic::sum) return left + right;
  if (arithmetic == Arithmetic::grouping) return derive_context(left, right);
  // Composes x -> ax + b, with an odd a in the upper half and b in the lower.
  const auto factor = [](std::uint64_t map) { return static_cast<std::uint32_t>(map >> 32) | 1; };
  const std::uint32_t a = factor(left) * factor(right);
  const auto b = static_cast<std::uint32_t>(factor(left) * right + left);
  return std::uint64_t{a} << 32 | b;
}

TypeRef make_element(std::size_t width, bool strided) {
  const TypeRef word = make_resized(predefined(Predefined::uint64), 0, strided ? 16 : 8);
  TypeRef element = make_contiguous(static_cast<std::int64_t>(width), *word);
  element->commit();
  return element;
}

// Threads would race on a shared type's count of references.
const Datatype& element_type(std::size_t width, bool strided) {
  thread_local const TypeRef types[] = {make_element(1, false), make_element(1, true),
                                        make_element(3, false), make_element(3, true)};
  return *types[width - 1 + (strided ? 1 : 0)];
}

}  // namespace

Trial::Buffer::Buffer(const WordBlocks& contents, bool strided, bool scattered)
    : stride_(strided ? 2 : 1), starts_(contents.size()) {
  std::size_t end = 1;
  std::size_t total = 0;
  for (std::size_t i = 0; i < contents.size(); ++i) {
    const std::size_t block = scattered ? contents.size() - 1 - i : i;
    starts_[block] = end;
    end += contents[block].size() * stride_ + (scattered ? 1 : 0);
    total += contents[block].size();
  }
  memory_.assign(end + 1, kUntouched);
  const auto payload = [&](std::size_t start, std::size_t length) {
    return TypedBuffer(&memory_[start], static_cast<std::int64_t>(length), element_type(1, strided))
        .payload();
  };
  whole = payload(1, total);
  for (std::size_t block = 0; block < contents.size(); ++block) {
    blocks.push_back(payload(starts_[block], contents[block].size()));
    for (std::size_t i = 0; i < contents[block].size(); ++i) {
      memory_[starts_[block] + i * stride_] = contents[block][i];
    }
  }
  expected_ = memory_;
  undefined_.resize(memory_.size());
}

void Trial::Buffer::expect(const WordBlocks& contents) {
  for (std::size_t block = 0; block < contents.size(); ++block) {
    for (std::size_t i = 0; i < blocks[block].size() / kWord; ++i) {
      const std::size_t at = starts_[block] + i * stride_;
      undefined_[at] = i >= contents[block].size();
      if (!undefined_[at]) expected_[at] = contents[block][i];
    }
  }
}

bool Trial::Buffer::as_expected() const {
  for (std::size_t at = 0; at < memory_.size(); ++at) {
    if (memory_[at] != expected_[at] && !undefined_[at]) return false;
  }
  return true;
}

Trial::Trial(const TrialPlan& plan) : plan_(plan) {
  if (is_reduction(plan.kind)) {
    Op op = Builtin::sum;
    if (plan.arithmetic != Arithmetic::sum) {
      width_ = plan.seed % 2 == 0 ? 3 : 1;
      const auto function = [plan, width = width_](const void* in, void* inout,
                                                   std::int64_t count) {
        const std::size_t stride = plan.gaps ? 2 : 1;
        for (std::size_t i = 0; i < static_cast<std::size_t>(count) * width; ++i) {
          std::uint64_t& right = static_cast<std::uint64_t*>(inout)[i * stride];
          right = apply(plan.arithmetic, static_cast<const std::uint64_t*>(in)[i * stride], right);
        }
      };
      op = Op::user(function, plan.arithmetic == Arithmetic::grouping);
    }
    reducer_.emplace(op, element_type(width_, plan.gaps));

    const bool scatters =
        plan.kind == Collective::reduce_scatter || plan.kind == Collective::reduce_scatter_block;
    bounds_ = {0};
    for (Rank part = 0; part < (scatters ? plan.size : 1); ++part) {
      bounds_.push_back(bounds_.back() + count(0, part) * width_ * kWord);
    }
    for (Rank rank = 0; rank < plan.size; ++rank) {
      Words& operand = operands_.emplace_back(bounds_.back() / kWord);
      for (std::size_t i = 0; i < operand.size(); ++i) {
        operand[i] = derive_context(plan.seed + static_cast<unsigned>(rank), i) | 1ULL << 32;
      }
    }
    total_ = reduced(0, plan.size);
  }
  for (Rank rank = 0; rank < plan.size; ++rank) {
    RankData& data = ranks_.emplace_back();
    data.call = {.kind = plan.kind, .root = plan.root};
    if (reducer_) {
      prepare_reduction(rank, data);
    } else if (plan.kind != Collective::barrier) {
      prepare_movement(rank, data);
    }
  }
}

std::size_t Trial::count(Rank from, Rank to) const {
  using enum Collective;
  const Collective kind = plan_.kind;
  if (plan_.equal) return plan_.count;
  if (kind != gatherv && kind != scatterv && kind != allgatherv && kind != alltoallv &&
      kind != alltoallw && kind != reduce_scatter) {
    return plan_.count;
  }
  // In place, two ranks swap equal amounts.
  const auto pair = static_cast<unsigned>(plan_.in_place ? from + to : from * 64 + to);
  const std::uint64_t random = derive_context(plan_.seed, pair);
  return random % 4 == 0 ? 0 : random / 4 % (plan_.count + 1);
}

Trial::Words Trial::words(Rank from, Rank to) const {
  Words block(count(from, to));
  for (std::size_t i = 0; i < block.size(); ++i) {
    block[i] = static_cast<std::uint64_t>(from * 1000 + to) * 1000000 + i;
  }
  return block;
}

// In the documented order: the largest power of two of ranks on the left, the rest on the right.
Trial::Words Trial::reduced(Rank first, Rank last) const {
  if (last - first == 1) return operands_[static_cast<std::size_t>(first)];
  const Rank middle =
      first + static_cast<Rank>(std::bit_floor(static_cast<unsigned>(last - first - 1)));
  Words left = reduced(first, middle);
  const Words right = reduced(middle, last);
  for (std::size_t i = 0; i < left.size(); ++i)
    left[i] = apply(plan_.arithmetic, left[i], right[i]);
  return left;
}

void Trial::prepare_movement(Rank rank, RankData& data) const {
  using enum Collective;
  const Collective kind = plan_.kind;
  const bool root = rank == plan_.root;
  const bool personal = kind == alltoall || kind == alltoallv || kind == alltoallw;
  const bool scatters = kind == scatter || kind == scatterv;
  const bool listed = kind == gatherv || kind == scatterv || kind == allgatherv ||
                      kind == alltoallv || kind == alltoallw;
  const bool collects = kind == allgather || kind == allgatherv || (root && !scatters);

  WordBlocks out;
  WordBlocks in;
  for (Rank peer = 0; peer < plan_.size; ++peer) {
    if (personal || (scatters && root)) out.push_back(words(rank, peer));
    if (personal || (collects && kind != bcast)) in.push_back(words(peer, personal ? rank : 0));
  }
  if (kind == bcast || scatters) in = {words(plan_.root, scatters ? rank : 0)};
  if (kind != bcast && !scatters && !personal) out = {words(rank, 0)};

  Call& call = data.call;
  call.in_place = plan_.in_place && kind != bcast && (root || !is_rooted(kind));
  WordBlocks before;
  for (const Words& block : in) before.emplace_back(block.size(), kUntouched);
  if (kind == bcast && root) before = in;
  if (call.in_place && personal) before = out;
  if (call.in_place && !personal && !scatters) before[static_cast<std::size_t>(rank)] = out[0];

  if (!out.empty() && (!call.in_place || scatters)) {
    const bool list = listed && (personal || scatters);
    const Buffer& send = data.send.emplace(out, plan_.gaps && rank % 3 == 0, list && plan_.gaps);
    if (list) call.send_blocks = send.blocks;
    if (!list) call.send = send.whole;
  }
  if (!in.empty() && !(call.in_place && scatters)) {
    const bool list = listed && !scatters;
    Buffer& recv = data.recv.emplace(before, plan_.gaps && rank % 2 == 0, list && plan_.gaps);
    recv.expect(in);
    if (list) call.recv_blocks = recv.blocks;
    if (!list) call.recv = recv.whole;
  }
}

void Trial::prepare_reduction(Rank rank, RankData& data) const {
  using enum Collective;
  const Collective kind = plan_.kind;
  const auto index = static_cast<std::size_t>(rank);
  const Words& own = operands_[index];
  const bool receives = kind != reduce || rank == plan_.root;
  Call& call = data.call;
  call.reducer = &*reducer_;
  call.in_place = plan_.in_place && receives;
  if (kind == reduce_scatter) call.bounds = bounds_;
  if (!call.in_place) call.send = data.send.emplace(WordBlocks{own}, plan_.gaps, false).whole;
  if (!receives) return;

  Words result = kind == scan ? reduced(0, rank + 1) : total_;
  if (kind == exscan) {
    result = rank > 0 ? reduced(0, rank) : call.in_place ? own : Words(own.size(), kUntouched);
  }
  if (kind == reduce_scatter || kind == reduce_scatter_block) {
    result =
        Words(total_.data() + bounds_[index] / kWord, total_.data() + bounds_[index + 1] / kWord);
  }
  const WordBlocks before = {call.in_place ? own : Words(result.size(), kUntouched)};
  call.recv = data.recv.emplace(before, plan_.gaps, false).whole;
  data.recv->expect({result});
}

std::string Trial::mistakes(Rank rank) const {
  const RankData& data = ranks_[static_cast<std::size_t>(rank)];
  const bool kept = !data.send || data.send->as_expected();
  if (kept && (!data.recv || data.recv->as_expected())) return "";
  return fmt::format(
      "{}: rank {} has a wrong {} buffer (size {}, root {}, count {}, arithmetic {}, in place {}, "
      "gaps {}, seed {})",
      name_of(plan_.kind), rank, kept ? "receive" : "send", plan_.size, plan_.root, plan_.count,
      static_cast<int>(plan_.arithmetic), plan_.in_place, plan_.gaps, plan_.seed);
}

std::string Trial::mistakes() const {
  for (Rank rank = 0; rank < plan_.size; ++rank) {
    if (std::string found = mistakes(rank); !found.empty()) return found;
  }
  return "";
}

std::vector<const Algorithm*> message_algorithms() {
  std::vector<const Algorithm*> found;
  for (std::size_t kind = 0; kind < kCollectiveCount; ++kind) {
    for (const Algorithm& algorithm : algorithms_of(static_cast<Collective>(kind))) {
      if (algorithm.id < kFirstSharedId) found.push_back(&algorithm);
    }
  }
  return found;
}

}  // namespace minimpi::testing
