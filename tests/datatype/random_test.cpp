// Random nested types against their type maps.

#include "datatype/cursor.hpp"
#include "datatype/external32.hpp"
#include "datatype/signature.hpp"
#include "tests/datatype/model.hpp"

namespace minimpi::model {
namespace {

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least +
           static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(most - least + 1));
  }

  Type type(int depth) {
    static const std::array kLeaves{&kChar, &kShort, &kInt, &kFloat, &kDouble, &kShortInt};
    if (depth == 0) return *kLeaves[between(0, kLeaves.size() - 1)];
    Type old = type(depth - 1);
    if (old.map.size() > 300 || std::abs(old.extent()) > 3000) return old;
    const std::int64_t count = between(0, 3) == 0 && old.map.size() < 20 ? between(17, 48) : few();
    const std::int64_t length = few();
    const std::int64_t width = std::abs(old.extent());
    const Numbers lengths = some_lengths(count);
    switch (between(0, 10)) {
      case 0:
        return contiguous(count, old);
      case 1:
        return vector(count, length, between(-4, 6), old);
      case 2:
        return hvector(count, length, between(-2 * width - 3, 4 * width + 3), old);
      case 3:
        return indexed(lengths, places(lengths, 1), old);
      case 4:
        return hindexed(lengths, places(lengths, old.extent()), old);
      case 5:
        return indexed_block(length, places(Numbers(count, length), 1), old);
      case 6:
        return hindexed_block(length, places(Numbers(count, length), old.extent()), old);
      case 7:
        return any_struct(old, depth);
      case 8:
        return any_resized(old);
      case 9:
        return any_subarray(old);
      default:
        return any_darray(old);
    }
  }

  std::vector<Fragment> fragments(std::size_t total) {
    const std::int64_t longest = between(1, static_cast<std::int64_t>(total) + 1);
    std::vector<Fragment> pieces = cut(total, [&] { return between(1, longest); });
    std::shuffle(pieces.begin(), pieces.end(), random_);
    return pieces;
  }

 private:
  std::int64_t few() { return between(0, 15) == 0 ? 0 : between(1, 4); }
  ArrayOrder order() { return static_cast<ArrayOrder>(between(0, 1)); }

  // Numbers that recur with a short period or never, perhaps but for one.
  template <class Draw>
  Numbers nearly_periodic(std::int64_t count, Draw draw) {
    const Numbers period = tabulate(between(0, 2) == 0 ? count : between(1, 4), draw);
    Numbers values = tabulate(count, [&](auto i) { return period[i % period.size()]; });
    if (count != 0 && between(0, 3) == 0) values[between(0, count - 1)] = draw(0);
    return values;
  }

  Numbers some_lengths(std::int64_t count) {
    return nearly_periodic(count, [&](auto) { return few(); });
  }

  // Blocks that often meet, and sometimes overlap or go back.
  Numbers places(const Numbers& lengths, std::int64_t unit) {
    const std::int64_t apart = between(1, 5);
    const Numbers gaps = nearly_periodic(
        std::ssize(lengths), [&](auto) { return between(0, 5) < apart ? between(-6, 9) : 0; });
    std::int64_t next = between(-3, 3);
    return tabulate(std::ssize(lengths), [&](auto i) {
      return std::exchange(next, next + lengths[i] * unit + gaps[i]);
    });
  }

  Type any_struct(const Type& first, int depth) {
    std::vector<Type> members{first};
    for (std::int64_t more = between(0, 4); more > 0; --more) {
      members.push_back(between(0, 3) == 0 ? first : type(static_cast<int>(between(0, depth - 1))));
    }
    const Numbers lengths = some_lengths(std::ssize(members));
    const Numbers sizes =
        tabulate(std::ssize(members), [&](auto i) { return lengths[i] * members[i].extent(); });
    return structure(lengths, places(sizes, 1), members);
  }

  Type any_resized(const Type& old) {
    const std::int64_t lower = between(-8, 8);
    const std::int64_t cell = old.map.empty() ? 0 : old.map.front().size;
    return resized(old, lower,
                   between(0, 2) == 0 ? cell : between(-16, std::abs(old.extent()) + 16));
  }

  Type any_subarray(const Type& old) {
    std::vector<SubarrayAxis> axes(between(1, 3));
    for (SubarrayAxis& axis : axes) {
      axis.size = between(1, 4);
      axis.subsize = std::min(axis.size, few());
      axis.start = between(0, axis.size - axis.subsize);
    }
    return subarray(axes, order(), old);
  }

  Type any_darray(const Type& old) {
    std::vector<DarrayAxis> axes(between(1, 2));
    Numbers coordinates;
    for (DarrayAxis& axis : axes) {
      axis.size = between(1, 11);
      axis.distribution = static_cast<Distribution>(between(0, 2));
      axis.processes = axis.distribution == Distribution::none ? 1 : between(1, 3);
      const std::int64_t least =
          axis.distribution == Distribution::cyclic ? 1 : (axis.size - 1) / axis.processes + 1;
      if (between(0, 1) == 0) axis.block = between(least, least + 3);
      coordinates.push_back(between(0, axis.processes - 1));
    }
    return darray(coordinates, axes, order(), old);
  }

  std::mt19937 random_;
};

