#include "datatype/datatype.hpp"

#include "datatype/derivation.hpp"
#include "runtime/error.hpp"

namespace minimpi {

void Datatype::commit() const {
  if (is_predefined()) return;
  const std::lock_guard lock(derivation_->committing);
  if (committed()) return;
  const Recipe& recipe = derivation_->recipe;
  const bool shares_plan = recipe.combiner == Combiner::dup && recipe.original->committed();
  Datatype& self = derivation_->type;
  self.layout_ = shares_plan ? &recipe.original->layout() : &derivation_->plan.emplace(*this);
  self.count_limit_ = count_limit(measures_);
}

void Datatype::refuse_count(std::int64_t count) const {
  if (count < 0) fail(Fault::invalid_count, "count {} is negative", count);
  if (!committed()) fail(Fault::invalid_type, "the datatype has not been committed");
  fail(Fault::invalid_count, "count {} of a datatype of size {} and extent {} overflows 63 bits",
       count, size(), extent());
}

void TypeRef::retain() const {
  type_->derivation_->references.fetch_add(1, std::memory_order_relaxed);
}

void TypeRef::release() const {
  Derivation* derivation = type_->derivation_;
  if (derivation->references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete derivation;
}

const Plan& plan_of(const Datatype& type) {
  const Datatype* owner = &type;
  while (!owner->is_predefined() && !owner->derivation().plan) {
    owner = owner->derivation().recipe.original.get();
  }
  if (!owner->is_predefined()) return *owner->derivation().plan;

  // Never destroyed, since a program may still communicate while it exits.
  static const auto* const predefined_plans = [] {
    auto* plans = new std::array<std::optional<Plan>, kPredefinedCount>;
    for (std::size_t i = 0; i < kPredefinedCount; ++i) (*plans)[i].emplace(kPredefinedTypes[i]);
    return plans;
  }();
  return *(*predefined_plans)[static_cast<std::size_t>(owner->name())];
}

}  // namespace minimpi
