#include "datatype/datatype.hpp"

#include "datatype/derivation.hpp"
#include "runtime/error.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi {
namespace {

const Plan& predefined_plan(Predefined name) {
  const auto& plans = lasting([] {
    std::vector<std::optional<Plan>> all(kPredefinedCount);
    for (std::size_t i = 0; i < kPredefinedCount; ++i) all[i].emplace(kPredefinedTypes[i]);
    return all;
  });
  return *plans[static_cast<std::size_t>(name)];
}

const Plan& derived_plan(Derivation& made) {
  if (made.recipe.combiner == Combiner::dup) return made.recipe.original->plan();
  const std::lock_guard lock(made.compiling);
  return made.plan ? *made.plan : made.plan.emplace(made.type);
}

std::int64_t add_references(Derivation& made, std::int64_t change) {
  if (!made.serialized) return made.references += change;
  const std::int64_t count = made.references.load(std::memory_order_relaxed) + change;
  made.references.store(count, std::memory_order_relaxed);
  return count;
}

}  // namespace

void Datatype::commit() const {
  if (committed()) return;
  derivation_->type.count_limit_.store(count_limit(measures_), std::memory_order_relaxed);
}

const Plan& Datatype::plan() const {
  if (const Layout* compiled = plan_.load(std::memory_order_acquire)) {
    return static_cast<const Plan&>(*compiled);
  }
  if (is_predefined()) return predefined_plan(name());
  const Plan& compiled = derived_plan(*derivation_);
  derivation_->type.plan_.store(&compiled, std::memory_order_release);
  return compiled;
}

const Layout& Datatype::find_layout() const {
  if (is_predefined() || measures_.runs > Interpreter::kMostRuns) return plan();
  return derivation_->interpreter;
}

void Datatype::refuse_count(std::int64_t count) const {
  if (count < 0) fail(Fault::invalid_count, "count {} is negative", count);
  if (!committed()) fail(Fault::invalid_type, "the datatype has not been committed");
  fail(Fault::invalid_count, "count {} of a datatype of size {} and extent {} overflows 63 bits",
       count, size(), extent());
}

void TypeRef::retain() const { add_references(*type_->derivation_, 1); }

void TypeRef::release() const {
  if (add_references(*type_->derivation_, -1) == 0) delete type_->derivation_;
}

}  // namespace minimpi
