// Making and closing a window, and what its kinds of synchronization share.

#include "rma/window.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "collectives/execution.hpp"
#include "datatype/checked.hpp"

namespace minimpi::rma {
namespace {

constexpr std::uint64_t kPrivate = std::numeric_limits<std::uint64_t>::max();

}  // namespace

// What each rank tells all others about its part.
struct Window::PartInfo {
  std::int64_t size;
  std::int64_t unit;
  // Offsets in the host's shared memory.
  std::uint64_t control = kPrivate;
  std::uint64_t data = kPrivate;
  std::uint32_t contiguous = 0;
  std::uint32_t out_of_memory = 0;
};

Window::Window(Team& parent, ContextId context, SharedHeap& heap, const WindowSpec& spec)
    : comm_(parent.comm().view(context)),
      targets_(comm_.size()),
      flavor_(spec.flavor),
      team_(parent, context) {
  int local_ranks = 0;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (comm_.host_of(rank) == comm_.host_of(comm_.rank()))
      targets_[rank].local_rank = local_ranks++;
  }
  if (flavor_ == Flavor::shared && local_ranks != comm_.size()) {
    refuse(Rule::sharing, "the ranks do not all share memory: use MPI_Comm_split_type first");
  }

  // A rank that lacks memory still takes part, so that the call fails on all.
  PartInfo own{spec.size, spec.unit};
  own.contiguous = flavor_ == Flavor::shared && spec.contiguous && local_ranks > 1;
  std::exception_ptr shortage;
  try {
    prepare_own_part(heap, spec, local_ranks, own);
  } catch (const Error&) {
    shortage = std::current_exception();
    own.out_of_memory = 1;
  }
  // Others may leave the exchange first, and send commands at once.
  comm_.serve(this);
  registration_.reset(&comm_);
  std::vector<PartInfo> parts(comm_.size());
  run(parent, {.kind = Collective::allgather,
               .send = {&own, sizeof own},
               .recv = {parts.data(), parts.size() * sizeof own}});
  if (shortage) std::rethrow_exception(shortage);

  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    const PartInfo& part = parts[rank];
    if (part.out_of_memory != 0) {
      fail(Fault::out_of_memory, "rank {} cannot allocate its {} bytes", rank, part.size);
    }
    Target& target = targets_[rank];
    target.size = flavor_ == Flavor::dynamic ? std::numeric_limits<std::int64_t>::max() : part.size;
    target.unit = part.unit;
    if (rank == comm_.rank() || target.local_rank < 0 || part.control == kPrivate) continue;
    target.control =
        reinterpret_cast<Control*>(map(heap, part.control, Control::size_for(local_ranks)));
    if (part.data != kPrivate) target.base = map(heap, part.data, part.size);
  }
  // A hint that not all ranks give is ignored.
  if (std::ranges::any_of(parts, &PartInfo::contiguous)) {
    if (own.contiguous == 0 && spec.size != 0) allocations_.erase(allocations_.begin());
    allocate_contiguous(parent, heap, spec, parts);
  }
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (rank == comm_.rank() || flavor_ == Flavor::shared) note_address_given(rank);
  }
}

void Window::prepare_own_part(SharedHeap& heap, const WindowSpec& spec, int local_ranks,
                              PartInfo& part) {
  const auto size = static_cast<std::size_t>(spec.size);
  const bool allocates = flavor_ == Flavor::allocated || flavor_ == Flavor::shared;
  auto* base = static_cast<std::byte*>(spec.base);
  // On a pretend network only messages take time.
  const bool may_map = comm_.engine().job().pretend == nullptr || flavor_ == Flavor::shared;
  mapped_by_host_ = may_map && local_ranks > 1 && (allocates || heap.offset_of({base, size}));
  const auto allocate = [&](std::size_t bytes, std::size_t alignment) {
    return allocations_
        .emplace_back(mapped_by_host_ ? heap.allocate(bytes, alignment)
                                      : heap.allocate_private(bytes, alignment))
        .get();
  };

  // Programs expect no address for an empty part of a noncontiguous shared window.
  const bool absent = size == 0 && flavor_ == Flavor::shared && !spec.contiguous;
  if (allocates && part.contiguous == 0 && !absent) base = allocate(size, spec.alignment);
  const std::size_t control_size = Control::size_for(local_ranks);
  std::byte* control = allocate(control_size, alignof(Control));
  std::memset(control, 0, control_size);
  control_ = new (control) Control;
  if (mapped_by_host_) {
    part.control = *heap.offset_of({control, control_size});
    part.data = heap.offset_of({base, size}).value_or(kPrivate);
  }

  server_.emplace(comm_, team_.workspace().pool(), *control_, base);
  // Only the server knows a dynamic window's regions, so even its owner goes through that.
  if (flavor_ == Flavor::dynamic) return;
  if (part.contiguous == 0) server_->regions().attach({base, size});
  targets_[comm_.rank()].base = base;
  targets_[comm_.rank()].control = control_;
}

