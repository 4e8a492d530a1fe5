#pragma once

#include <array>

#include "collectives/ops/kernel.hpp"
#include "collectives/ops/op.hpp"
#include "datatype/datatype.hpp"

namespace minimpi {

// An operation tied to a datatype. It works on payloads, so an algorithm mixes the caller's typed
// buffers with plain packed scratch and never sees a type.
class Reducer {
 public:
  // Throws Fault::invalid_op unless the operation is defined for the type.
  Reducer(Op op, const Datatype& type);
  Reducer(Builtin op, const Datatype& type);

  // Packed bytes in one element. A payload may be cut only at multiples of it.
  std::size_t unit() const { return unit_; }
  bool commutative() const { return op_.commutative(); }
  // Whether regrouping or swapping operands can change the result's bits, as with floating point.
  // Nothing is known of a user's operation, so it can.
  bool order_sensitive() const { return kernel_ == nullptr || kernel_->order_sensitive; }
  // Whether the user's function is running. Its caller may have let go of the runtime's lock.
  bool in_user_function() const { return in_user_function_; }
  const Op& op() const { return op_; }
  std::optional<Kind> kind() const { return type_->kind(); }

  // out = left op right, over out.size() bytes. `out` may be either operand.
  void combine(const Payload& out, const Payload& left, const Payload& right) const {
    if (kernel_ == nullptr) return combine_with_function(out, left, right);
    if (out.contiguous() && left.contiguous() && right.contiguous()) [[likely]] {
      return (*kernel_)(out.data(), left.data(), right.data(), out.size());
    }
    combine_through_staging(out, left, right);
  }

 private:
  void find_kernel();
  void combine_through_staging(const Payload& out, const Payload& left, const Payload& right) const;
  void combine_with_function(const Payload& out, const Payload& left, const Payload& right) const;
  void call_function(const void* in, void* inout, std::int64_t count) const;

  Op op_;
  TypeRef type_;
  const Kernel* kernel_ = nullptr;
  std::size_t unit_ = 1;
  mutable bool in_user_function_ = false;
};

// Which operand a message is.
enum class Incoming : std::uint8_t { left, right };

// A receive buffer for one message, which combines each piece with `held` into `out` straight from
// the transport's memory. `out` may be `held`. It stays in place until the receive is done.
// Only with a built-in operation may payload() be given to a transport.
class Combining final : public Layout {
 public:
  Combining(const Reducer& reducer, const Payload& out, const Payload& held, Incoming side)
      : reducer_(&reducer), out_(out), held_(held), side_(side) {}

  Payload payload() const { return {nullptr, out_.size(), *this}; }

  void pack(const std::byte* base, std::size_t offset, Bytes out) const override;
  void unpack(std::byte* base, std::size_t offset, ConstBytes in) const override;
  // Combines whole elements of the message.
  void absorb(std::size_t offset, ConstBytes elements) const;

 private:
  const Reducer* reducer_;
  Payload out_;
  Payload held_;
  Incoming side_;
  // The start of an element that the last piece cut short. The largest is a complex long double.
  mutable std::array<std::byte, 2 * sizeof(long double)> partial_;
  mutable std::size_t partial_size_ = 0;
};

}  // namespace minimpi
