// What compiling a plan finds, and what it does at the limits.

#include <sys/mman.h>
#include <unistd.h>

#include <climits>
#include <thread>

#include "datatype/cursor.hpp"
#include "datatype/derivation.hpp"
#include "datatype/external32.hpp"
#include "datatype/signature.hpp"
#include "runtime/error.hpp"
#include "tests/datatype/model.hpp"

namespace minimpi::model {
namespace {

std::string plan_text(const TypeRef& type) {
  type->commit();
  const std::string text = dump(*type);
  return text.substr(text.find("plan:\n") + 6);
}

template <class Action>
Fault fault_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.fault();
  }
  return Fault::none;
}

TEST(Dump, ShowsMeasuresTypeAndPlan) {
  const Type type = vector(3, 1, 2, structure({1, 1}, {0, 8}, {kChar, kDouble}));
  EXPECT_TRUE(dump(*type.real).ends_with("MPI_DOUBLE\nno plan\n"));
  type.real->commit();
  EXPECT_EQ(dump(*type.real), R"(size 27, 6 elements, alignment 8
lower bound 0, extent 80
true lower bound 0, true extent 80
type:
  vector, extent 80: 1 at 0, 1 at 32, 1 at 64
    struct, extent 16: 1 at 0, 1 at 8
      MPI_CHAR
      MPI_DOUBLE
plan:
  at 0: repeat 3 times, 32 apart
    at 0: runs of 1 at 0, 8 at 8
)");
}

TEST(Commit, FusesNeighbours) {
  EXPECT_EQ(plan_text(structure({1, 2, 1}, {4, 8, 32}, {kInt, kDouble, kChar}).real),
            "  at 4: runs of 20 at 0, 1 at 28\n");
  EXPECT_EQ(plan_text(indexed_block(1, {0, 1, 2, 3, 4, 9, 10, 11}, kInt).real),
            "  at 0: runs of 20 at 0, 12 at 36\n");
}

TEST(Commit, FindsStridesInLists) {
  const Numbers column = tabulate(4096, [](auto i) { return 5 + i * 4096; });
  EXPECT_EQ(plan_text(indexed(Numbers(4096, 1), column, kDouble).real),
            "  at 40: repeat 4096 times, 32768 apart\n    at 0: 8 bytes\n");
  const Numbers face = tabulate(60, [](auto i) { return i / 6 * 100 + i % 6 * 3; });
  EXPECT_EQ(plan_text(indexed_block(1, face, kInt).real),
            "  at 0: repeat 10 times, 400 apart\n    at 0: repeat 6 times, 12 apart\n      at 0: 4 "
            "bytes\n");
  const Numbers lengths = tabulate(60, [](auto i) { return 1 + i % 2; });
  const Numbers places = tabulate(60, [](auto i) { return i / 2 * 10 + i % 2 * 3; });
  EXPECT_EQ(plan_text(indexed(lengths, places, kInt).real),
            "  at 0: repeat 30 times, 40 apart\n    at 0: runs of 4 at 0, 8 at 12\n");
}

TEST(Commit, CollapsesNesting) {
  const Type planes = subarray({{8, 8, 0}, {6, 6, 0}, {10, 2, 3}}, ArrayOrder::c, kDouble);
  EXPECT_EQ(plan_text(contiguous(2, planes).real),
            "  at 24: repeat 96 times, 80 apart\n    at 0: 16 bytes\n");
}

TEST(Commit, AndFirstUseMayRace) {
  const Type type = vector(100, 1, 2, kInt);
  const Layout* seen = nullptr;
  std::thread other([&, copy = type.real] {
    copy->commit();
    seen = &copy->layout();
  });
  type.real->commit();
  const Layout* own = &type.real->layout();
  other.join();
  EXPECT_EQ(seen, own);
}

TEST(Commit, LeavesThePlanToTheFirstBufferThatNeedsIt) {
  const TypeRef original = make_vector(100, 1, 2, *kInt.real);
  const TypeRef copy = make_dup(*original);
  copy->commit();
  EXPECT_FALSE(original->derivation().plan);
  EXPECT_FALSE(TypedBuffer(nullptr, 1, *copy).payload().contiguous());
  EXPECT_TRUE(original->derivation().plan);
  EXPECT_FALSE(copy->derivation().plan);
  EXPECT_FALSE(original->committed());
}

