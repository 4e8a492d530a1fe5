#include "topo/dims.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "runtime/error.hpp"

namespace minimpi::topo {
namespace {

// No int has this many prime factors, so any further extents are 1.
constexpr std::size_t kMostFactors = 32;

// Whether base^exponent <= limit.
bool power_within(std::int64_t base, std::size_t exponent, int limit) {
  std::int64_t power = 1;
  for (; exponent > 0 && power <= limit; --exponent) power *= base;
  return power <= limit;
}

// Splits a number into `count` ascending factors whose largest and smallest are closest. It is a
// branch-and-bound search that tries the most even factors first.
class FactorSearch {
 public:
  FactorSearch(int number, std::size_t count) : trial_(count) {
    int rest = number;
    for (int divisor = 1; divisor <= number / divisor; ++divisor) {
      if (number % divisor != 0) continue;
      divisors_.push_back(divisor);
      while (divisor > 1 && rest % divisor == 0) {
        rest /= divisor;
        largest_prime_ = divisor;
      }
    }
    largest_prime_ = std::max(largest_prime_, rest);
    extend(0, number);
  }

  const std::vector<int>& best() const { return best_; }

 private:
  void extend(std::size_t position, int rest) {
    const std::size_t left = trial_.size() - position;
    if (left == 1) {
      trial_.back() = rest;
      best_ = trial_;
      spread_ = rest - trial_.front();
      return;
    }
    const int least = position == 0 ? 1 : trial_[position - 1];
    auto end = std::partition_point(divisors_.begin(), divisors_.end(),
                                    [&](int divisor) { return power_within(divisor, left, rest); });
    while (end != divisors_.begin() && *--end >= least) {
      if (rest % *end != 0) continue;
      trial_[position] = *end;
      // Only factors up to this beat the best so far. Later trials leave them even more to cover.
      const std::int64_t ceiling = std::int64_t{trial_.front()} + spread_ - 1;
      if (ceiling < largest_prime_ || power_within(ceiling, left - 1, rest / *end - 1)) return;
      extend(position + 1, rest / *end);
    }
  }

  std::vector<int> divisors_;  // up to the square root, ascending
  int largest_prime_ = 1;
  std::vector<int> trial_;
  std::vector<int> best_;
  int spread_ = std::numeric_limits<int>::max();
};

}  // namespace

void balance_dims(Rank ranks, std::span<int> dims) {
  if (ranks < 1) fail(Fault::invalid_argument, "a grid cannot have {} ranks", ranks);
  int rest = ranks;
  std::size_t open = 0;
  for (const int extent : dims) {
    if (extent < 0) fail(Fault::invalid_dims, "extent {} is negative", extent);
    if (extent == 0) {
      ++open;
    } else if (rest % extent == 0) {
      rest /= extent;
    } else {
      fail(Fault::invalid_dims, "the extents given do not divide {} ranks", ranks);
    }
  }
  if (open == 0) {
    if (rest == 1) return;
    fail(Fault::invalid_dims, "the extents given make {} cells, not {}", ranks / rest, ranks);
  }

  const FactorSearch search(rest, std::min(open, kMostFactors));
  auto factor = search.best().rbegin();
  for (int& extent : dims) {
    if (extent == 0) extent = factor == search.best().rend() ? 1 : *factor++;
  }
}

}  // namespace minimpi::topo
