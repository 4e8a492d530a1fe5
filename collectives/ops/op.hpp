#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

namespace minimpi {

enum class Builtin : std::uint8_t {
  sum,
  product,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  logical_and,
  logical_or,
  logical_xor,
  min_location,
  max_location,
};

inline constexpr std::size_t kBuiltinCount = static_cast<std::size_t>(Builtin::max_location) + 1;

std::string_view name_of(Builtin builtin);

// An associative operation, not yet tied to a datatype.
class Op {
 public:
  // inout[i] = in[i] op inout[i], for `count` instances that lie as their datatype says.
  using Function = std::function<void(const void* in, void* inout, std::int64_t count)>;

  Op(Builtin builtin) : builtin_(builtin) {}  // NOLINT(google-explicit-constructor)
  static Op user(Function function, bool commutative) { return {std::move(function), commutative}; }

  bool is_builtin() const { return !function_; }
  bool commutative() const { return commutative_; }
  // Each is meaningful only for its own sort of operation.
  Builtin builtin() const { return builtin_; }
  const Function& function() const { return function_; }

 private:
  Op(Function function, bool commutative)
      : function_(std::move(function)), commutative_(commutative) {}

  Function function_;
  Builtin builtin_ = Builtin::sum;
  bool commutative_ = true;
};

}  // namespace minimpi
