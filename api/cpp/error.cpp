// Failures as std::error_code, for completion handlers.
#include <minimpi/error.hpp>

#include "membership/cause.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi {
namespace {

// A code's value is | rank + 1 | fault:8 |, with 0 for no rank.
constexpr int kFaultBits = 8;

Fault fault_in(int value) { return static_cast<Fault>(value & ((1 << kFaultBits) - 1)); }

std::optional<Rank> rank_in(int value) {
  const Rank above = value >> kFaultBits;
  return above != 0 ? std::optional(above - 1) : std::nullopt;
}

class Category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "minimpi"; }
  std::string message(int value) const override {
    return membership::Cause{fault_in(value), rank_in(value)}.text();
  }
  std::error_condition default_error_condition(int value) const noexcept override {
    return make_error_condition(fault_in(value));
  }
  bool equivalent(int value, const std::error_condition& condition) const noexcept override {
    return condition == default_error_condition(value) ||
           (condition == std::errc::timed_out && fault_in(value) == Fault::deadline);
  }
  // Asio's operation_aborted has this value, in a category of its own.
  bool equivalent(const std::error_code& code, int fault) const noexcept override {
    if (code.category() == *this) return fault_in(code.value()) == fault_in(fault);
    return fault_in(fault) == Fault::cancelled && code.value() == ECANCELED;
  }
};

const std::error_category& category() {
  return lasting([] { return Category(); });
}

}  // namespace

std::error_code make_error_code(const Error& error) {
  return {static_cast<int>(error.fault()) | (error.rank().value_or(-1) + 1) << kFaultBits,
          category()};
}

std::error_condition make_error_condition(Fault fault) {
  return {static_cast<int>(fault), category()};
}

std::optional<Rank> rank_of(const std::error_code& code) {
  return code.category() == category() ? rank_in(code.value()) : std::nullopt;
}

}  // namespace minimpi
