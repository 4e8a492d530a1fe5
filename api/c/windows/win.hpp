#pragma once

#include <optional>
#include <string>

#include "api/c/comm.hpp"
#include "api/c/group.hpp"
#include "api/c/windows/conflict_check.hpp"
#include "api/c/windows/diagnosis.hpp"
#include "rma/window.hpp"

namespace minimpi::c {

// What an MPI_Win names. Pending requests keep it alive after MPI_Win_free.
struct Win : Counted {
  Win(Comm& comm, const rma::WindowSpec& spec);

  rma::Window window;
  bool observed;  // traced or checked

  MPI_Win handle = MPI_WIN_NULL;
  Errhandler errhandler;
  // Null unless it derives from a session.
  Ref<Session> session;
  std::string name;
  Info hints;
  Attributes<MPI_Win> attributes;
  // The predefined attributes. The program gets pointers to all but the first.
  void* base;
  MPI_Aint size;
  int unit;
  // Made by the first post or start.
  std::optional<MemberIndex> members;
  ConflictCheck conflicts;
};

inline constinit HandleTable<MPI_Win, Ref<Win>> wins;

inline Win& to_win(MPI_Win handle) { return *wins.at(handle); }

// For a call that accesses or synchronizes: the trace learns its window, its target and its lock.
inline rma::Window& to_window(MPI_Win handle, int target = MPI_PROC_NULL, const char* lock = "") {
  Win& win = to_win(handle);
  if (win.observed) [[unlikely]] {
    trace_call(win, target, lock);
  }
  return win.window;
}

// The window, if a call on this target may try a shortcut: both are valid, and nothing is observed.
inline rma::Window* find_unobserved_window(MPI_Win handle, int target) {
  const Ref<Win>* win = wins.find(handle);
  if (win == nullptr || (*win)->observed) return nullptr;
  rma::Window& window = (*win)->window;
  return target >= 0 && target < window.comm().size() ? &window : nullptr;
}

// Checks a target's rank, and returns false for MPI_PROC_NULL.
inline bool is_target(const rma::Window& window, int rank) {
  const Rank size = window.comm().size();
  if (static_cast<unsigned>(rank) < static_cast<unsigned>(size)) [[likely]] {
    return true;
  }
  if (rank != MPI_PROC_NULL) to_member(rank, size, "target rank");
  return false;
}

// Keeps those of the hints that windows know.
void apply_hints(Win& win, const Info& hints);

// The memory behind MPI_Alloc_mem and the windows.
rma::SharedHeap& shared_heap();
// The hint mpi_minimum_memory_alignment.
std::size_t alignment_asked_by(const Info& hints);

}  // namespace minimpi::c
