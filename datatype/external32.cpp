#include "datatype/external32.hpp"

#include <bit>

#include "datatype/signature.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

static_assert(std::endian::native == std::endian::little);

// IEEE's 128-bit format, which long double has on AArch64 but not on x86-64.
#if defined(__x86_64__)
using Quadruple = __float128;
#else
using Quadruple = long double;
#endif

template <class From, class To>
void convert_in_place(std::byte* number) {
  From from{};
  std::memcpy(&from, number, sizeof from);
  const auto to = static_cast<To>(from);
  std::memcpy(number, &to, sizeof to);
}

bool has_long_doubles(const PredefinedFacts& facts) {
  return facts.kind == Kind::long_double || facts.kind == Kind::complex_long_double;
}

// What the bytes that the external form lacks must be.
std::byte sign_extension(const PredefinedFacts& facts, const std::byte* number) {
  const bool negative =
      facts.kind == Kind::int64 && number[facts.external_width - 1] >= std::byte{0x80};
  return negative ? std::byte{0xff} : std::byte{0};
}

void export_number(const PredefinedFacts& facts, std::byte* number, std::byte* out) {
  if (has_long_doubles(facts)) convert_in_place<long double, Quadruple>(number);
  for (int i = facts.external_width; i < facts.width; ++i) {
    if (number[i] != sign_extension(facts, number)) {
      fail(Fault::invalid_argument,
           "a value of {} does not fit the {} bytes that external32 gives it", facts.name,
           facts.external_width);
    }
  }
  std::reverse_copy(number, number + facts.external_width, out);
}

void import_number(const PredefinedFacts& facts, const std::byte* in, std::byte* number) {
  std::reverse_copy(in, in + facts.external_width, number);
  std::fill(number + facts.external_width, number + facts.width, sign_extension(facts, number));
  if (has_long_doubles(facts)) convert_in_place<Quadruple, long double>(number);
}

template <class T>
void swap_bytes(const std::byte* from, std::byte* to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t number = 0;
    std::memcpy(&number, from + i * sizeof(T), sizeof(T));
    const auto swapped = static_cast<T>(__builtin_bswap64(number) >> (64 - 8 * sizeof(T)));
    std::memcpy(to + i * sizeof(T), &swapped, sizeof(T));
  }
}

// Most numbers differ from their external form only in the order of their bytes.
bool try_swap_bytes(const PredefinedFacts& facts, const std::byte* from, std::byte* to,
                    std::size_t count) {
  if (facts.width != facts.external_width) return false;
  switch (facts.width) {
    case 1:
      std::memcpy(to, from, count);
      return true;
    case 2:
      swap_bytes<std::uint16_t>(from, to, count);
      return true;
    case 4:
      swap_bytes<std::uint32_t>(from, to, count);
      return true;
    case 8:
      swap_bytes<std::uint64_t>(from, to, count);
      return true;
    default:
      return false;
  }
}

// The native form of a message passes through this much memory at a time.
using Staging = std::array<std::byte, 8192>;

// Calls `convert(facts, count, position)` for stretches of equal numbers that each fit a Staging.
// `position` counts the packed native bytes before them.
template <class Convert>
void for_each_stretch(const TypedBuffer& buffer, Convert convert) {
  std::size_t position = 0;
  for_each_element(*buffer.type, buffer.count, [&](Predefined element, std::int64_t elements) {
    const PredefinedFacts& facts = facts_of(element);
    const std::size_t most = sizeof(Staging) / facts.width;
    for (auto left = static_cast<std::size_t>(elements * facts.parts); left != 0;) {
      const std::size_t count = std::min(left, most);
      convert(facts, count, position);
      position += count * facts.width;
      left -= count;
    }
  });
}

}  // namespace

void pack_external32(const TypedBuffer& from, std::byte* out) {
  const Payload native = from.payload();
  Staging staging;
  std::size_t begin = 0;  // the positions that it holds
  std::size_t end = 0;
  for_each_stretch(
      from, [&](const PredefinedFacts& facts, std::size_t count, std::size_t position) {
        if (position + count * facts.width > end) {
          begin = position;
          end = std::min(begin + staging.size(), native.size());
          native.read(begin, {staging.data(), end - begin});
        }
        std::byte* numbers = &staging[position - begin];
        if (!try_swap_bytes(facts, numbers, out, count)) {
          for (std::size_t i = 0; i < count; ++i) {
            export_number(facts, numbers + i * facts.width, out + i * facts.external_width);
          }
        }
        out += count * facts.external_width;
      });
}

void unpack_external32(const std::byte* in, const TypedBuffer& to) {
  const Payload native = to.payload();
  Staging staging;
  std::size_t begin = 0;  // the first position that it holds
  for_each_stretch(to, [&](const PredefinedFacts& facts, std::size_t count, std::size_t position) {
    if (position + count * facts.width > begin + staging.size()) {
      native.write(begin, {staging.data(), position - begin});
      begin = position;
    }
    std::byte* numbers = &staging[position - begin];
    if (!try_swap_bytes(facts, in, numbers, count)) {
      for (std::size_t i = 0; i < count; ++i) {
        import_number(facts, in + i * facts.external_width, numbers + i * facts.width);
      }
    }
    in += count * facts.external_width;
  });
  native.write(begin, {staging.data(), native.size() - begin});
}

}  // namespace minimpi
