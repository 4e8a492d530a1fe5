// Giving back the arguments that a datatype was made from.

#include "api/c/datatype.hpp"
#include "api/c/datatypes/array_codes.hpp"
#include "api/c/entry.hpp"
#include "datatype/derivation.hpp"

namespace minimpi::c {
namespace {

// In the order of Combiner.
constexpr std::array kCombinerCodes{
    MPI_COMBINER_DUP,           MPI_COMBINER_CONTIGUOUS,     MPI_COMBINER_VECTOR,
    MPI_COMBINER_HVECTOR,       MPI_COMBINER_INDEXED,        MPI_COMBINER_HINDEXED,
    MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_STRUCT,
    MPI_COMBINER_SUBARRAY,      MPI_COMBINER_DARRAY,         MPI_COMBINER_RESIZED,
    MPI_COMBINER_F90_INTEGER,   MPI_COMBINER_F90_REAL,       MPI_COMBINER_F90_COMPLEX};

// A constructor's arguments, sorted into arrays by their C types.
class TypeContents {
 public:
  explicit TypeContents(const Datatype& type) {
    if (type.is_predefined()) return;
    const Derivation& made = type.derivation();
    combiner = kCombinerCodes[static_cast<std::size_t>(made.recipe.combiner)];
    large_ = made.large_counts;
    unsorted_ = made.recipe.arguments;
    sort_arguments(made);
    if (made.recipe.original.get() != nullptr) types.push_back(made.recipe.original.get());
  }

  void check_not_large() const {
    if (large_) reject(MPI_ERR_TYPE, "the datatype was made with large counts: use the _c form");
  }

  int combiner = MPI_COMBINER_NAMED;
  std::vector<std::int64_t> integers;
  std::vector<std::int64_t> addresses;
  std::vector<std::int64_t> large_counts;
  std::vector<const Datatype*> types;

 private:
  void sort_arguments(const Derivation& made) {
    const TypeBlocks& blocks = made.blocks;
    std::vector<std::int64_t>& counts = large_ ? large_counts : integers;
    std::vector<std::int64_t>& extents = large_ ? large_counts : addresses;
    switch (made.recipe.combiner) {
      case Combiner::contiguous:
        return counts.push_back(blocks.lengths[0]);
      case Combiner::vector:
        return append(counts, {blocks.count(), blocks.lengths[0], blocks.displacements.step()});
      case Combiner::hvector:
        append(counts, {blocks.count(), blocks.lengths[0]});
        return extents.push_back(blocks.displacements.step());
      case Combiner::indexed:
        counts.push_back(blocks.count());
        append(counts, blocks.lengths);
        return append(counts, blocks.displacements);
      case Combiner::structure:
        for (std::int64_t i = 0; i < blocks.count(); ++i) types.push_back(&blocks.type(i));
        [[fallthrough]];
      case Combiner::hindexed:
        counts.push_back(blocks.count());
        append(counts, blocks.lengths);
        return append(extents, blocks.displacements);
      case Combiner::indexed_block:
        append(counts, {blocks.count(), blocks.lengths[0]});
        return append(counts, blocks.displacements);
      case Combiner::hindexed_block:
        append(counts, {blocks.count(), blocks.lengths[0]});
        return append(extents, blocks.displacements);
      case Combiner::subarray:
        take(integers, 1);
        take(counts, 3 * integers.back());
        return integers.push_back(kOrderCodes[next()]);
      case Combiner::darray:
        return sort_darray_arguments(counts);
      case Combiner::resized:
        return append(extents, {made.type.bounds().lower, made.type.extent()});
      default:
        return take(counts, std::ssize(unsorted_));
    }
  }

  void sort_darray_arguments(std::vector<std::int64_t>& counts) {
    take(integers, 3);
    const std::int64_t dimensions = integers.back();
    take(counts, dimensions);
    for (std::int64_t i = 0; i < dimensions; ++i) integers.push_back(kDistributionCodes[next()]);
    for (std::int64_t i = 0; i < dimensions; ++i) {
      const std::int64_t block = next();
      integers.push_back(block == kDefaultBlock ? MPI_DISTRIBUTE_DFLT_DARG : block);
    }
    take(integers, dimensions);
    integers.push_back(kOrderCodes[next()]);
  }