// Rank 0 allocates the memory of all.
void Window::allocate_contiguous(Team& parent, SharedHeap& heap, const WindowSpec& spec,
                                 std::span<const PartInfo> parts) {
  std::int64_t total = 0;
  for (const PartInfo& part : parts) total = checked::add(total, part.size);
  std::uint64_t offset = kPrivate;
  std::byte* next = nullptr;
  if (comm_.rank() == 0) {
    try {
      next = allocations_.emplace_back(heap.allocate(total, spec.alignment)).get();
      offset = *heap.offset_of({next, 0});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reported below, by all ranks
    }
  }
  run(parent, {.kind = Collective::bcast, .recv = {&offset, sizeof offset}});
  if (offset == kPrivate) fail(Fault::out_of_memory, "cannot allocate {} shared bytes", total);
  if (next == nullptr) next = map(heap, offset, total);
  for (Target& target : targets_) target.base = std::exchange(next, next + target.size);
}

std::byte* Window::map(SharedHeap& heap, std::uint64_t offset, std::size_t size) {
  return mappings_.emplace_back(heap.map(offset, size)).get();
}

void Window::check_closable() const {
  if (epoch_ > Epoch::after_fence || posted_to_) {
    refuse(Rule::epoch, "an epoch is still open: this rank {}", describe_epochs().front());
  }
}

void Window::close() {
  check_closable();
  try_complete_all(Completion::local);  // its errors were reported when their epochs ended
}

Bytes Window::memory_of(Rank rank) const {
  const Target& target = targets_[rank];
  return {target.base, target.is_direct() ? static_cast<std::size_t>(target.size) : 0};
}

void Window::note_address_given(Rank rank) {
  Target& target = targets_[rank];
  if (!target.is_direct() && rank != comm_.rank()) return;
  if (std::exchange(target.addressed, true)) return;
  addressed_.push_back(rank);
  const bool is_put_off =
      epoch_ == Epoch::lock_all ? !all_permitted_ : target.permit == Permit::awaiting_post;
  if (is_put_off) admit(rank);
}

Regions& Window::attached_regions() {
  if (flavor_ != Flavor::dynamic) refuse(Rule::flavor, "the window is not a dynamic one");
  return server_->regions();
}

void Window::on_request(Rank source, Tag tag, ConstBytes body) {
  if (source < 0 || source >= comm_.size() || !server_) return;
  if (tag != kReply) return server_->on_batch(source, body, tag == kBatchWantingReply);
  if (const auto& outbox = targets_[source].outbox) outbox->on_reply(body);
}

// The caller is about to issue something, so the target becomes a pending one.
Outbox& Window::outbox_for(Rank rank) {
  Target& target = targets_[rank];
  if (!target.outbox) {
    target.outbox = std::make_unique<Outbox>(comm_, rank, team_.workspace().pool());
  }
  if (!std::exchange(target.is_pending, true)) pending_.push_back(rank);
  return *target.outbox;
}

// Completes all served accesses. Every target is asked before any is waited for.
std::exception_ptr Window::try_complete_all(Completion completion) {
  if (pending_.empty()) return nullptr;
  using Awaited = std::pair<Outbox*, Outbox::Mark>;
  std::vector<Awaited, PoolAllocator<Awaited>> awaited({&team_.workspace().pool()});
  awaited.reserve(pending_.size());
  std::erase_if(pending_, [&](Rank rank) {
    Outbox& outbox = *targets_[rank].outbox;
    targets_[rank].is_pending = !outbox.is_idle();
    if (outbox.is_idle()) return true;
    awaited.emplace_back(&outbox, outbox.mark(completion));
    return false;
  });
  for (const Awaited& each : awaited) {
    comm_.engine().wait_until([&] { return each.first->reached(each.second); });
  }
  // All errors are taken now, or they would turn up in later calls that have done nothing wrong.
  std::exception_ptr error;
  for (const Awaited& each : awaited) {
    try {
      each.first->check();
    } catch (const Error&) {
      if (!error) error = std::current_exception();
    }
  }
  return error;
}

void Window::complete_all(Completion completion) {
  if (const std::exception_ptr error = try_complete_all(completion)) std::rethrow_exception(error);
}

void Window::barrier() { run(team_, {.kind = Collective::barrier}); }

void Window::check_alive(Rank rank) const {
  if (!is_alive(rank))
    throw_fate(comm_.job_rank(rank), comm_.engine().fate_of(comm_.job_rank(rank)));
}

}  // namespace minimpi::rma
