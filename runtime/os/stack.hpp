#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace minimpi::os {

// The calls that a signal has interrupted, innermost first. It has a fixed size, because the
// handler of a crash must not allocate: the heap may be what is broken.
struct Stack {
  // A text that is cut to fit.
  template <std::size_t kRoom>
  struct Text {
    void assign(std::string_view text) { size = text.copy(letters.data(), kRoom); }
    std::string_view view() const { return {letters.data(), size < kRoom ? size : kRoom}; }

    std::size_t size;
    std::array<char, kRoom> letters;
  };

  struct Frame {
    Text<256> object;  // as in a CodeAddress
    std::uint64_t offset;
    Text<56> symbol;  // empty unless the object exports the function
  };

  // Call from a signal handler.
  void read_interrupted();

  std::size_t depth;
  std::array<Frame, 32> frames;
};

}  // namespace minimpi::os
