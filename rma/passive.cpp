// Passive target synchronization: locks and flushes, in which the target's program takes no part.
//
// A direct origin takes the target's LockWord itself. For a served target, the lock is only the
// first command of the next batch, and the call returns at once. MPI allows that, except for memory
// that the program could reach with loads and stores. MPI_Win_lock_all locks each target when it is
// first accessed, so it costs nothing for the ranks that are never touched.

#include "rma/waiting.hpp"
#include "rma/window.hpp"

namespace minimpi::rma {
namespace {

// Makes direct accesses visible to other ranks before any later load.
void order_memory() { std::atomic_thread_fence(std::memory_order_seq_cst); }

}  // namespace

void Window::open_epoch(Epoch epoch) {
  if (epoch_ > Epoch::after_fence) {
    refuse(Rule::epoch, "an access epoch is open already: this rank {}", describe_epochs().front());
  }
  epoch_ = epoch;
}

void Window::lock(Rank rank, LockMode mode, bool unchecked) {
  if (epoch_ != Epoch::locks) open_epoch(Epoch::locks);
  if (targets_[rank].permit != Permit::none) refuse(Rule::epoch, "rank {} is locked already", rank);
  ++locks_;
  targets_[rank].permit = Permit::unchecked;
  if (unchecked) return;
  try {
    acquire(rank, mode);
  } catch (const Error&) {
    if (--locks_ == 0) epoch_ = Epoch::none;
    throw;
  }
}

void Window::await_lock(Rank rank) {
  Outbox* outbox = outbox_to_watch(rank);
  if (outbox == nullptr || !outbox->awaits_lock()) return;
  const Outbox::Mark mark = outbox->mark(Completion::remote);
  comm_.engine().wait_until([&] { return outbox->reached(mark); });
}

void Window::acquire(Rank rank, LockMode mode) {
  Target& target = targets_[rank];
  target.mode = mode;
  if (!target.is_direct() && rank != comm_.rank()) {
    outbox_for(rank).lock(mode);
  } else if (!target.is_direct() || !target.control->lock.try_lock(mode, comm_.rank())) {
    target.permit = Permit::acquiring;
    try {
      wait_for_lock(rank, mode);
    } catch (const Error&) {
      target.permit = Permit::none;
      throw;
    }
  }
  target.permit = Permit::locked;
}

// Most locks are held for moments, and trying again is far cheaper than the target's queue.
void Window::wait_for_lock(Rank rank, LockMode mode) {
  if (Control* control = targets_[rank].control) {
    constexpr int kRounds = 8;
    const auto taken = [&] { return control->lock.try_lock(mode, comm_.rank()); };
    for (int round = 0; round < kRounds; ++round) {
      if (spin_until(comm_.engine(), taken)) return;
      comm_.progress();
    }
  }
  Outbox& outbox = outbox_for(rank);
  outbox.lock(mode);
  outbox.complete(Completion::remote);
}

void Window::unlock(Rank rank) {
  Target& target = targets_[rank];
  if (epoch_ != Epoch::locks || target.permit < Permit::unchecked) {
    refuse(Rule::epoch, "rank {} has not been locked by MPI_Win_lock", rank);
  }
  release(rank);
  if (--locks_ == 0) epoch_ = Epoch::none;
  finish_flush(rank, Completion::remote);
}

void Window::release(Rank rank) {
  Target& target = targets_[rank];
  if (std::exchange(target.permit, Permit::none) != Permit::locked) return;
  if (!target.is_direct()) return outbox_for(rank).unlock(target.mode);
  if (target.control->lock.unlock(target.mode, comm_.rank())) outbox_for(rank).wake_target();
}

void Window::lock_all(bool unchecked) {
  open_epoch(Epoch::lock_all);
  all_permitted_ = unchecked;
  if (unchecked) return;
  for (const Rank rank : addressed_) admit(rank);
}

void Window::unlock_all() {
  if (epoch_ != Epoch::lock_all) refuse(Rule::epoch, "there has been no MPI_Win_lock_all");
  for (const Rank rank : permitted_) release(rank);
  permitted_.clear();
  all_permitted_ = false;
  epoch_ = Epoch::none;
  finish_flush_all(Completion::remote);
}

void Window::flush(Rank rank, Completion completion) {
  if (epoch_ != Epoch::lock_all && targets_[rank].permit < Permit::unchecked) {
    refuse(Rule::epoch, "rank {} is not locked, and only a lock's accesses can be flushed", rank);
  }
  finish_flush(rank, completion);
}

void Window::flush_all(Completion completion) {
  if (epoch_ < Epoch::locks) {
    refuse(Rule::epoch, "no rank is locked, and only a lock's accesses can be flushed");
  }
  finish_flush_all(completion);
}

inline void Window::finish_flush(Rank rank, Completion completion) {
  const Target& target = targets_[rank];
  if (target.is_direct()) [[likely]] {
    if (completion == Completion::remote) order_memory();
  } else if (target.outbox && !target.outbox->is_idle()) {
    return target.outbox->complete(completion);
  }
  poll_now_and_then(rank == comm_.rank() ? kWeightOfOwnFlush : 1);
  if (comm_.engine().job().deaths != 0) [[unlikely]] {
    check_alive(rank);
  }
}

void Window::finish_flush_all(Completion completion) {
  order_memory();
  complete_all(completion);
  poll_now_and_then(1);
  // Direct accesses leave no record, so any dead rank of this host may have been a target.
  for (Rank rank = 0; comm_.engine().job().deaths != 0 && rank < comm_.size(); ++rank) {
    if (targets_[rank].is_direct()) check_alive(rank);
  }
}

void Window::sync() {
  poll_now_and_then(kWeightOfOwnFlush);
  order_memory();
}

inline void Window::poll_now_and_then(int urgency) {
  flushes_until_poll_ -= urgency;
  if (flushes_until_poll_ > 0) [[likely]] {
    return;
  }
  flushes_until_poll_ = kFlushesBetweenPolls;
  comm_.progress();
}

}  // namespace minimpi::rma
