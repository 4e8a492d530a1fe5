#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "datatype/checked.hpp"

namespace minimpi {

// A list of lengths or displacements, in no more memory than it came in.
class Integers {
 public:
  Integers() = default;
  Integers(std::initializer_list<std::int64_t> values)
      : Integers(std::span<const std::int64_t>{values}) {}
  explicit Integers(std::span<const int> values) { assign(narrow_, values); }
  explicit Integers(std::span<const std::int64_t> values) { assign(wide_, values); }

  // first, first + step, first + 2 * step, ...
  static Integers progression(std::int64_t size, std::int64_t first, std::int64_t step = 0) {
    Integers list;
    list.size_ = size;
    list.first_ = first;
    list.step_ = step;
    list.last_ = size == 0 ? first : checked::add(first, checked::multiply(size - 1, step));
    return list;
  }

  std::int64_t size() const { return size_; }
  std::int64_t least() const { return std::min(first_, last_); }
  std::int64_t greatest() const { return std::max(first_, last_); }
  bool is_progression() const { return narrow_.empty() && wide_.empty(); }
  bool is_constant() const { return is_progression() && step_ == 0; }

  std::int64_t operator[](std::int64_t index) const {
    if (!narrow_.empty()) return narrow_[static_cast<std::size_t>(index)];
    if (!wide_.empty()) return wide_[static_cast<std::size_t>(index)];
    return first_ + index * step_;
  }

 private:
  template <class T>
  void assign(std::vector<T>& storage, std::span<const T> values) {
    size_ = std::ssize(values);
    if (values.empty()) return;
    T least = values.front();
    T greatest = least;
    for (const T value : values) {
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    first_ = least;
    last_ = greatest;
    if (least != greatest) storage.assign(values.begin(), values.end());
  }

  std::vector<int> narrow_;
  std::vector<std::int64_t> wide_;
  std::int64_t size_ = 0;
  // The ends of a progression; of any other list, its least and greatest.
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  std::int64_t step_ = 0;
};

}  // namespace minimpi
