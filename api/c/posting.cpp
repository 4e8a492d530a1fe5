#include "api/c/posting.hpp"

#include "datatype/signature.hpp"

namespace minimpi::c {

MessageObserver& Posting::observe() {
  observer_.reset();
  observer_ = std::make_unique<MessageObserver>(operation_, *type_);
  return *observer_;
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
