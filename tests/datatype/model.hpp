#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "datatype/constructors.hpp"
#include "datatype/dump.hpp"
#include "datatype/plan/plan.hpp"

// The oracle: beside each real type, its type map written out in full, as the standard defines it.
namespace minimpi::model {

using Numbers = std::vector<std::int64_t>;
using Memory = std::vector<std::byte>;

struct Element {
  std::int64_t offset;
  std::int64_t size;
};

struct Type {
  std::int64_t extent() const { return bounds.extent(); }

  TypeRef real;
  std::vector<Element> map;
  Bounds bounds;
  bool resized = false;
  std::int64_t alignment = 1;
};

// One instance of a type inside another.
struct Placement {
  const Type* type;
  std::int64_t offset;
};

inline Type compose(TypeRef real, const std::vector<Placement>& placements) {
  Type result{std::move(real), {}, {}};
  for (const Placement& one : placements) result.resized |= one.type->resized;
  Numbers lowers;
  Numbers uppers;
  for (const auto& [type, offset] : placements) {
    for (const Element& each : type->map) result.map.push_back({offset + each.offset, each.size});
    if (!type->map.empty()) result.alignment = std::max(result.alignment, type->alignment);
    if (result.resized ? type->resized : !type->map.empty()) {
      lowers.push_back(offset + type->bounds.lower);
      uppers.push_back(offset + type->bounds.upper);
    }
  }
  if (!lowers.empty()) result.bounds = {std::ranges::min(lowers), std::ranges::max(uppers)};
  while (!result.resized && result.extent() % result.alignment != 0) ++result.bounds.upper;
  return result;
}

template <class T>
Type basic(Predefined name) {
  return {TypeRef(predefined(name)), {{0, sizeof(T)}}, {0, sizeof(T)}, false, alignof(T)};
}

template <class Value>
Type pair(Predefined name) {
  using Pair = ValueIndex<Value>;
  return {TypeRef(predefined(name)),
          {{0, sizeof(Value)}, {offsetof(Pair, index), sizeof(int)}},
          {0, sizeof(Pair)},
          false,
          alignof(Pair)};
}

inline const Type kChar = basic<char>(Predefined::c_char);
inline const Type kShort = basic<short>(Predefined::c_short);
inline const Type kInt = basic<int>(Predefined::c_int);
inline const Type kFloat = basic<float>(Predefined::c_float);
inline const Type kDouble = basic<double>(Predefined::c_double);
inline const Type kLongDouble = basic<long double>(Predefined::long_double);
inline const Type kShortInt = pair<short>(Predefined::short_int);
inline const Type kLongDoubleInt = pair<long double>(Predefined::long_double_int);

template <class Function>
Numbers tabulate(std::int64_t count, Function value_at) {
  Numbers values;
  for (std::int64_t i = 0; i < count; ++i) values.push_back(value_at(i));
  return values;
}

inline Type blocks(TypeRef real, const Numbers& lengths, const Numbers& displacements,
                   std::int64_t unit, const std::vector<const Type*>& types) {
  std::vector<Placement> placements;
  for (std::size_t block = 0; block < lengths.size(); ++block) {
    const Type* type = types[block % types.size()];
    for (std::int64_t i = 0; i < lengths[block]; ++i) {
      placements.push_back({type, displacements[block] * unit + i * type->extent()});
    }
  }
  return compose(std::move(real), placements);
}

inline Type contiguous(std::int64_t count, const Type& old) {
  return blocks(make_contiguous(count, *old.real), {count}, {0}, 1, {&old});
}

inline Type vector(std::int64_t count, std::int64_t length, std::int64_t stride, const Type& old) {
  return blocks(make_vector(count, length, stride, *old.real), Numbers(count, length),
                tabulate(count, std::identity{}), stride * old.extent(), {&old});
}

inline Type hvector(std::int64_t count, std::int64_t length, std::int64_t stride, const Type& old) {
  return blocks(make_hvector(count, length, stride, *old.real), Numbers(count, length),
                tabulate(count, std::identity{}), stride, {&old});
}

inline Type indexed(const Numbers& lengths, const Numbers& places, const Type& old) {
  return blocks(make_indexed(Integers(lengths), Integers(places), *old.real), lengths, places,
                old.extent(), {&old});
}

inline Type hindexed(const Numbers& lengths, const Numbers& places, const Type& old) {
  return blocks(make_hindexed(Integers(lengths), Integers(places), *old.real), lengths, places, 1,
                {&old});
}

inline Type indexed_block(std::int64_t length, const Numbers& places, const Type& old) {
  return blocks(make_indexed_block(length, Integers(places), *old.real),
                Numbers(places.size(), length), places, old.extent(), {&old});
}

inline Type hindexed_block(std::int64_t length, const Numbers& places, const Type& old) {
  return blocks(make_hindexed_block(length, Integers(places), *old.real),
                Numbers(places.size(), length), places, 1, {&old});
}

inline Type structure(const Numbers& lengths, const Numbers& places,
                      const std::vector<Type>& members) {
  std::vector<TypeRef> reals;
  std::vector<const Type*> types;
  for (const Type& member : members) {
    reals.push_back(member.real);
    types.push_back(&member);
  }
  return blocks(make_struct(Integers(lengths), Integers(places), reals), lengths, places, 1, types);
}

inline Type resized(const Type& old, std::int64_t lower, std::int64_t extent) {
  return {make_resized(*old.real, lower, extent),
          old.map,
          {lower, lower + extent},
          true,
          old.alignment};
}

// The cells of an array, in memory order, whose coordinates are all `taken(dimension, coordinate)`.
template <class Axis, class Taken>
Type array(TypeRef real, const std::vector<Axis>& axes, ArrayOrder order, const Type& old,
           Taken taken) {
  std::int64_t cells = 1;
  for (const Axis& axis : axes) cells *= axis.size;
  std::vector<Placement> placements;
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    bool wanted = true;
    std::int64_t rest = cell;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::size_t dimension = order == ArrayOrder::c ? axes.size() - 1 - i : i;
      wanted &= taken(dimension, rest % axes[dimension].size);
      rest /= axes[dimension].size;
    }
    if (wanted) placements.push_back({&old, cell * old.extent()});
  }
  Type result = compose(std::move(real), placements);
  result.bounds = {0, cells * old.extent()};
  result.resized = true;
  return result;
}

