#pragma once

#include <span>
#include <tuple>
#include <vector>

namespace minimpi {

// A sequence of numbers, such as the host of each rank, kept as runs that count up in steps:
//
//   0 0 0 1 1 1 2 2 2    one run, with 3 of each
//   0 1 2 0 1 2          two runs, with 1 of each
//
// So the usual ways of placing ranks on hosts take a few bytes, however many ranks there are.
class CompressedSequence {
 public:
  CompressedSequence() = default;
  explicit CompressedSequence(std::span<const int> values);

  int size() const { return size_; }
  int operator[](int index) const;
  // In ascending order.
  std::vector<int> indices_of(int value) const;

  // Adds `count` values that count up from `first`.
  void append_counting(int first, int count);

  // For one that has come from another process. Throws Fault::protocol unless it has that size.
  void check(int size) const;
  static auto fields(auto& self) { return std::tie(self.size_, self.runs_); }

 private:
  // It ends where the next one starts.
  struct Run {
    int value_at(int index) const { return first + (index - start) / repeat; }
    static auto fields(auto& self) { return std::tie(self.start, self.first, self.repeat); }

    int start = 0;   // an index
    int first = 0;   // the value there
    int repeat = 1;  // how often each value comes
  };

  int end_of(std::size_t run) const {
    return run + 1 < runs_.size() ? runs_[run + 1].start : size_;
  }

  int size_ = 0;
  std::vector<Run> runs_;
};

}  // namespace minimpi
