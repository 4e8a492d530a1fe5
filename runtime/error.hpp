#pragma once

#include <fmt/core.h>

#include <utility>

#include "runtime/fault.hpp"

namespace minimpi {

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw Error(fault, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace minimpi