  std::int64_t next() {
    const std::int64_t argument = unsorted_.front();
    unsorted_ = unsorted_.subspan(1);
    return argument;
  }

  void take(std::vector<std::int64_t>& array, std::int64_t count) {
    for (; count > 0; --count) array.push_back(next());
  }

  static void append(std::vector<std::int64_t>& array, const Integers& list) {
    for (std::int64_t i = 0; i < list.size(); ++i) array.push_back(list[i]);
  }

  std::span<const std::int64_t> unsorted_;
  bool large_ = false;
};

template <class Count>
void get_envelope(const Datatype& type, Count* integers, Count* addresses, Count* large_counts,
                  Count* types, int* combiner) {
  const TypeContents contents(type);
  if constexpr (std::is_same_v<Count, int>) {
    contents.check_not_large();
  } else {
    out(large_counts) = std::ssize(contents.large_counts);
  }
  out(integers) = or_undefined<Count>(std::ssize(contents.integers));
  out(addresses) = or_undefined<Count>(std::ssize(contents.addresses));
  out(types) = or_undefined<Count>(std::ssize(contents.types));
  out(combiner) = contents.combiner;
}

// One of the program's arrays, and how much it holds.
template <class T>
struct ContentsRoom {
  template <class Value>
  std::span<T> sized_for(const std::vector<Value>& values, const char* name) const {
    if (capacity < std::ssize(values)) {
      reject(MPI_ERR_ARG, "the datatype has {} {}, but the array holds {}", values.size(), name,
             capacity);
    }
    return to_span(first, std::ssize(values), name);
  }

  T* first;
  MPI_Count capacity;
};

void get_contents(const Datatype& type, ContentsRoom<int> integers,
                  ContentsRoom<MPI_Aint> addresses,
                  std::optional<ContentsRoom<MPI_Count>> large_counts,
                  ContentsRoom<MPI_Datatype> types) {
  if (type.is_predefined())
    reject(MPI_ERR_TYPE, "{} is predefined, and has no contents", facts_of(type.name()).name);
  const TypeContents contents(type);
  if (large_counts) {
    std::ranges::copy(contents.large_counts,
                      large_counts->sized_for(contents.large_counts, "large counts").begin());
  } else {
    contents.check_not_large();
  }
  std::ranges::copy(contents.integers, integers.sized_for(contents.integers, "integers").begin());
  std::ranges::copy(contents.addresses,
                    addresses.sized_for(contents.addresses, "addresses").begin());
  std::ranges::transform(contents.types, types.sized_for(contents.types, "datatypes").begin(),
                         [](const Datatype* member) { return publish(TypeRef(*member)); });
}

}  // namespace

MINIMPI_ENTRY(MPI_Type_get_envelope,
              (MPI_Datatype type, int* integers, int* addresses, int* types, int* combiner),
              kNoComm,
              get_envelope<int>(to_datatype(type), integers, addresses, nullptr, types, combiner))

MINIMPI_ENTRY(MPI_Type_get_envelope_c,
              (MPI_Datatype type, MPI_Count* integers, MPI_Count* addresses,
               MPI_Count* large_counts, MPI_Count* types, int* combiner),
              kNoComm,
              get_envelope(to_datatype(type), integers, addresses, large_counts, types, combiner))

MINIMPI_ENTRY(MPI_Type_get_contents,
              (MPI_Datatype type, int max_integers, int max_addresses, int max_types,
               int integers[], MPI_Aint addresses[], MPI_Datatype types[]),
              kNoComm,
              get_contents(to_datatype(type), {integers, max_integers}, {addresses, max_addresses},
                           std::nullopt, {types, max_types}))

MINIMPI_ENTRY(MPI_Type_get_contents_c,
              (MPI_Datatype type, MPI_Count max_integers, MPI_Count max_addresses,
               MPI_Count max_large_counts, MPI_Count max_types, int integers[],
               MPI_Aint addresses[], MPI_Count large_counts[], MPI_Datatype types[]),
              kNoComm,
              get_contents(to_datatype(type), {integers, max_integers}, {addresses, max_addresses},
                           {{large_counts, max_large_counts}}, {types, max_types}))

}  // namespace minimpi::c
