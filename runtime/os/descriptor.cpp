#include "runtime/os/descriptor.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "runtime/error.hpp"

namespace minimpi::os {

void Descriptor::reset(int number) {
  if (number_ >= 0) ::close(number_);
  number_ = number;
}

void fail_errno(std::string_view action) {
  const int code = errno;
  fail(Fault::system, "cannot {}: {}", action, std::generic_category().message(code));
}

}  // namespace minimpi::os
