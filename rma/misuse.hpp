#pragma once

#include "runtime/error.hpp"

namespace minimpi::rma {

// The rules of one-sided communication that a program can break. MPI has an error class for
// each, and api/c/error.cpp lists those in this order.
enum class Rule : std::uint8_t {
  epoch,         // calls come in the order that their epoch prescribes
  range,         // an access lies inside the target's window
  displacement,  // a displacement is not negative
  attachment,    // attached regions do not overlap
  sharing,       // the ranks of a shared window are on one host
  flavor,        // the call suits the way in which the window was made
  allocation,    // only what was allocated is freed
};

class Misuse : public Error {
 public:
  Misuse(Rule rule, const std::string& message)
      : Error(Fault::invalid_argument, message), rule_(rule) {}

  Rule rule() const { return rule_; }

 private:
  Rule rule_;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Rule rule, fmt::format_string<Args...> format,
                                                   Args&&... args) {
  throw Misuse(rule, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace minimpi::rma
