#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "harness.hpp"

// Message contents that any rank can work out, and buffers that check every byte of their memory.
namespace harness {

inline constexpr int kLongestContent = 4 << 20;

// `bytes` pseudo-random bytes that depend only on the three numbers.
inline std::string_view content(int operation, int sender, int index, int bytes) {
  constexpr int kStarts = 1'000'003;
  static const std::string pool = [] {
    std::string text(kLongestContent + kStarts + sizeof(std::uint64_t), '\0');
    std::uint64_t state = 1;
    for (char *at = text.data(), *end = at + kLongestContent + kStarts; at < end; at += 8) {
      state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9 + 1;
      std::memcpy(at, &state, sizeof state);
    }
    return text;
  }();
  const std::int64_t start = operation * 104'729LL + sender * 7'919LL + index * 31LL;
  return std::string_view(pool).substr(start % kStarts, bytes);
}

// How a block of data lies in memory: as `pieces` of `piece_bytes` each.
struct BlockLayout {
  enum class Type { bytes, resized, vector, backward_vector };

  int pieces;
  int piece_bytes;
  Type type = Type::bytes;
  int gap = 0;  // after each piece; none with Type::bytes

  int bytes() const { return pieces * piece_bytes; }
};

// Memory for some blocks, each of which is count() elements of type(), and a copy of what that
// memory should hold. The copy covers the gaps and a margin at both ends, so a stray write shows.
class CheckedBuffer {
 public:
  explicit CheckedBuffer(BlockLayout layout, int blocks = 1)
      : layout_(layout),
        stride_(layout.piece_bytes + layout.gap),
        extent_(stride_ * layout.pieces),
        actual_(2 * kMargin + blocks * extent_, kBlank),
        expected_(actual_) {
    if (layout.type != BlockLayout::Type::bytes) make_type();
  }
  CheckedBuffer(const CheckedBuffer&) = delete;
  CheckedBuffer& operator=(const CheckedBuffer&) = delete;
  ~CheckedBuffer() {
    if (type_ != MPI_BYTE) MPI_Type_free(&type_);
  }

  char* data() { return actual_.data() + kMargin; }
  int count() const { return count_; }
  MPI_Datatype type() const { return type_; }

  // Puts data there to be sent.
  void fill(int block, std::string_view bytes) {
    place(actual_, block, bytes);
    expect(block, bytes);
  }
  // Says what should have been received.
  void expect(int block, std::string_view bytes) { place(expected_, block, bytes); }
  // Checks the memory and then blanks it, which spoils any message that is still read from it.
  bool check_and_clear() {
    const bool right = actual_ == expected_;
    std::memset(actual_.data(), kBlank, actual_.size());
    expected_ = actual_;
    return right;
  }

 private:
  static constexpr MPI_Aint kMargin = 72;
  static constexpr char kBlank = '#';

  bool backward() const { return layout_.type == BlockLayout::Type::backward_vector; }

  void make_type() {
    MPI_Datatype inner = MPI_DATATYPE_NULL;
    MPI_Aint first = 0;
    if (layout_.type == BlockLayout::Type::resized) {
      MPI_Type_contiguous(layout_.piece_bytes, MPI_BYTE, &inner);
      count_ = layout_.pieces;
    } else {
      MPI_Type_create_hvector(layout_.pieces, layout_.piece_bytes, backward() ? -stride_ : stride_,
                              MPI_BYTE, &inner);
      count_ = 1;
      if (backward()) first = extent_ - stride_;
    }
    MPI_Datatype shifted = MPI_DATATYPE_NULL;
    MPI_Type_create_hindexed_block(1, 1, &first, inner, &shifted);
    MPI_Type_create_resized(shifted, 0, count_ == 1 ? extent_ : stride_, &type_);
    MPI_Type_commit(&type_);
    MPI_Type_free(&shifted);
    MPI_Type_free(&inner);
  }

  void place(std::string& memory, int block, std::string_view bytes) const {
    char* const start = memory.data() + kMargin + block * extent_;
    if (layout_.type == BlockLayout::Type::bytes) {
      bytes.copy(start, bytes.size());
      return;
    }
    const char* from = bytes.data();
    for (int piece = 0; piece < layout_.pieces; ++piece, from += layout_.piece_bytes) {
      const int position = backward() ? layout_.pieces - 1 - piece : piece;
      std::memcpy(start + position * stride_, from, layout_.piece_bytes);
    }
  }

  BlockLayout layout_;
  MPI_Aint stride_;
  MPI_Aint extent_;  // of a block
  std::string actual_;
  std::string expected_;
  int count_ = layout_.bytes();
  MPI_Datatype type_ = MPI_BYTE;
};

// The sum, as 64-bit words, of what the senders below `senders` have for this operation.
inline std::string sum_of_contents(int operation, int senders, int index, int bytes) {
  std::string sum(bytes, '\0');
  std::string term(bytes, '\0');
  auto* const sums = reinterpret_cast<std::uint64_t*>(sum.data());
  const auto* const terms = reinterpret_cast<const std::uint64_t*>(term.data());
  for (int sender = 0; sender < senders; ++sender) {
    content(operation, sender, index, bytes).copy(term.data(), bytes);
    for (int word = 0; word < bytes / 8; ++word) sums[word] += terms[word];
  }
  return sum;
}

}  // namespace harness
