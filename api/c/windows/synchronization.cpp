// The calls that open, flush and close a window's epochs.

#include "api/c/entry.hpp"
#include "api/c/windows/diagnosis.hpp"
#include "api/c/windows/win.hpp"
#include "rma/access.hpp"

namespace minimpi::c {
namespace {

using rma::Completion;

// Returns whether the assertions include this one.
bool asserts(int assertions, int wanted) {
  constexpr int kAll = MPI_MODE_NOCHECK | MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT | MPI_MODE_NOSTORE |
                       MPI_MODE_NOSUCCEED;
  if ((assertions & ~kAll) != 0) reject(MPI_ERR_ASSERT, "{} is not an assertion", assertions);
  return (assertions & wanted) != 0;
}

void fence(MPI_Win win, int assertions) {
  rma::Window& window = to_window(win);
  const bool last = asserts(assertions, MPI_MODE_NOSUCCEED);
  if (process.checking) {
    check_fence(window, assertions);
    to_win(win).conflicts.at_fence(window);
  }
  window.fence(!last);
}

// The group of a post or a start, as ranks of the window. Their assertions allow no saving here.
std::vector<Rank> to_partners(Win& win, MPI_Group group, int assertions) {
  asserts(assertions, 0);
  if (!win.members) win.members.emplace(*win.window.comm().members());
  std::vector<Rank> ranks = *to_group(group).members;
  for (Rank& rank : ranks) {
    if (!win.members->contains(rank)) {
      reject(MPI_ERR_GROUP, "rank {} of the job is in the group, but not in the window", rank);
    }
    rank = win.members->place_of(rank);
  }
  return ranks;
}

// A program avoids deadlock by taking locks in a fixed order, over one window or several. A served
// lock is only asked for, so a thread waits for its last one before it asks for another.
void keep_lock_order(MPI_Win win, int rank) {
  static constinit thread_local std::pair<MPI_Win, int> last_lock{};
  const auto [last_win, last_rank] = std::exchange(last_lock, {win, rank});
  if (const Ref<Win>* last = wins.find(last_win)) Ref<Win>(*last)->window.await_lock(last_rank);
}

void lock_target(MPI_Win win, int type, int rank, int assertions) {
  const bool shared = type == MPI_LOCK_SHARED;
  rma::Window& window = to_window(win, rank, shared ? "shared lock of " : "exclusive lock of ");
  if (!shared && type != MPI_LOCK_EXCLUSIVE) {
    reject(MPI_ERR_LOCKTYPE, "{} is neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED", type);
  }
  const auto mode = shared ? rma::LockMode::shared : rma::LockMode::exclusive;
  const bool unchecked = asserts(assertions, MPI_MODE_NOCHECK);
  if (!is_target(window, rank)) return;
  if (!unchecked) keep_lock_order(win, rank);
  window.lock(rank, mode, unchecked);
}

void unlock_target(rma::Window& window, int rank) {
  if (is_target(window, rank)) window.unlock(rank);
}

[[gnu::always_inline]] inline void flush_target(MPI_Win win, int rank, Completion completion) {
  if (rma::Window* window = find_unobserved_window(win, rank); window && window->try_flush(rank)) {
    return;
  }
  rma::Window& window = to_window(win, rank);
  if (is_target(window, rank)) window.flush(rank, completion);
}

}  // namespace

MINIMPI_ENTRY(MPI_Win_fence, (int assertions, MPI_Win win), win, fence(win, assertions))

MINIMPI_ENTRY(MPI_Win_post, (MPI_Group group, int assertions, MPI_Win win), win,
              to_window(win).post(to_partners(to_win(win), group, assertions)))
MINIMPI_ENTRY(MPI_Win_start, (MPI_Group group, int assertions, MPI_Win win), win,
              to_window(win).start(to_partners(to_win(win), group, assertions)))
MINIMPI_ENTRY(MPI_Win_complete, (MPI_Win win), win, to_window(win).complete())
MINIMPI_ENTRY(MPI_Win_wait, (MPI_Win win), win, to_window(win).wait())
MINIMPI_ENTRY(MPI_Win_test, (MPI_Win win, int* flag), win, int& ended = out(flag);
              ended = to_window(win).test())

MINIMPI_ENTRY(MPI_Win_lock, (int lock_type, int rank, int assertions, MPI_Win win), win,
              lock_target(win, lock_type, rank, assertions))
MINIMPI_ENTRY(MPI_Win_unlock, (int rank, MPI_Win win), win,
              unlock_target(to_window(win, rank), rank))
MINIMPI_ENTRY(MPI_Win_lock_all, (int assertions, MPI_Win win), win,
              to_window(win).lock_all(asserts(assertions, MPI_MODE_NOCHECK)))
MINIMPI_ENTRY(MPI_Win_unlock_all, (MPI_Win win), win, to_window(win).unlock_all())

MINIMPI_ENTRY(MPI_Win_flush, (int rank, MPI_Win win), win,
              flush_target(win, rank, Completion::remote))
MINIMPI_ENTRY(MPI_Win_flush_local, (int rank, MPI_Win win), win,
              flush_target(win, rank, Completion::local))
MINIMPI_ENTRY(MPI_Win_flush_all, (MPI_Win win), win, to_window(win).flush_all(Completion::remote))
MINIMPI_ENTRY(MPI_Win_flush_local_all, (MPI_Win win), win,
              to_window(win).flush_all(Completion::local))
MINIMPI_ENTRY(MPI_Win_sync, (MPI_Win win), win, to_window(win).sync())

}  // namespace minimpi::c
