#include "datatype/external32.hpp"

#include <bit>
#include <vector>

#include "datatype/cursor.hpp"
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

// Room for some consecutive numbers of a message, in their native form.
class NumberBatch {
 public:
  Bytes bytes() { return {room_.data(), used_}; }

  // Makes room for one more number, unless the batch is full.
  bool add(const PredefinedFacts& facts) {
    const auto width = static_cast<std::size_t>(facts.width);
    if (used_ + width > room_.size()) return false;
    numbers_.push_back(&facts);
    used_ += width;
    return true;
  }

  template <class Convert>
  void for_each_number(Convert convert) {
    std::byte* number = room_.data();
    for (const PredefinedFacts* facts : numbers_)
      convert(*facts, std::exchange(number, number + facts->width));
  }

  void clear() {
    numbers_.clear();
    used_ = 0;
  }

 private:
  std::array<std::byte, 4096> room_{};
  std::size_t used_ = 0;
  std::vector<const PredefinedFacts*> numbers_;
};

template <class Visit>
void for_each_batch(const TypedBuffer& buffer, Visit visit) {
  NumberBatch batch;
  for_each_element(*buffer.type, buffer.count, [&](Predefined element, std::int64_t count) {
    const PredefinedFacts& facts = facts_of(element);
    for (std::int64_t i = 0; i < count * facts.parts; ++i) {
      while (!batch.add(facts)) {
        visit(batch);
        batch.clear();
      }
    }
  });
  visit(batch);
}

}  // namespace

void pack_external32(const TypedBuffer& from, std::byte* out) {
  Cursor cursor(from);
  for_each_batch(from, [&](NumberBatch& batch) {
    cursor.pack(batch.bytes());
    batch.for_each_number([&](const PredefinedFacts& facts, std::byte* number) {
      export_number(facts, number, std::exchange(out, out + facts.external_width));
    });
  });
}

void unpack_external32(const std::byte* in, const TypedBuffer& to) {
  Cursor cursor(to);
  for_each_batch(to, [&](NumberBatch& batch) {
    batch.for_each_number([&](const PredefinedFacts& facts, std::byte* number) {
      import_number(facts, std::exchange(in, in + facts.external_width), number);
    });
    cursor.unpack(batch.bytes());
  });
}

}  // namespace minimpi
