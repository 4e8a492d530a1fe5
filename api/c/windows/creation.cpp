// Making and freeing windows, and the memory that they expose.

#include "api/c/diagnosis/origins.hpp"
#include "api/c/entry.hpp"
#include "api/c/fault_tolerance.hpp"
#include "api/c/windows/diagnosis.hpp"
#include "api/c/windows/win.hpp"

namespace minimpi::c {
namespace {

using rma::Flavor;

Bytes to_region(void* base, MPI_Aint size) {
  if (size < 0) reject(MPI_ERR_SIZE, "the size {} is negative", size);
  if (base == nullptr && size != 0) reject(MPI_ERR_BASE, "the base of {} bytes is null", size);
  return {static_cast<std::byte*>(base), static_cast<std::size_t>(size)};
}

// `baseptr` is where an allocated window's address goes.
void make_window(rma::WindowSpec spec, MPI_Info info, MPI_Comm comm, void* baseptr,
                 MPI_Win* result) {
  Comm& parent = to_intracomm(comm);
  out(result, "the window") = MPI_WIN_NULL;
  const bool allocates = spec.flavor == Flavor::allocated || spec.flavor == Flavor::shared;
  void*& base = allocates ? out(static_cast<void**>(baseptr), "the memory") : spec.base;
  if (spec.size < 0) reject(MPI_ERR_SIZE, "the size {} is negative", spec.size);
  if (spec.unit <= 0) reject(MPI_ERR_DISP, "the displacement unit {} is not positive", spec.unit);
  const Info& hints = to_hints(info);
  spec.alignment = alignment_asked_by(hints);
  spec.contiguous = value_of(hints, "alloc_shared_noncontig") != "true";

  const Ref<Win> win = make_ref<Win>(parent, spec);
  apply_hints(*win, hints);
  if (spec.flavor == Flavor::shared) {
    assign(win->hints, "alloc_shared_noncontig", spec.contiguous ? "false" : "true");
  }
  if (allocates && spec.alignment > 1) {
    assign(win->hints, "mpi_minimum_memory_alignment", std::to_string(spec.alignment));
  }
  base = win->base;
  *result = win->handle = hand_out(wins, win);
}

void free_window(MPI_Win& handle) {
  const Ref<Win> win = wins.at(handle);
  win->window.check_closable();
  win->attributes.clear(handle);
  win->window.close();
  process.fault_tolerant ? meet_survivors(win->window.comm()) : win->window.barrier();
  note_end_of(*win);
  wins.erase(std::exchange(handle, MPI_WIN_NULL));
}

// MPI_PROC_NULL asks for the lowest rank that has any memory, mapped here or not.
template <class Unit>
void query_memory(rma::Window& window, int rank, MPI_Aint& size, Unit& unit, void*& base) {
  if (window.flavor() == Flavor::dynamic) {
    reject(MPI_ERR_RMA_FLAVOR, "the memory of a dynamic window cannot be queried");
  }
  if (!is_target(window, rank)) {
    rank = 0;
    while (rank < window.comm().size() && !window.has_memory(rank)) ++rank;
    rank %= window.comm().size();
  }
  window.note_address_given(rank);
  size = std::ssize(window.memory_of(rank));
  unit = or_undefined<Unit>(window.unit_of(rank));
  base = window.memory_of(rank).data();
}

}  // namespace

Win::Win(Comm& comm, const rma::WindowSpec& spec)
    : window(comm.team, comm.next_context(), shared_heap(), spec),
      observed(process.observing),
      session(comm.session),
      base(window.memory_of(window.comm().rank()).data()),
      size(spec.size),
      unit(or_undefined<int>(spec.unit)) {}

MINIMPI_SIZED_ENTRY(MPI_Win_create,
                    (void* base, MPI_Aint size, Displ disp_unit, MPI_Info info, MPI_Comm comm,
                     MPI_Win* win),
                    comm,
                    make_window({Flavor::created, to_region(base, size).data(), size, disp_unit},
                                info, comm, nullptr, win))
MINIMPI_SIZED_ENTRY(
    MPI_Win_allocate,
    (MPI_Aint size, Displ disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win),
    comm, make_window({Flavor::allocated, nullptr, size, disp_unit}, info, comm, baseptr, win))
MINIMPI_SIZED_ENTRY(
    MPI_Win_allocate_shared,
    (MPI_Aint size, Displ disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr, MPI_Win* win),
    comm, make_window({Flavor::shared, nullptr, size, disp_unit}, info, comm, baseptr, win))
MINIMPI_ENTRY(MPI_Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win* win), comm,
              make_window({Flavor::dynamic}, info, comm, nullptr, win))
MINIMPI_ENTRY(MPI_Win_free, (MPI_Win * win), win, free_window(out(win, "the window")))

MINIMPI_ENTRY(MPI_Win_attach, (MPI_Win win, void* base, MPI_Aint size), win,
              to_window(win).attached_regions().attach(to_region(base, size)))
MINIMPI_ENTRY(MPI_Win_detach, (MPI_Win win, const void* base), win,
              to_window(win).attached_regions().detach(base))
MINIMPI_SIZED_ENTRY(MPI_Win_shared_query,
                    (MPI_Win win, int rank, MPI_Aint* size, Displ* disp_unit, void* baseptr), win,
                    query_memory(to_window(win), rank, out(size), out(disp_unit),
                                 out(static_cast<void**>(baseptr))))

}  // namespace minimpi::c