TEST(Commit, CompilesASmallTypeOnlyOnceItHasBeenUsedOften) {
  const TypeRef type = make_vector(4, 1, 2, *kInt.real);
  type->commit();
  const std::array ints{0, 1, 2, 3, 4, 5, 6};
  const Payload kept = TypedBuffer(ints.data(), 1, *type).payload();  // as by a persistent request
  for (std::int64_t runs = 4; runs < 2 * Interpreter::kMostRuns; runs += 4) {
    std::array<int, 4> packed{};
    copy(kept, {packed.data(), sizeof packed});
    EXPECT_EQ(packed, (std::array{0, 2, 4, 6}));
    EXPECT_EQ(type->derivation().plan.has_value(), runs > Interpreter::kMostRuns);
  }
}

// Where the runs lie, with no memory behind them.
Numbers segments_of(const TypeRef& type, std::size_t from = 0) {
  type->commit();
  Cursor cursor({nullptr, 1, *type});
  cursor.seek(from);
  std::array<Bytes, 5> segments;
  Numbers found;
  for (const Bytes run : std::span(segments).first(cursor.segments(segments))) {
    found.insert(found.end(), {reinterpret_cast<std::intptr_t>(run.data()), std::ssize(run)});
  }
  return found;
}

TEST(LargeTypes, ListTheirSegments) {
  const TypeRef slab = make_contiguous(20000000, *kFloat.real);
  constexpr std::int64_t kBlock = 192 * std::int64_t{80000000};
  EXPECT_EQ(segments_of(make_indexed_block(192, {576, 0}, *slab)),
            (Numbers{3 * kBlock, kBlock, 0, kBlock}));
  EXPECT_EQ(segments_of(make_indexed_block(192, {192, 384}, *slab)), (Numbers{kBlock, 2 * kBlock}));
  const Numbers all{0, std::int64_t{INT_MAX / 2} * 16};
  EXPECT_EQ(segments_of(make_vector(INT_MAX / 2, 4, 4, *kFloat.real)), all);
  EXPECT_EQ(segments_of(make_contiguous(INT_MAX / 2, *make_contiguous(4, *kFloat.real))), all);
  // Too far apart for a list of 32-bit offsets.
  EXPECT_EQ(segments_of(make_hindexed_block(1, {8, 0, kBlock}, *kInt.real)),
            (Numbers{8, 4, 0, 4, kBlock, 4}));
}

TEST(LargeTypes, TakeMemoryByTheirDescription) {
  constexpr std::int64_t kCount = std::int64_t{1} << 40;
  EXPECT_EQ(segments_of(make_vector(kCount, 1, 2, *kInt.real), 4 * kCount - 6),
            (Numbers{8 * kCount - 14, 2, 8 * kCount - 8, 4}));

  // Each level holds the one before it twice.
  TypeRef type = kInt.real;
  for (int level = 0; level < 45; ++level) {
    type = make_struct({1, 1, 1}, {0, type->extent() + 4, -4}, {type, type, kChar.real});
  }
  EXPECT_EQ(segments_of(type, type->size() - 1), (Numbers{-4, 1}));
  EXPECT_EQ(elements_in(*type, type->size() - 1), (std::int64_t{1} << 46) - 2);
  EXPECT_LT(dump(*type).size(), 100000);
}

TEST(Limits, OverflowIsRefused) {
  const TypeRef huge = make_contiguous(std::int64_t{1} << 58, *kDouble.real);
  EXPECT_EQ(fault_of([&] { make_contiguous(4, *huge); }), Fault::invalid_count);
  EXPECT_EQ(fault_of([&] { make_vector(4, 1, 0, *huge); }), Fault::invalid_count);
  EXPECT_EQ(fault_of([&] { make_hvector(3, 1, kAnyCount, *kInt.real); }), Fault::invalid_count);
  EXPECT_EQ(fault_of([&] { make_indexed_block(1, {-2, 2}, *huge); }), Fault::invalid_count);
  EXPECT_EQ(fault_of([&] { make_resized(*huge, 1, kAnyCount); }), Fault::invalid_count);
  EXPECT_EQ(fault_of([&] { huge->check_count(1); }), Fault::invalid_type);
  huge->commit();
  EXPECT_EQ(fault_of([&] { huge->check_count(3); }), Fault::none);
  EXPECT_EQ(fault_of([&] { huge->check_count(4); }), Fault::invalid_count);
  EXPECT_EQ(fault_of([&] { huge->check_count(-1); }), Fault::invalid_count);
}

