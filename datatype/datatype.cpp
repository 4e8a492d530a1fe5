#include "datatype/datatype.hpp"

#include <atomic>

namespace minimpi {

struct Derivation {
  std::atomic<std::int64_t> references{0};
};

void TypeRef::retain() const { ++type_->derivation_->references; }

void TypeRef::release() const {
  if (--type_->derivation_->references == 0) delete type_->derivation_;
}

}  // namespace minimpi