inline Type subarray(const std::vector<SubarrayAxis>& axes, ArrayOrder order, const Type& old) {
  return array(make_subarray(axes, order, *old.real), axes, order, old,
               [&](std::size_t i, std::int64_t at) {
                 return at >= axes[i].start && at < axes[i].start + axes[i].subsize;
               });
}

inline Type darray(const Numbers& coordinates, const std::vector<DarrayAxis>& axes,
                   ArrayOrder order, const Type& old) {
  std::int64_t processes = 1;
  std::int64_t rank = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    processes *= axes[i].processes;
    rank = rank * axes[i].processes + coordinates[i];
  }
  return array(make_darray(processes, rank, axes, order, *old.real), axes, order, old,
               [&](std::size_t i, std::int64_t at) {
                 const DarrayAxis& axis = axes[i];
                 const std::int64_t even = (axis.size + axis.processes - 1) / axis.processes;
                 const std::int64_t block =
                     axis.block.value_or(axis.distribution == Distribution::cyclic ? 1 : even);
                 return at / block % axis.processes == coordinates[i];
               });
}

// Random memory for some instances of a type, with guard bytes at both ends.
class Arena {
 public:
  Arena(const Type& type, std::int64_t count, unsigned seed) : count_(count), type_(type.real) {
    constexpr std::int64_t kGuard = 80;
    Bounds used;
    for (std::int64_t i = 0; i < count; ++i) {
      for (const Element& element : type.map) {
        const std::int64_t offset = i * type.extent() + element.offset;
        elements_.push_back({offset, element.size});
        used = {std::min(used.lower, offset), std::max(used.upper, offset + element.size)};
      }
    }
    origin_ = kGuard - used.lower;
    memory_.resize(used.extent() + 2 * kGuard);
    std::byte* bytes = memory_.data();
    for (std::size_t i = 0, size = memory_.size(); i < size; ++i) {
      seed = seed * 1664525 + 1013904223;
      bytes[i] = static_cast<std::byte>(seed >> 24);
    }
    type_->commit();
  }

