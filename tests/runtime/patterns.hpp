#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "runtime/payload.hpp"

namespace minimpi::testing {

using Buffer = std::vector<std::byte>;

// Bytes that differ with the seed and never repeat with a power-of-two period.
inline Buffer pattern(std::size_t size, std::size_t seed) {
  constexpr std::size_t kPeriod = 1021;
  Buffer bytes(size);
  for (std::size_t i = 0; i < std::min(size, kPeriod); ++i) {
    bytes[i] = static_cast<std::byte>((i * 7 + i / 251 + seed * 13) % 255 + 1);
  }
  for (std::size_t done = kPeriod; done < size; done *= 2) {
    std::memcpy(bytes.data() + done, bytes.data(), std::min(done, size - done));
  }
  return bytes;
}

inline Payload payload_of(const Buffer& bytes) { return {bytes.data(), bytes.size()}; }

inline bool same(const Buffer& left, const Buffer& right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

// Plain memory behind the Layout interface, which checks what kPieceGranule promises.
class CheckedLayout final : public Layout {
 public:
  void pack(const std::byte* base, std::size_t offset, Bytes out) const override {
    copy_bytes(out.data(), base + offset, out.size());
  }
  void unpack(std::byte* base, std::size_t offset, ConstBytes in) const override {
    EXPECT_EQ(offset, unpacked_);
    EXPECT_EQ(offset % kPieceGranule, 0U);
    unpacked_ += in.size();
    copy_bytes(base + offset, in.data(), in.size());
  }

 private:
  mutable std::size_t unpacked_ = 0;
};

}  // namespace minimpi::testing
