#include "api/c/handles.hpp"

#include "api/c/process.hpp"

namespace minimpi::c {

void reject_handle(const HandleKind& kind, const void* handle) {
  const std::uintptr_t number = number_of(handle);
  if (number == kind.null) reject(kind.error, "the {} is {}", kind.noun, kind.null_name);
  if (number >> 56 == kind.mark) {
    if (process.stopped) reject_outside_init();
    reject(kind.error, "{} {} has been freed", kind.noun, handle_to_int(handle));
  }
  reject(kind.error, "{:#x} is not a valid {} for this call", number, kind.noun);
}

}  // namespace minimpi::c
