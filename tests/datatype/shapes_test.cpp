// The shapes that MPI libraries are traditionally tried on. The numbers are what Open MPI gives.

#include "tests/datatype/model.hpp"

namespace minimpi::model {
namespace {

Type double_char() { return structure({1, 1}, {0, 8}, {kDouble, kChar}); }
Type char_double() { return structure({1, 1}, {0, 8}, {kChar, kDouble}); }
Type twice_two_doubles() { return vector(2, 2, 5, kDouble); }
Type misaligned_strange() { return contiguous(10, resized(double_char(), 0, 12)); }
Type constant_gap() { return resized(structure({1, 1}, {8, 16}, {kDouble, kDouble}), 0, 24); }
Type mixed_struct() { return structure({2, 1, 3}, {0, 16, 26}, {kFloat, double_char(), kChar}); }

Type strange_member() {
  const Type gapped = resized(indexed_block(1, {0, 2}, kInt), 0, 12);
  return structure({1, 10, 1}, {0, 4, 124}, {kInt, gapped, kInt});
}

Type strange() { return contiguous(10, resized(strange_member(), 0, 128)); }

Type upper_matrix(std::int64_t n) {
  return indexed(tabulate(n, [&](auto i) { return n - i; }),
                 tabulate(n, [&](auto i) { return i * n + i; }), kDouble);
}

Type lower_matrix(std::int64_t n) {
  return indexed(tabulate(n, std::identity{}), tabulate(n, [&](auto i) { return i * n; }), kDouble);
}

Type borders(std::int64_t n, std::int64_t width, std::int64_t right) {
  return contiguous(n, indexed({width, width}, {0, right}, kDouble));
}

Type blacs() {
  return indexed(
      {13, 13, 13, 13, 13, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1},
      {286, 308, 330, 352, 374, 396, 419, 442, 465, 488, 511, 534, 557, 580, 603, 626, 649, 672},
      kInt);
}

// Size, lower bound, extent, true lower bound and true extent.
Numbers measures_of(const Type& type) {
  const Datatype& real = *type.real;
  return {real.size(), real.bounds().lower, real.extent(), real.true_bounds().lower,
          real.true_bounds().extent()};
}

TEST(Shapes, HaveTheirKnownMeasures) {
  const std::vector<std::pair<Type, Numbers>> shapes{
      {double_char(), {9, 0, 16, 0, 9}},
      {contiguous(10, kChar), {10, 0, 10, 0, 10}},
      {contiguous(4500, kDouble), {36000, 0, 36000, 0, 36000}},
      {vector(450, 10, 11, kDouble), {36000, 0, 39592, 0, 39592}},
      {misaligned_strange(), {90, 0, 120, 0, 117}},
      {strange_member(), {88, 4, 120, 0, 128}},
      {strange(), {880, 0, 1280, 0, 1280}},
      {upper_matrix(100), {40400, 0, 80000, 0, 80000}},
      {upper_matrix(500), {1002000, 0, 2000000, 0, 2000000}},
      {lower_matrix(100), {39600, 800, 79192, 800, 79192}},
      {borders(500, 100, 8 * 400), {800000, 0, 13200000, 0, 13200000}},
      {borders(500, 100, 400), {800000, 0, 2000000, 0, 2000000}},
      {contiguous(2, contiguous(4, double_char())), {72, 0, 128, 0, 121}},
      {char_double(), {9, 0, 16, 0, 16}},
      {twice_two_doubles(), {32, 0, 56, 0, 56}},
      {mixed_struct(), {20, 0, 32, 0, 29}},
      {blacs(), {624, 1144, 1548, 1144, 1548}},
      {vector(7, 1, 3, kInt), {28, 0, 76, 0, 76}},
      {vector(7, 1, 2, kInt), {28, 0, 52, 0, 52}},
      {constant_gap(), {16, 0, 24, 8, 16}},
      {resized(kInt, 0, 6), {4, 0, 6, 0, 4}},
      {contiguous(3, resized(kInt, 0, 6)), {12, 0, 18, 0, 16}},
  };
  for (const auto& [type, expected] : shapes)
    EXPECT_EQ(measures_of(type), expected) << dump(*type.real);
}

void check_chunks(const Type& type, std::int64_t count, const Numbers& chunks) {
  for (const std::int64_t chunk : chunks) {
    check_fragments(type, count, cut(packed_size(type, count), [&] { return chunk; }));
  }
}

TEST(Shapes, MoveInTheirTraditionalChunks) {
  check_chunks(contiguous(10, kChar), 100, {956});
  check_chunks(strange(), 1, {956});
  check_chunks(upper_matrix(100), 1, {48});
  for (const int length : {1, 10, 45, 100, 450, 4500})
    check_chunks(contiguous(length, kDouble), 4500 / length, {12});
  check_chunks(char_double(), 4500, {12});
  check_chunks(twice_two_doubles(), 4500, {12});
  check_chunks(vector(450, 10, 11, kDouble), 1, {12, 82, 6000, 36000});
  check_chunks(constant_gap(), 100, {11, 81, 82});
  check_chunks(constant_gap(), 1500, {666, 6000});
  check_chunks(constant_gap(), 10000, {1111, 36000});
  check_chunks(blacs(), 4500, {956, 16384, 65536});
  check_chunks(contiguous(2, vector(3, 2, 4, kDouble)), 3, {28});
}

TEST(Shapes, MoveInSmallFragmentsAndInOnePiece) {
  for (const Type& type : {misaligned_strange(), strange(), lower_matrix(40), borders(20, 4, 16),
                           borders(20, 4, 8 * 16), mixed_struct(), blacs(),
                           contiguous(2, contiguous(4, double_char()))}) {
    check_chunks(type, 3, {12, 16, 40, 4096, kAnyCount});
  }
}

TEST(Shapes, MoveInShuffledFragments) {
  std::mt19937 random(1);
  for (const auto& [type, count] :
       {std::pair{kLongDoubleInt, 2048}, {vector(150, 1, 2, kInt), 1}}) {
    std::vector<Fragment> fragments = cut(packed_size(type, count), [] { return 113; });
    std::shuffle(fragments.begin(), fragments.end(), random);
    check_fragments(type, count, fragments);
  }
}

TEST(Shapes, UnpackOutOfOrderWithCutsInsideADouble) {
  const Type type = structure({1, 1}, {0, 16}, {vector(2, 1, 2, kInt), vector(2, 1, 2, kDouble)});
  ASSERT_EQ(packed_size(type, 331), 7944);
  std::vector<Fragment> fragments{{0, 992}, {992, 1325}, {2317, 4960}, {7277, 667}};
  do {
    check_fragments(type, 331, fragments);
  } while (std::ranges::next_permutation(fragments, {}, &Fragment::offset).found);
}

TEST(Shapes, CopyFromOneTypeToAnother) {
  const auto check = [](const Type& from, const Type& to, std::int64_t count, std::size_t chunk) {
    Arena source(from, count, 1);
    Arena direct(to, count, 2);
    Arena chunked = direct;
    const Memory expected = direct.with(source.packed());
    const Payload in = source.buffer().payload();
    copy(in, direct.buffer().payload());
    EXPECT_TRUE(same(direct.memory(), expected));

    for (std::size_t offset = 0; offset < in.size(); offset += chunk) {
      Memory room(std::min(chunk, in.size() - offset));
      in.read(offset, room);
      chunked.buffer().payload().write(offset, room);
    }
    EXPECT_TRUE(same(chunked.memory(), expected));
  };
  check(vector(7, 1, 3, kInt), vector(7, 1, 2, kInt), 1, 100);
  check(vector(7, 1, 3, kInt), vector(7, 1, 2, kInt), 4500, 100);
  check(blacs(), contiguous(156, kInt), 50, 956);
  check(contiguous(5050, kDouble), upper_matrix(100), 1, 48);
}

TEST(Shapes, MayOverlapOrRunBackwards) {
  const std::array ints{0, 1, 2, 3, 4, 5, 6, 7};
  const auto sent = [&](const Type& type, int first, int count) {
    type.real->commit();
    std::vector<int> out(packed_size(type, count) / sizeof(int));
    copy(TypedBuffer(&ints[first], count, *type.real).payload(),
         {out.data(), sizeof(int) * out.size()});
    return out;
  };
  EXPECT_EQ(sent(vector(3, 1, 0, kInt), 0, 1), (std::vector{0, 0, 0}));
  EXPECT_EQ(sent(resized(contiguous(4, kInt), 0, 4), 0, 2), (std::vector{0, 1, 2, 3, 1, 2, 3, 4}));
  EXPECT_EQ(sent(vector(3, 1, -1, kInt), 2, 1), (std::vector{2, 1, 0}));
  EXPECT_EQ(sent(resized(kInt, 0, -8), 7, 3), (std::vector{7, 5, 3}));
}

TEST(Shapes, KeepThePaddingOfStructs) {
  const Type type = structure(
      {2, 1}, {0, 16}, {basic<std::int64_t>(Predefined::int64), basic<bool>(Predefined::c_bool)});
  EXPECT_EQ(measures_of(type), (Numbers{17, 0, 24, 0, 17}));
  check_chunks(type, 100000, {4099});
}

// Between them these reach every kernel, with every kind of remainder.
TEST(Kernels, MoveBlocksOfEverySize) {
  for (std::int64_t size = 1; size < 3000; size += size < 135 ? 1 : size / 3) {
    const Numbers places = tabulate(23, [&](auto i) { return i * i % 47 * (size + 1); });
    check_chunks(hvector(70, size, size + 1, kChar), 1, {kAnyCount});
    check_chunks(hindexed_block(size, places, kChar), 1, {kAnyCount});
    check_chunks(hindexed({size, 1}, {2, 0}, kChar), 1, {kAnyCount});
  }
}

TEST(Kernels, MoveBlocksThatLiePagesApart) {
  check_chunks(vector(2050, 1, 512, kDouble), 1, {4000, kAnyCount});
}

TEST(Kernels, TransposeMatricesOfEveryShape) {
  for (const std::int64_t cell : {1, 2, 3, 4, 8, 12, 16, 24, 32, 40, 64}) {
    for (const auto& [rows, columns] : {std::pair{17, 3}, {32, 32}, {19, 45}, {70, 9}, {130, 67}}) {
      const Type column = resized(hvector(rows, cell, (columns + 1) * cell, kChar), 0, cell);
      if (cell <= 16 || rows < 100) check_chunks(column, columns, {rows * cell * 9 + 1, kAnyCount});
    }
  }
}

}  // namespace
}  // namespace minimpi::model