  TypedBuffer buffer() { return {memory_.data() + origin_, count_, *type_}; }
  const Memory& memory() const { return memory_; }
  const std::vector<Element>& elements() const { return elements_; }

  Memory packed() const {
    Memory bytes(static_cast<std::size_t>(count_ * type_->size()));
    std::byte* next = bytes.data();
    for (const auto& [offset, size] : elements_) {
      std::memcpy(std::exchange(next, next + size), &memory_[origin_ + offset], size);
    }
    return bytes;
  }

  // What the memory would hold once these bytes were unpacked.
  Memory with(const Memory& bytes) const {
    Memory result = memory_;
    const std::byte* next = bytes.data();
    for (const auto& [offset, size] : elements_) {
      std::memcpy(&result[origin_ + offset], std::exchange(next, next + size), size);
    }
    return result;
  }

 private:
  std::int64_t count_;
  TypeRef type_;
  std::vector<Element> elements_;
  std::int64_t origin_ = 0;
  Memory memory_;
};

inline bool same(const Memory& left, const Memory& right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

// A range of packed bytes.
struct Fragment {
  std::size_t offset;
  std::size_t size;
};

template <class NextSize>
std::vector<Fragment> cut(std::size_t total, NextSize next_size) {
  std::vector<Fragment> fragments;
  for (std::size_t offset = 0; offset < total; offset += fragments.back().size) {
    fragments.push_back({offset, std::min<std::size_t>(next_size(), total - offset)});
  }
  return fragments;
}

// Packs each fragment between guard bytes and unpacks it into other memory, with the kernels of
// each instruction set that runs here. Overlapping elements carry equal bytes, so they may unpack.
inline void check_fragments(const Type& type, std::int64_t count,
                            const std::vector<Fragment>& fragments) {
  constexpr std::size_t kGuard = 67;
  Arena source(type, count, 1);
  const Arena blank(type, count, 2);
  const Memory packed = source.packed();
  const Memory unpacked = blank.with(packed);
  const Memory guard(kGuard, std::byte{0xa5});
  for (int set = 0; set <= static_cast<int>(best_instruction_set()); ++set) {
    const Plan plan(*type.real, static_cast<InstructionSet>(set));
    Arena target = blank;
    Memory room(packed.size() + 2 * kGuard);
    std::byte* const bytes = room.data() + kGuard;
    for (const auto& [offset, size] : fragments) {
      std::memset(room.data(), 0xa5, size + 2 * kGuard);
      plan.pack(source.buffer().address, offset, {bytes, size});
      ASSERT_TRUE(std::memcmp(bytes, &packed[offset], size) == 0 &&
                  std::memcmp(room.data(), guard.data(), kGuard) == 0 &&
                  std::memcmp(bytes + size, guard.data(), kGuard) == 0)
          << "packing " << size << " bytes at " << offset << " with set " << set << " of\n"
          << dump(*type.real);
      plan.unpack(target.buffer().address, offset, {bytes, size});
    }
    ASSERT_TRUE(same(target.memory(), unpacked)) << "unpacking with set " << set << " of\n"
                                                 << dump(*type.real);
  }
}

inline std::size_t packed_size(const Type& type, std::int64_t count) {
  return TypedBuffer(nullptr, count, *type.real).size();
}

}  // namespace minimpi::model
