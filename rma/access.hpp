#pragma once

// Window's accesses. A direct one of a few bytes takes some dozens of instructions, so they are
// compiled into their callers, and so is the flush that follows.

#include "rma/window.hpp"

namespace minimpi::rma {

// Checks an access that moves `moved` bytes into a buffer that has `room` for so many, and waits
// until it may begin. For a served target, the result's address is an offset in its window.
[[gnu::always_inline]] inline TypedBuffer Window::locate(const Place& place, std::size_t moved,
                                                         std::size_t room) {
  const Target& target = targets_[place.rank];
  if (moved > room) refuse_sizes(moved, room);
  const Bounds footprint = TypedBuffer(nullptr, place.count, place.type).footprint();
  std::int64_t offset = 0;
  std::int64_t lower = 0;
  std::int64_t upper = 0;
  const bool outside = __builtin_mul_overflow(place.displacement, target.unit, &offset) ||
                       __builtin_add_overflow(offset, footprint.lower, &lower) ||
                       __builtin_add_overflow(offset, footprint.upper, &upper) || lower < 0 ||
                       upper > target.size;
  if (outside && moved != 0) refuse_place(place);
  if (!all_permitted_ && target.permit < Permit::started) [[unlikely]] {
    admit(place.rank);
  }
  return {displace(target.base, offset), place.count, place.type};
}

inline std::size_t size_of(const Place& place) {
  return static_cast<std::size_t>(place.count * place.type.size());
}

[[gnu::always_inline]] inline void Window::put(const TypedBuffer& origin, const Place& place) {
  const TypedBuffer target = locate(place, origin.size(), size_of(place));
  if (targets_[place.rank].is_direct()) [[likely]] {
    return Accumulator::copy_payload(origin.payload(), target.payload());
  }
  outbox_for(place.rank).put(origin, target, origin.size());
}

[[gnu::always_inline]] inline void Window::get(const TypedBuffer& origin, const Place& place) {
  const TypedBuffer target = locate(place, size_of(place), origin.size());
  if (targets_[place.rank].is_direct()) [[likely]] {
    note_direct_read(target.size());
    return Accumulator::copy_payload(target.payload(), origin.payload());
  }
  outbox_for(place.rank).get(origin, target, target.size());
}

[[gnu::always_inline]] inline void Window::accumulate(const TypedBuffer& operand,
                                                      const TypedBuffer* result, const Place& place,
                                                      Update update) {
  const std::size_t size = update == Update::none ? size_of(place) : operand.size();
  const auto differs = [&](const TypedBuffer& buffer) {
    return buffer.type != &place.type && buffer.type->kind() != place.type.kind() && size != 0;
  };
  if ((update != Update::none && differs(operand)) || (result != nullptr && differs(*result))) {
    refuse_elements();
  }
  const TypedBuffer target =
      locate(place, size, std::min(size_of(place), result != nullptr ? result->size() : size));
  if (size == 0) return;
  accumulator_.select(update, place.type);
  if (Control* control = targets_[place.rank].control) [[likely]] {
    if (result != nullptr && update >= Update::replace) note_direct_read(size);
    const Payload old = result != nullptr ? result->payload() : Payload();
    return accumulator_.apply(*control, target.payload().slice(0, size), operand.payload(),
                              result != nullptr ? &old : nullptr);
  }
  outbox_for(place.rank)
      .accumulate(operand, result, target, size, update, accumulator_.element_size());
}

[[gnu::always_inline]] inline std::byte* Window::direct_run(const Place& place) const {
  const Target& target = targets_[place.rank];
  std::int64_t offset = 0;
  const bool usable = target.is_direct() && (target.permit >= Permit::started || all_permitted_) &&
                      !__builtin_mul_overflow(place.displacement, target.unit, &offset) &&
                      offset >= 0 && place.count * place.type.size() <= target.size - offset;
  return usable ? displace(target.base, offset) : nullptr;
}

[[gnu::always_inline]] inline bool Window::try_accumulate(const void* operand, void* result,
                                                          const Place& place, Update update) {
  std::byte* run = direct_run(place);
  if (run == nullptr) return false;
  accumulator_.select(update, place.type);
  const std::size_t size = size_of(place);
  if (result != nullptr && update >= Update::replace) note_direct_read(size);
  const Payload old{result, size};
  accumulator_.apply(*targets_[place.rank].control, {run, size}, {operand, size},
                     result != nullptr ? &old : nullptr);
  return true;
}

[[gnu::always_inline]] inline bool Window::try_flush(Rank rank) {
  const Target& target = targets_[rank];
  const bool is_simple = target.is_direct() && rank != comm_.rank() && flushes_until_poll_ > 1 &&
                         (epoch_ == Epoch::lock_all || target.permit >= Permit::unchecked) &&
                         comm_.engine().job().deaths == 0;
  if (!is_simple) return false;
  --flushes_until_poll_;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return true;
}

}  // namespace minimpi::rma
