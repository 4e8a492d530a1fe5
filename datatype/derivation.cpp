#include "datatype/derivation.hpp"

#include "datatype/checked.hpp"

namespace minimpi {
namespace {

// Bounds that grow to hold whatever they are shown.
class Hull {
 public:
  void include(const Bounds& part) {
    bounds_ = {std::min(bounds_.lower, part.lower), std::max(bounds_.upper, part.upper)};
  }
  bool empty() const { return bounds_.lower == kNothing.lower && bounds_.upper == kNothing.upper; }
  Bounds bounds() const { return empty() ? Bounds{} : bounds_; }

 private:
  static constexpr Bounds kNothing{std::numeric_limits<std::int64_t>::max(),
                                   std::numeric_limits<std::int64_t>::min()};

  Bounds bounds_ = kNothing;
};

// The least and greatest of `count` places, `stride` apart, from `first`.
Bounds places_of(std::int64_t first, std::int64_t count, std::int64_t stride) {
  const std::int64_t last = checked::add(first, checked::multiply(count - 1, stride));
  return stride < 0 ? Bounds{last, first} : Bounds{first, last};
}

// What instances with these bounds cover when the least and greatest lie at `places`.
Bounds placed(const Bounds& bounds, const Bounds& places) {
  return {checked::add(places.lower, bounds.lower), checked::add(places.upper, bounds.upper)};
}

// Adds up the instances that make a type.
class Surveyor {
 public:
  void add(const Measures& part, std::int64_t blocks, std::int64_t instances,
           const Bounds& places) {
    total_.depth = std::max(total_.depth, part.depth + 1);
    if (data_.empty()) {
      total_.kind = part.kind;
      total_.element = part.element;
    }
    if (instances == 0) return;
    if (part.explicit_bounds) planted_.include(placed(part.bounds, places));
    if (part.size == 0) return;

    natural_.include(placed(part.bounds, places));
    data_.include(placed(part.true_bounds, places));
    total_.size = checked::add(total_.size, checked::multiply(instances, part.size));
    total_.elements += instances * part.elements;
    total_.external_size += instances * part.external_size;
    total_.runs +=
        part.contiguous_count == kAnyCount ? std::min(blocks, instances) : instances * part.runs;
    total_.alignment = std::max(total_.alignment, part.alignment);
    if (total_.kind != part.kind) total_.kind.reset();
    if (total_.element != part.element) total_.element.reset();
  }

  Measures finish(const std::optional<Bounds>& bounds) {
    total_.true_bounds = data_.bounds();
    total_.explicit_bounds = bounds || !planted_.empty();
    total_.bounds = bounds ? *bounds : total_.explicit_bounds ? planted_.bounds() : padded();
    checked::subtract(total_.bounds.upper, total_.bounds.lower);
    checked::subtract(total_.true_bounds.upper, total_.true_bounds.lower);
    return total_;
  }

 private:
  Bounds padded() const {
    const Bounds tight = natural_.bounds();
    const std::int64_t excess = checked::subtract(tight.upper, tight.lower) % total_.alignment;
    return {tight.lower, checked::add(tight.upper, excess == 0 ? 0 : total_.alignment - excess)};
  }

  Measures total_;
  Hull data_;
  Hull natural_;
  Hull planted_;
};

std::int64_t checked_length(std::int64_t length) {
  if (length < 0)
    fail(Fault::invalid_argument, "block length {} is negative", std::int64_t{length});
  return length;
}

// Adds the blocks from `first` up to `end`, which have one type.
void survey_blocks(Surveyor& surveyor, const TypeBlocks& blocks, std::int64_t first,
                   std::int64_t end) {
  const Datatype& type = blocks.type(first);
  const std::int64_t unit = blocks.unit;
  const std::int64_t extent = type.extent();
  Hull places;
  std::int64_t instances = 0;
  const auto include = [&](std::int64_t length, std::int64_t displacement) {
    if (length == 0) return;
    places.include(places_of(checked::multiply(displacement, unit), length, extent));
  };

  if (blocks.alike()) {
    const std::int64_t length = checked_length(blocks.lengths[first]);
    instances = checked::multiply(end - first, length);
    if (instances != 0) {
      const auto [least, greatest] = blocks.displacements.extremes();
      include(length, least);
      include(length, greatest);
    }
  } else {
    for (std::int64_t block = first; block < end; ++block) {
      const std::int64_t length = checked_length(blocks.lengths[block]);
      include(length, blocks.displacements[block]);
      instances = checked::add(instances, length);
    }
  }
  surveyor.add(type.measures(), end - first, instances, places.bounds());
}

// Whether each block is one run that starts where the one before it ends.
bool forms_one_run(const TypeBlocks& blocks) {
  // Evenly spaced blocks all meet as the first two do.
  const bool regular = blocks.alike() && blocks.displacements.is_progression();
  const std::int64_t count = regular ? std::min<std::int64_t>(blocks.count(), 2) : blocks.count();
  std::optional<std::int64_t> end;
  for (std::int64_t block = 0; block < count; ++block) {
    const Datatype& type = blocks.type(block);
    const std::int64_t length = blocks.lengths[block];
    if (length == 0 || type.size() == 0) continue;
    const std::int64_t start = blocks.displacements[block] * blocks.unit + type.true_bounds().lower;
    if (!type.contiguous(length) || start != end.value_or(start)) return false;
    end = start + length * type.size();
  }
  return true;
}

Measures measure_blocks(const TypeBlocks& blocks, const std::optional<Bounds>& bounds) {
  Surveyor surveyor;
  if (blocks.have_one_type()) {
    survey_blocks(surveyor, blocks, 0, blocks.count());
  } else {
    for (std::int64_t i = 0; i < blocks.count(); ++i) survey_blocks(surveyor, blocks, i, i + 1);
  }
  Measures type = surveyor.finish(bounds);
  if (type.size != type.true_bounds.extent() || !forms_one_run(blocks)) {
    type.contiguous_count = 0;
  } else if (type.size != 0 && type.size != type.bounds.extent()) {
    type.contiguous_count = 1;
  }
  return type;
}

}  // namespace

TypeRef derive(Recipe&& recipe, TypeBlocks&& blocks, const std::optional<Bounds>& bounds) {
  const Measures measures = measure_blocks(blocks, bounds);
  if (measures.depth > kMaxTypeDepth) {
    fail(Fault::invalid_type, "the datatype is nested more than {} levels deep", kMaxTypeDepth);
  }
  return TypeRef((new Derivation(std::move(recipe), std::move(blocks), measures))->type);
}

TypeBlocks single_block(const Datatype& type, std::int64_t length, std::int64_t displacement) {
  return {Integers::progression(1, length), Integers::progression(1, displacement), 1,
          TypeRef(type)};
}

}  // namespace minimpi
