#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "datatype/datatype.hpp"
#include "datatype/integers.hpp"
#include "datatype/interpreter.hpp"
#include "datatype/plan/plan.hpp"

namespace minimpi {

// Walks of a type recurse. Each dimension of an array is a level, or two if it ends in a short
// block.
inline constexpr int kMaxTypeDepth = 4096;

// The one form that every constructor comes down to: block i is lengths[i] instances of type(i),
// an extent apart, from displacements[i] * unit bytes.
struct TypeBlocks {
  std::int64_t count() const { return lengths.size(); }
  const Datatype& type(std::int64_t block) const {
    return have_one_type() ? *common_type : *types[static_cast<std::size_t>(block)];
  }
  bool have_one_type() const { return common_type.get() != nullptr; }
  // Whether the blocks differ only in where they are.
  bool alike() const { return have_one_type() && lengths.is_constant(); }

  Integers lengths;
  Integers displacements;
  std::int64_t unit = 1;
  TypeRef common_type;
  std::vector<TypeRef> types = {};  // one for each block, unless they have a common one
};

enum class Combiner : std::uint8_t {
  dup,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  indexed_block,
  hindexed_block,
  structure,
  subarray,
  darray,
  resized,
  f90_integer,
  f90_real,
  f90_complex,
};

// Stands among the arguments of a darray for a block length that was left to the library.
inline constexpr std::int64_t kDefaultBlock = std::numeric_limits<std::int64_t>::min();

// The call that made a type, as far as its TypeBlocks and bounds do not tell.
struct Recipe {
  Combiner combiner;
  TypeRef original = {};  // none for a struct or a Fortran 90 type
  // Of an array or a Fortran 90 type, in the order of MPI's constructor.
  std::vector<std::int64_t> arguments = {};
};

// A derived type, and all that it owns.
struct Derivation {
  Derivation(Recipe&& from, TypeBlocks&& made_of, const Measures& measures)
      : type(measures, *this), recipe(std::move(from)), blocks(std::move(made_of)) {}

  Datatype type;
  const Recipe recipe;
  const TypeBlocks blocks;
  Interpreter interpreter{type};
  std::optional<Plan> plan;
  std::mutex compiling;
  std::atomic<std::int64_t> references{0};
  // Its owner lets one thread at a time use it. Counting then needs no atomic instruction, which
  // would wait for the last message's stores to reach the other core.
  mutable bool serialized = false;
  // MPI decodes a type differently when its constructor took 64-bit counts.
  mutable bool large_counts = false;
};

// Measures the blocks and makes them a type. `bounds` overrides the bounds that they would give.
TypeRef derive(Recipe&& recipe, TypeBlocks&& blocks, const std::optional<Bounds>& bounds = {});

// One block of `length` instances.
TypeBlocks single_block(const Datatype& type, std::int64_t length = 1,
                        std::int64_t displacement = 0);

}  // namespace minimpi