TEST(Limits, NegativeLengthsAreRefused) {
  const Datatype& old = *kInt.real;
  EXPECT_EQ(fault_of([&] { make_vector(0, -1, 1, old); }), Fault::invalid_argument);
  EXPECT_EQ(fault_of([&] { make_indexed_block(-1, {0, 5}, old); }), Fault::invalid_argument);
  EXPECT_EQ(fault_of([&] { make_indexed({2, 0, -1}, {0, 5, 9}, old); }), Fault::invalid_argument);
  const auto mixed = [] { make_struct({1, -1}, {0, 8}, {kInt.real, kChar.real}); };
  EXPECT_EQ(fault_of(mixed), Fault::invalid_argument);
}

TEST(Limits, TheDeepestTypeWorksAndOneDeeperIsRefused) {
  // One more char at each level, after a gap: nothing here collapses.
  TypeRef type = kShort.real;
  for (std::int64_t level = 1; level <= kMaxTypeDepth; ++level) {
    type = make_struct({1, 1}, {0, 2 * level + 1}, {type, kChar.real});
  }
  EXPECT_EQ(fault_of([&] { make_dup(*type); }), Fault::invalid_type);

  std::vector<Element> map{{0, 2}};
  for (std::int64_t level = 1; level <= kMaxTypeDepth; ++level) map.push_back({2 * level + 1, 1});
  const Type deepest{type, map, type->bounds()};
  check_fragments(deepest, 2, cut(packed_size(deepest, 2), [] { return 5001; }));
  Arena arena(deepest, 1, 1);
  Memory external(external32_size(arena.buffer()));
  pack_external32(arena.buffer(), external.data());
  EXPECT_EQ(external.back(), arena.packed().back());
  EXPECT_EQ(elements_in(*type, 3), 2);
}

// Guard bytes show stray writes. A stray read shows only where it faults.
TEST(Kernels, ReadNothingBeyondTheirRuns) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  auto* pages = static_cast<std::byte*>(
      mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_READ | PROT_WRITE), 0);
  std::memset(pages + page, 7, page);
  for (std::int64_t size = 1; size < 140; ++size) {
    for (const Type& type : {hvector(24, size, size + 1, kChar), hindexed({1, size}, {0, 2}, kChar),
                             hindexed_block(size, {0, 500, 200}, kChar)}) {
      type.real->commit();
      for (std::byte* address : {pages + page, pages + 2 * page - type.extent()}) {
        const Payload data = TypedBuffer(address, 1, *type.real).payload();
        Memory packed(data.size());
        data.read(0, packed);
        data.write(0, packed);
        ASSERT_TRUE(same(packed, Memory(data.size(), std::byte{7})));
      }
    }
  }
  munmap(pages, 3 * page);
}

template <class T>
std::string external_hex(T value, Predefined name) {
  const TypedBuffer buffer(&value, 1, predefined(name));
  Memory external(external32_size(buffer));
  pack_external32(buffer, external.data());
  T back{};
  unpack_external32(external.data(), {&back, 1, predefined(name)});
  EXPECT_EQ(back, value);
  std::string hex;
  for (const std::byte byte : external) hex += fmt::format("{:02x}", std::to_integer<int>(byte));
  return hex;
}

TEST(External32, IsBigEndianWithTheStandardSizes) {
  EXPECT_EQ(external_hex<std::int16_t>(0x1234, Predefined::int16), "1234");
  EXPECT_EQ(external_hex<std::int32_t>(0x12345678, Predefined::int32), "12345678");
  EXPECT_EQ(external_hex(-2L, Predefined::c_long), "fffffffe");
  EXPECT_EQ(external_hex(0xfffffffeUL, Predefined::unsigned_long), "fffffffe");
  EXPECT_EQ(external_hex(L'\u20ac', Predefined::wchar), "20ac");
  EXPECT_EQ(external_hex(1.5, Predefined::c_double), "3ff8000000000000");
  EXPECT_EQ(external_hex(-1.5L, Predefined::long_double), "bfff8000000000000000000000000000");
  EXPECT_EQ(external_hex(std::array{1.0F, -2.0F}, Predefined::c_float_complex), "3f800000c0000000");
  EXPECT_EQ(fault_of([] { external_hex(1L << 31, Predefined::c_long); }), Fault::invalid_argument);
}

}  // namespace
}  // namespace minimpi::model
