// Active target synchronization: the target takes part, by a fence or by post and wait.
//
// A post, and the matching completion, are counters in the target's Control. A direct origin
// watches the first and adds to the second. A served one sends its whole epoch without waiting, and
// the target's server holds that back until the post. So the epoch is one message.

#include <algorithm>

#include "rma/waiting.hpp"
#include "rma/window.hpp"

namespace minimpi::rma {

void Window::fence(bool epoch_follows) {
  if (epoch_ > Epoch::fence || posted_to_) {
    refuse(Rule::epoch, "another kind of epoch is open: this rank {}", describe_epochs().front());
  }
  epoch_ = epoch_follows ? Epoch::after_fence : Epoch::none;
  all_permitted_ = false;
  // Only a reply can tell that an access to a dynamic window was out of range.
  if (comm_.size() == 2 && flavor_ != Flavor::dynamic) {
    const Rank other = 1 - comm_.rank();
    if (!targets_[other].is_direct() && !accesses_directly(other)) return fence_with(other);
  }
  // A rank that has an error to report still joins the barrier, or the others would hang.
  const std::exception_ptr error = try_complete_all(Completion::remote);
  barrier();
  if (error) std::rethrow_exception(error);
}

// Between two ranks there is no third whose accesses could be overtaken. So it is enough that each
// has run the other's commands up to the fence, which takes one exchange and not two or three.
void Window::fence_with(Rank other) {
  Outbox& outbox = outbox_for(other);
  outbox.signal(Verb::fence);
  const Outbox::Mark mark = outbox.mark(Completion::local);
  const std::uint64_t fence = ++fences_;
  const auto arrived = [&] { return server_->fences() >= fence; };
  watch_until(
      comm_.engine(), [&] { return arrived() || !is_alive(other); },
      [&] { return comm_.job_rank(other); });
  if (!arrived()) check_alive(other);
  outbox.wait(mark);
}

void Window::post(std::vector<Rank> origins) {
  if (posted_to_) refuse(Rule::epoch, "the last MPI_Win_post has had no MPI_Win_wait");
  if (epoch_ == Epoch::fence) refuse(Rule::epoch, "the accesses since the last fence need another");
  completions_due_ += static_cast<std::uint32_t>(origins.size());
  for (const Rank origin : posted_to_.emplace(std::move(origins))) {
    if (accesses_directly(origin)) {
      Control::Counter& posts = control_->posts_to(targets_[origin].local_rank);
      posts.store(posts.load(std::memory_order_relaxed) + 1, std::memory_order_release);
      notify(origin);
    } else {
      server_->post_to(origin);
    }
  }
}

void Window::start(std::vector<Rank> targets) {
  open_epoch(Epoch::started);
  permitted_ = std::move(targets);
  for (const Rank rank : permitted_) {
    ++targets_[rank].starts;
    targets_[rank].permit = Permit::awaiting_post;
  }
  for (const Rank rank : permitted_) {
    if (targets_[rank].addressed && rank != comm_.rank()) await_post(rank);
  }
}

// Waiting is put off until the target is first needed, so that a late one delays no others.
void Window::await_post(Rank rank) {
  Target& target = targets_[rank];
  if (target.is_direct()) {
    const Control::Counter& posts = target.control->posts_to(targets_[comm_.rank()].local_rank);
    const auto posted = [&] { return has_reached(posts, target.starts); };
    if (!spin_until(comm_.engine(), posted)) {
      watch_until(
          comm_.engine(), [&] { return posted() || !is_alive(rank); }, [] { return kAnySource; });
      if (!posted()) check_alive(rank);
    }
    target.permit = Permit::started;
  } else {
    target.permit = Permit::started;
    outbox_for(rank).signal(Verb::start);
  }
}

void Window::complete() {
  if (epoch_ != Epoch::started) refuse(Rule::epoch, "there has been no MPI_Win_start");
  // The epoch ends whatever happens, and one target's failure must not leave the others waiting.
  std::exception_ptr error;
  for (const Rank rank : permitted_) {
    try {
      complete_at(rank);
    } catch (const Error&) {
      error = std::current_exception();
    }
    targets_[rank].permit = Permit::none;
  }
  permitted_.clear();
  epoch_ = Epoch::none;
  complete_all(flavor_ == Flavor::dynamic ? Completion::remote : Completion::local);
  if (error) std::rethrow_exception(error);
}

void Window::complete_at(Rank rank) {
  const Target& target = targets_[rank];
  if (target.permit == Permit::awaiting_post) await_post(rank);
  if (target.is_direct()) {
    ++target.control->completions;
    notify(rank);
  } else {
    outbox_for(rank).signal(Verb::complete);
  }
  check_alive(rank);
}

void Window::wait() {
  if (!posted_to_) refuse(Rule::epoch, "there has been no MPI_Win_post");
  const auto completed = [&] { return all_completed(); };
  if (!mapped_by_host_ || !spin_until(comm_.engine(), completed)) {
    watch_until(
        comm_.engine(), [&] { return completed() || dead_origin(); },
        [&] { return awaited_origin(); });
  }
  end_exposure();
}

bool Window::test() {
  if (!posted_to_) refuse(Rule::epoch, "there has been no MPI_Win_post");
  if (!all_completed()) comm_.progress();
  if (!all_completed() && !dead_origin()) return false;
  end_exposure();
  return true;
}

void Window::end_exposure() {
  const std::optional<Rank> dead = all_completed() ? std::nullopt : dead_origin();
  posted_to_.reset();
  if (dead) check_alive(*dead);
}

bool Window::all_completed() const { return has_reached(control_->completions, completions_due_); }

std::optional<Rank> Window::dead_origin() const {
  if (comm_.engine().job().deaths == 0) return std::nullopt;
  for (const Rank origin : *posted_to_) {
    if (!is_alive(origin)) return origin;
  }
  return std::nullopt;
}

Rank Window::awaited_origin() const {
  for (const Rank origin : *posted_to_) {
    if (server_->awaits_completion_by(origin)) return comm_.job_rank(origin);
  }
  return kAnySource;
}

// Whether this rank is a direct target for that origin.
bool Window::accesses_directly(Rank origin) const {
  if (origin == comm_.rank()) return targets_[origin].is_direct();
  return mapped_by_host_ && targets_[origin].local_rank >= 0;
}

// Wakes a rank of this host that may be asleep, watching a counter.
void Window::notify(Rank rank) const {
  if (rank == comm_.rank()) return;
  comm_.engine().job().shared_memory->doorbell(comm_.job_rank(rank)).ring_if_asleep();
}

}  // namespace minimpi::rma
