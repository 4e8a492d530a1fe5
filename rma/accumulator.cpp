#include "rma/accumulator.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "runtime/error.hpp"
#include "runtime/os/cpu.hpp"
#include "runtime/shared_memory.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::rma {
namespace {

const Datatype& type_of_kind(Kind kind) {
  const auto& types = lasting([] {
    std::array<const Datatype*, UINT8_MAX + 1> by_kind{};
    for (const Datatype& type : kPredefinedTypes) {
      if (!type.kind()) continue;
      const Datatype*& first = by_kind[static_cast<std::uint8_t>(*type.kind())];
      if (first == nullptr) first = &type;
    }
    return by_kind;
  });
  const Datatype* type = types[static_cast<std::uint8_t>(kind)];
  if (type == nullptr) fail(Fault::protocol, "an unknown kind of element");
  return *type;
}

}  // namespace

void Accumulator::select(Update update, Kind kind) {
  if (update != update_ || kind != kind_) change_to(update, type_of_kind(kind));
}

void Accumulator::change_to(Update update, const Datatype& type) {
  if (update > Update::none) fail(Fault::protocol, "an unknown kind of update");
  if (update < Update::replace) reducer_ = Reducer(static_cast<Builtin>(update), type);
  update_ = update;
  kind_ = type.kind();
  element_size_ = kind_ ? static_cast<std::size_t>(type_of_kind(*kind_).size()) : 1;
}

void Accumulator::apply_in_pieces(Control& control, const Payload& target, const Payload& operand,
                                  const Payload* result) const {
  const std::size_t step = kLongestHold - kLongestHold % (element_size_ * kPieceGranule);
  for (std::size_t first = 0; first < target.size(); first += step) {
    const std::size_t size = std::min(step, target.size() - first);
    const Payload old = result != nullptr ? result->slice(first, size) : Payload();
    apply(control, target.slice(first, size), operand.slice(first, size),
          result != nullptr ? &old : nullptr);
  }
}

void Accumulator::compare_and_swap(Control& control, Bytes target, const std::byte* expected,
                                   const std::byte* desired, std::byte* result) const {
  std::array<std::byte, kLargestSwap> old;  // since `result` may be one of the operands
  lock(control, {target.data(), target.size()});
  copy_bytes(old.data(), target.data(), target.size());
  if (std::memcmp(old.data(), expected, target.size()) == 0) {
    copy_bytes(target.data(), desired, target.size());
  }
  unlock(control);
  copy_bytes(result, old.data(), target.size());
}

// The holder needs nothing from this rank, so this wait makes no progress, and a server may use it.
// The pauses grow, so that waiters do not keep taking the cache line from the holder.
void Accumulator::lock_contended(Control& control) const {
  constexpr int kLongestPause = 128;
  SharedMemory& host = *comm_.engine().job().shared_memory;
  for (int pause = 16;; pause = std::min(2 * pause, 2 * kLongestPause)) {
    const bool overdue = pause > kLongestPause;
    if (overdue) std::this_thread::yield();
    for (int turn = 0; !overdue && turn < pause; ++turn) os::cpu_relax();
    Rank holder = control.accumulating.load(std::memory_order_relaxed);
    // A dead holder's mutex is taken over. The next synchronization reports the death.
    const bool available = holder == 0 || (overdue && !host.is_alive(comm_.job_rank(holder - 1)));
    if (available && control.accumulating.compare_exchange_strong(holder, comm_.rank() + 1)) return;
  }
}

}  // namespace minimpi::rma
