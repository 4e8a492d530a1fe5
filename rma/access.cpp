// The parts of an access that are not on its quickest path.

#include "rma/access.hpp"

namespace minimpi::rma {
namespace {

// MPI compares only integers, logicals and bytes.
bool is_comparable(const Datatype& type) {
  const bool is_one_element = type.measures().elements == 1 && type.contiguous();
  if (!is_one_element) return false;
  const Kind kind = *type.kind();
  return kind <= Kind::uint64 || (kind >= Kind::bool8 && kind <= Kind::character);
}

}  // namespace

void Window::compare_and_swap(const void* expected, const void* desired, void* result,
                              const Place& place) {
  if (!is_comparable(place.type)) {
    fail(Fault::invalid_type, "only an integer, a logical or a byte can be compared and swapped");
  }
  const std::size_t size = size_of(place);
  const TypedBuffer target = locate(place, size, size);
  if (Control* control = targets_[place.rank].control) {
    note_direct_read(size);
    return accumulator_.compare_and_swap(
        *control, {target.payload().data(), size}, static_cast<const std::byte*>(expected),
        static_cast<const std::byte*>(desired), static_cast<std::byte*>(result));
  }
  outbox_for(place.rank).compare_and_swap(expected, desired, {result, 1, place.type}, target);
}

// Does what the epoch has put off until a target's first access, or refuses that access.
void Window::admit(Rank rank) {
  const Target& target = targets_[rank];
  // Another thread may be getting the lock.
  comm_.engine().wait_until([&] { return target.permit != Permit::acquiring; });
  if (target.permit >= Permit::started) return;
  if (target.permit == Permit::awaiting_post) return await_post(rank);
  switch (epoch_) {
    case Epoch::after_fence:
      epoch_ = Epoch::fence;
      all_permitted_ = true;
      return;
    case Epoch::lock_all:
      permitted_.push_back(rank);
      return acquire(rank, LockMode::shared_by_all);
    case Epoch::started:
      refuse(Rule::epoch, "rank {} is not in the group that MPI_Win_start was given", rank);
    case Epoch::locks:
      refuse(Rule::epoch, "rank {} is not locked", rank);
    default:
      refuse(Rule::epoch, "no epoch is open: an access needs a fence, a start or a lock before it");
  }
}

void Window::refuse_place(const Place& place) const {
  const Target& target = targets_[place.rank];
  if (flavor_ == Flavor::dynamic) {
    refuse(Rule::range, "{:#x} is not an address on rank {}", place.displacement, place.rank);
  }
  if (place.displacement < 0) {
    refuse(Rule::displacement, "the displacement {} is negative", place.displacement);
  }
  const Bounds footprint = TypedBuffer(nullptr, place.count, place.type).footprint();
  refuse(Rule::range,
         "bytes {} to {} from displacement {}, in units of {}, are outside the {} bytes of rank {}",
         footprint.lower, footprint.upper - 1, place.displacement, target.unit, target.size,
         place.rank);
}

void Window::refuse_sizes(std::size_t moved, std::size_t room) {
  fail(Fault::truncated, "the access moves {} bytes into a buffer of {}", moved, room);
}

void Window::refuse_elements() {
  fail(Fault::invalid_type, "the buffers of an accumulate must have the same type of element");
}

}  // namespace minimpi::rma
