#pragma once

#include <optional>

#include "collectives/ops/reducer.hpp"
#include "rma/control.hpp"
#include "runtime/communicator.hpp"

namespace minimpi::rma {

// What an accumulate does to the target's elements: one of these two, or any Builtin.
enum class Update : std::uint8_t { replace = kBuiltinCount, none };

constexpr Update update_by(Builtin builtin) { return static_cast<Update>(builtin); }

// Applies accumulates to memory that this rank can address, for itself or for another origin.
//
// Every accumulate holds the target's mutex, even one that a single atomic instruction could do.
// Such instructions and the vector loops of long accumulates would not exclude each other.
class Accumulator {
 public:
  static constexpr std::size_t kLargestSwap = 16;

  explicit Accumulator(const Communicator& comm) : comm_(comm) {}

  // Throws Fault::invalid_op unless the update is defined for the type's elements. Otherwise the
  // next calls of apply() make this update.
  void select(Update update, const Datatype& type) {
    if (update != update_ || type.kind() != kind_) [[unlikely]] {
      change_to(update, type);
    }
  }
  void select(Update update, Kind kind);

  // A long accumulate may be cut at multiples of this many bytes.
  std::size_t element_size() const { return element_size_; }

  // Updates all of `target`. Its old contents go to `result`, unless that is null.
  [[gnu::always_inline]] void apply(Control& control, const Payload& target, const Payload& operand,
                                    const Payload* result) const {
    if (target.size() > kLongestHold) [[unlikely]] {
      return apply_in_pieces(control, target, operand, result);
    }
    lock(control, target);
    if (result != nullptr) copy_payload(target, *result);
    if (update_ < Update::replace) {
      reducer_->combine(target, operand, target);
    } else if (update_ == Update::replace) {
      copy_payload(operand, target);
    }
    unlock(control);
  }

  void compare_and_swap(Control& control, Bytes target, const std::byte* expected,
                        const std::byte* desired, std::byte* result) const;

  // copy(), without its call where both sides are contiguous.
  static void copy_payload(const Payload& from, const Payload& to) {
    if (from.contiguous() && to.contiguous()) [[likely]] {
      return copy_bytes(to.data(), from.data(), from.size());
    }
    copy(from, to);
  }

 private:
  // The most bytes that are updated before other origins get a turn.
  static constexpr std::size_t kLongestHold = 128 << 10;

  void lock(Control& control, const Payload& target) const {
    // The mutex and the data usually both miss the cache. This lets the misses overlap.
    __builtin_prefetch(target.data(), /*rw=*/1);
    Rank holder = 0;
    if (!control.accumulating.compare_exchange_strong(holder, comm_.rank() + 1)) [[unlikely]] {
      lock_contended(control);
    }
  }
  static void unlock(Control& control) { control.accumulating.store(0, std::memory_order_release); }

  void lock_contended(Control& control) const;
  void change_to(Update update, const Datatype& type);
  void apply_in_pieces(Control& control, const Payload& target, const Payload& operand,
                       const Payload* result) const;

  const Communicator& comm_;
  Update update_ = Update::none;
  std::optional<Kind> kind_;
  std::size_t element_size_ = 1;
  std::optional<Reducer> reducer_;
};

// A receive buffer for the operand of a long accumulate, which applies each piece as it arrives,
// straight from the transport's memory. It stays in place until the receive is done.
class IncomingOperand final : public Layout {
 public:
  IncomingOperand(Accumulator selected, Control& control, const Payload& target)
      : accumulator_(std::move(selected)), control_(control), target_(target) {}

  Payload payload() const { return {nullptr, target_.size(), *this}; }

  void pack(const std::byte* /*base*/, std::size_t offset, Bytes out) const override {
    target_.read(offset, out);
  }
  void unpack(std::byte* /*base*/, std::size_t offset, ConstBytes in) const override {
    accumulator_.apply(control_, target_.slice(offset, in.size()), {in.data(), in.size()}, nullptr);
  }

 private:
  Accumulator accumulator_;
  Control& control_;
  Payload target_;
};

}  // namespace minimpi::rma
