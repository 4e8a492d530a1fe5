#pragma once

#include <algorithm>
#include <bit>
#include <memory>

#include "runtime/envelope.hpp"
#include "runtime/support/list.hpp"

namespace minimpi {

// A hash index over a queue, which finds the oldest member with a given key. Members are entered
// only when a look-up needs them, so traffic that matches in order never pays for it.
template <class T, class Role>
class LazyIndex {
 public:
  void on_append(T& item) {
    if (first_missing_ == nullptr) first_missing_ = &item;
  }

  // Call while `item` is still in the queue.
  void on_remove(const List<T>& queue, T& item) {
    if (first_missing_ == &item) {
      first_missing_ = queue.after(item);
    } else if (static_cast<Hook<Role>&>(item).linked()) {
      Bucket::remove(item);
    }
  }

  template <class KeyOf>
  void catch_up(const List<T>& queue, std::size_t length, KeyOf key_of) {
    if (length > bucket_count_) {
      const std::size_t count = std::bit_ceil(2 * length);
      buckets_ = std::make_unique<Bucket[]>(count);
      bucket_count_ = count;
      first_missing_ = queue.first();
    }
    for (; first_missing_ != nullptr; first_missing_ = queue.after(*first_missing_)) {
      bucket(key_of(*first_missing_)).push_back(*first_missing_);
    }
  }

  // Call after catch_up on a queue that is not empty.
  template <class KeyOf>
  T* find(const Envelope& key, KeyOf key_of) const {
    const Bucket& candidates = bucket(key);
    T* item = candidates.first();
    while (item != nullptr && key_of(*item) != key) item = candidates.after(*item);
    return item;
  }

 private:
  using Bucket = List<T, Role>;

  // Runs of consecutive tags get consecutive buckets, which is kind to the cache.
  Bucket& bucket(const Envelope& key) const {
    const auto tag = static_cast<std::uint32_t>(key.tag);
    const std::uint64_t run = (static_cast<std::uint64_t>(key.source) << 32) | (tag >> 6);
    const std::uint64_t scattered = (key.context ^ run) * 0x9e3779b97f4a7c15;
    return buckets_[((scattered >> 36) + tag) & (bucket_count_ - 1)];
  }

  std::unique_ptr<Bucket[]> buckets_;
  std::size_t bucket_count_ = 0;
  T* first_missing_ = nullptr;  // it and all younger members are not entered yet
};

}  // namespace minimpi
