#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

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
    if (size != 0) checked::add(first, checked::multiply(size - 1, step));
    Integers list;
    list.size_ = size;
    list.first_ = first;
    list.step_ = step;
    return list;
  }

  std::int64_t size() const { return size_; }
  bool is_progression() const { return !narrow_ && !wide_; }
  // Of a progression.
  std::int64_t step() const { return step_; }
  bool is_constant() const { return is_progression() && step_ == 0; }

  std::int64_t operator[](std::int64_t index) const {
    if (narrow_) return narrow_[static_cast<std::size_t>(index)];
    if (wide_) return wide_[static_cast<std::size_t>(index)];
    return first_ + index * step_;
  }

  // The least and the greatest of a list that is not empty.
  std::pair<std::int64_t, std::int64_t> extremes() const {
    if (narrow_) return extremes_of(narrow_.get());
    if (wide_) return extremes_of(wide_.get());
    return std::minmax({first_, (*this)[size_ - 1]});
  }

 private:
  template <class T>
  void assign(std::unique_ptr<T[]>& storage, std::span<const T> values) {
    size_ = std::ssize(values);
    if (values.empty()) return;
    first_ = values.front();
    if (std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end()) return;
    storage = std::make_unique_for_overwrite<T[]>(values.size());
    std::ranges::copy(values, storage.get());
  }

  // Unlike std::ranges::minmax, this has no branch to mispredict.
  template <class T>
  std::pair<T, T> extremes_of(const T* values) const {
    T least = values[0];
    T greatest = least;
    for (const T value : std::span(values, static_cast<std::size_t>(size_))) {
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    return {least, greatest};
  }

  // With neither of these, it is a progression.
  std::unique_ptr<int[]> narrow_;
  std::unique_ptr<std::int64_t[]> wide_;
  std::int64_t size_ = 0;
  std::int64_t first_ = 0;
  std::int64_t step_ = 0;
};

}  // namespace minimpi
