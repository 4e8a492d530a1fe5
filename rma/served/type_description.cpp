// A description lists derived types, each after its parts, and ends with a reference to the whole.
//
//   derived type   lower bound, upper bound, unit, blocks, lengths, displacements, parts
//   list           0 and a first value and a step, or 1 and a value for each block
//   reference      a Predefined, or kPredefinedCount plus the number of an earlier derived type
#include "rma/served/type_description.hpp"

#include <unordered_map>

#include "datatype/derivation.hpp"
#include "runtime/error.hpp"

namespace minimpi::rma {
namespace {

class DescriptionWriter {
 public:
  // Describes the type unless that has been done, and returns the reference to it.
  std::int64_t add(const Datatype& type) {
    if (type.is_predefined()) return static_cast<std::int64_t>(type.name());
    if (const auto known = references_.find(&type); known != references_.end()) {
      return known->second;
    }
    const TypeBlocks& blocks = type.derivation().blocks;
    std::vector<std::int64_t> parts;
    for (const TypeRef& part : blocks.types) parts.push_back(add(*part));
    const Integers part_list = blocks.have_one_type()
                                   ? Integers::progression(blocks.count(), add(*blocks.common_type))
                                   : Integers(parts);
    numbers.insert(numbers.end(),
                   {type.bounds().lower, type.bounds().upper, blocks.unit, blocks.count()});
    add(blocks.lengths);
    add(blocks.displacements);
    add(part_list);
    const auto reference = static_cast<std::int64_t>(kPredefinedCount + references_.size());
    return references_[&type] = reference;
  }

  std::vector<std::int64_t> numbers;

 private:
  void add(const Integers& list) {
    if (list.is_progression())
      return void(numbers.insert(numbers.end(), {0, list[0], list.step()}));
    numbers.push_back(1);
    for (std::int64_t index = 0; index < list.size(); ++index) numbers.push_back(list[index]);
  }

  std::unordered_map<const Datatype*, std::int64_t> references_;
};

class DescriptionReader {
 public:
  explicit DescriptionReader(std::span<const std::int64_t> numbers) : numbers_(numbers) {}

  TypeRef read_all() {
    while (numbers_.size() > 1) built_.push_back(read_type());
    return resolve(read());
  }

 private:
  TypeRef read_type() {
    const Bounds bounds{read(), read()};
    const std::int64_t unit = read();
    const std::int64_t count = read();
    if (count < 0) refuse_description();
    TypeBlocks blocks{read_list(count), read_list(count), unit, {}};
    if (const Integers parts = read_list(count); parts.is_constant()) {
      blocks.common_type = resolve(parts[0]);
    } else {
      for (std::int64_t block = 0; block < count; ++block) {
        blocks.types.push_back(resolve(parts[block]));
      }
    }
    return derive({Combiner::structure}, std::move(blocks), bounds);
  }

  Integers read_list(std::int64_t count) {
    if (read() != 0) return Integers(take(static_cast<std::size_t>(count)));
    const std::int64_t first = read();
    return Integers::progression(count, first, read());
  }

  TypeRef resolve(std::int64_t reference) const {
    const auto index = static_cast<std::size_t>(reference);
    if (index < kPredefinedCount) return TypeRef(kPredefinedTypes[index]);
    if (index - kPredefinedCount >= built_.size()) refuse_description();
    return built_[index - kPredefinedCount];
  }

  std::int64_t read() { return take(1).front(); }
  std::span<const std::int64_t> take(std::size_t count) {
    if (count > numbers_.size()) refuse_description();
    return std::exchange(numbers_, numbers_.subspan(count)).first(count);
  }

  [[noreturn]] static void refuse_description() {
    fail(Fault::protocol, "the description of a datatype makes no sense");
  }

  std::span<const std::int64_t> numbers_;
  std::vector<TypeRef> built_;
};

}  // namespace

std::vector<std::int64_t> describe_type(const Datatype& type) {
  DescriptionWriter writer;
  const std::int64_t whole = writer.add(type);
  writer.numbers.push_back(whole);
  return std::move(writer.numbers);
}

TypeRef build_type(std::span<const std::int64_t> description) {
  TypeRef type = DescriptionReader(description).read_all();
  type->commit();
  return type;
}

}  // namespace minimpi::rma