// Joins the elements that meet.
Numbers starts_and_ends(const std::vector<Element>& elements) {
  Numbers edges;
  for (const auto& [offset, size] : elements) {
    if (edges.empty() || edges.back() != offset) edges.insert(edges.end(), {offset, offset});
    edges.back() += size;
  }
  return edges;
}

void check_measures(const Type& type) {
  const Datatype& real = *type.real;
  const Numbers edges = starts_and_ends(type.map);
  std::int64_t size = 0;
  for (const Element& element : type.map) size += element.size;
  ASSERT_EQ(real.size(), size);
  ASSERT_EQ(real.bounds().lower, type.bounds.lower);
  ASSERT_EQ(real.bounds().upper, type.bounds.upper);
  ASSERT_EQ(real.true_bounds().lower, edges.empty() ? 0 : std::ranges::min(edges));
  ASSERT_EQ(real.true_bounds().upper, edges.empty() ? 0 : std::ranges::max(edges));
  ASSERT_EQ(real.contiguous(1), edges.size() <= 2);
}

void check_segments(Arena& arena) {
  Cursor cursor(arena.buffer());
  Numbers edges;
  std::array<Bytes, 5> segments;
  while (const std::size_t listed = cursor.segments(segments)) {
    for (const Bytes segment : std::span(segments).first(listed)) {
      const std::int64_t start = segment.data() - arena.buffer().address;
      edges.insert(edges.end(), {start, start + std::ssize(segment)});
    }
  }
  ASSERT_EQ(edges, starts_and_ends(arena.elements()));
  ASSERT_EQ(arena.buffer().contiguous(), edges.size() <= 2);
}

void check_element_counts(Arena& arena, Generator& generator) {
  const Datatype& type = *arena.buffer().type;
  std::int64_t bytes = 0;
  std::int64_t elements = 0;
  const std::int64_t every = generator.between(1, std::ssize(arena.elements()) / 4 + 1);
  for (const Element& element : arena.elements()) {
    bytes += element.size;
    if (++elements % every != 0) continue;
    ASSERT_EQ(elements_in(type, bytes), elements);
    ASSERT_EQ(bytes_of_elements(type, elements), bytes);
    ASSERT_EQ(elements_in(type, bytes - 1).has_value(), element.size == 1);
  }
}

void check_copy(const Type& type, Arena& source, Generator& generator) {
  Arena target(type, source.buffer().count, ~0U);
  const Memory expected = target.with(source.packed());
  // First some of it, which need not end with an instance.
  const Payload from = source.buffer().payload();
  const Payload start = from.slice(0, generator.between(0, static_cast<std::int64_t>(from.size())));
  Arena partly = target;
  Memory bytes(start.size());
  start.read(0, bytes);
  partly.buffer().payload().write(0, bytes);
  copy(start, target.buffer().payload());
  ASSERT_TRUE(same(target.memory(), partly.memory()));
  copy(from, target.buffer().payload());
  ASSERT_TRUE(same(target.memory(), expected));
}

// The type must not have been used, so that a small one is interpreted until it gets its plan.
void check_first_uses(const Type& type, std::int64_t count) {
  for (unsigned use = 0; use < 3; ++use) {
    Arena source(type, count, 1);
    Arena target(type, count, 2);
    const Memory expected = target.with(source.packed());
    Memory packed(packed_size(type, count));
    source.buffer().payload().read(0, packed);
    ASSERT_TRUE(same(packed, source.packed()));
    target.buffer().payload().write(0, packed);
    ASSERT_TRUE(same(target.memory(), expected));
  }
}

void check_external32(const Type& type, std::int64_t count) {
  Arena source(type, count, 1);
  Arena target(type, count, 2);
  const Memory unpacked = target.with(source.packed());
  Memory expected = source.packed();
  std::byte* next = expected.data();
  for (const Element& element : source.elements()) {
    std::reverse(next, next + element.size);
    next += element.size;
  }
  Memory external(external32_size(source.buffer()));
  pack_external32(source.buffer(), external.data());
  ASSERT_TRUE(same(external, expected));
  unpack_external32(external.data(), target.buffer());
  ASSERT_TRUE(same(target.memory(), unpacked));
}

// --gtest_random_seed=N tries other types.
TEST(RandomTypes, AgreeWithTheirTypeMaps) {
  constexpr unsigned kTypes = 2000;
  const unsigned first = kTypes * static_cast<unsigned>(testing::GTEST_FLAG(random_seed));
  for (unsigned seed = first; seed < first + kTypes && !HasFailure(); ++seed) {
    Generator generator(seed);
    const Type type = generator.type(static_cast<int>(generator.between(1, 4)));
    const bool small = type.map.size() < 20 && std::abs(type.extent()) < 300;
    const std::int64_t count = generator.between(1, small ? 150 : 3);
    check_first_uses(type, 1 + seed % 2);
    ASSERT_FALSE(HasFailure()) << "seed " << seed << ":\n" << dump(*type.real);
    Arena arena(type, count, seed);
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << count << " of\n"
                                    << dump(*type.real));
    check_measures(type);
    check_segments(arena);
    check_element_counts(arena, generator);
    check_fragments(type, count, generator.fragments(packed_size(type, count)));
    check_copy(type, arena, generator);
    if (seed % 4 == 0) check_external32(type, count);
  }
}

}  // namespace
}  // namespace minimpi::model
