#include "api/c/posting.hpp"

#include "datatype/signature.hpp"

namespace minimpi::c {

MessageObserver& Posting::observe() {
  observer_.reset();
  observer_ = std::make_unique<MessageObserver>(operation_);
  return *observer_;
}

Origin Posting::origin() const {
  return observer_ && observer_->check() != nullptr ? observer_->check()->origin() : nullptr;
}

void Posting::on_freed() {
  if (observer_ && observer_->check() != nullptr) observer_->check()->on_freed();
}

// A message that was scattered into a derived type must not stop halfway through an element.
void Posting::check_whole_elements() const {
  const std::size_t bytes = operation_.bytes;
  if (bytes == 0 || bytes == operation_.payload.size()) return;
  if (!elements_in(*type_, static_cast<std::int64_t>(bytes))) {
    reject(MPI_ERR_TYPE,
           "the {} bytes from rank {} end inside an element of the receive's datatype", bytes,
           operation_.peer);
  }
}

}  // namespace minimpi::c
