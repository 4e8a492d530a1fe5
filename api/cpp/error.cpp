#include <fmt/format.h>
#include <fmt/ranges.h>

#include <minimpi/error.hpp>

#include "api/cpp/cause.hpp"

namespace minimpi {
namespace {

// A code's value is its Fault, and above that one more than its rank.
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
    return embed::Cause{fault_in(value), rank_in(value)}.text();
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
  static const Category instance;
  return instance;
}

}  // namespace

std::string embed::Cause::text() const {
  const std::string who = !rank ? "a member"
                          : others.empty()
                              ? fmt::format("rank {}", *rank)
                              : fmt::format("ranks {}, {}", *rank, fmt::join(others, ", "));
  switch (fault) {
    case Fault::none:
      return "success";
    case Fault::truncated:
      return "the message from " + who + " is longer than the buffer for it";
    case Fault::cancelled:
      return "the operation was cancelled";
    case Fault::withdrawn:
      return who + " gave up its part of an operation";
    case Fault::peer_left:
      return who + " has left the group";
    case Fault::peer_died:
      return who + " died or cannot be reached";
    case Fault::deadline:
      return rank ? who + " did not answer by the deadline" : "the deadline has passed";
    case Fault::revoked:
      return who + " has revoked the group";
    case Fault::expelled:
      return "the other members have gone on without this one";
    case Fault::protocol:
      return who + " sent a malformed frame";
    case Fault::invalid_op:
      return "the function of a reduction threw an exception";
    case Fault::system:
    case Fault::out_of_memory:
      return "the operation failed on this member";
    default:
      return "the members' arguments do not fit together";
  }
}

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
