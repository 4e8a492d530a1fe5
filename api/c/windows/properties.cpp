// What is attached to a window: attributes, hints, a name and an error handler.

#include <array>

#include "api/c/entry.hpp"
#include "api/c/windows/win.hpp"

namespace minimpi::c {
namespace {

// The standard's hints, with their defaults. They promise things that no access here depends on.
constexpr std::array<std::pair<const char*, const char*>, 6> kWindowHints{{
    {"no_locks", "false"},
    {"accumulate_ordering", "rar,raw,war,waw"},
    {"accumulate_ops", "same_op_no_op"},
    {"mpi_accumulate_granularity", "0"},
    {"same_size", "false"},
    {"same_disp_unit", "false"},
}};

Info hints_in_use(const Win& win) {
  Info hints(kWindowHints.begin(), kWindowHints.end());
  hints.emplace_back(kMemoryKinds);
  for (const auto& [key, value] : win.hints) assign(hints, key, value);
  return hints;
}

const void* predefined_attribute(const Win& win, int keyval) {
  static constexpr int kModel = MPI_WIN_UNIFIED;
  static constexpr std::array kByFlavor{MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                                        MPI_WIN_FLAVOR_SHARED, MPI_WIN_FLAVOR_DYNAMIC};
  switch (keyval) {
    case MPI_WIN_BASE:
      return win.base;
    case MPI_WIN_SIZE:
      return &win.size;
    case MPI_WIN_DISP_UNIT:
      return &win.unit;
    case MPI_WIN_CREATE_FLAVOR:
      return &kByFlavor[static_cast<std::size_t>(win.window.flavor())];
    default:
      return &kModel;
  }
}

bool get_win_attribute(const Win& win, int keyval, void* value_out) {
  if (keyval < MPI_WIN_BASE || keyval > MPI_WIN_MODEL) return win.attributes.get(keyval, value_out);
  out(static_cast<const void**>(value_out), "the attribute") = predefined_attribute(win, keyval);
  return true;
}

Group group_of(const Win& win) { return {win.window.comm().members(), win.session}; }

}  // namespace

void apply_hints(Win& win, const Info& hints) {
  for (const auto& [key, standard_value] : kWindowHints) {
    if (const auto value = value_of(hints, key)) assign(win.hints, key, *value);
  }
}

int ApiCall::raise(const char* call, const std::exception& error, MPI_Win owner) {
  const Ref<Win>* win = wins.find(owner);
  if (win == nullptr) return raise(call, error, kNoComm);
  return (*win)->errhandler.invoke(call, Rejection(error), owner);
}

MINIMPI_ENTRY(MPI_Win_create_keyval,
              (MPI_Win_copy_attr_function * on_copy, MPI_Win_delete_attr_function* on_delete,
               int* keyval, void* state),
              kNoComm, out(keyval) = Attributes<MPI_Win>::create_keyval(on_copy, on_delete, state))
MINIMPI_ENTRY(MPI_Win_free_keyval, (int* keyval), kNoComm,
              Attributes<MPI_Win>::free_keyval(out(keyval)))
MINIMPI_ENTRY(MPI_Win_set_attr, (MPI_Win win, int keyval, void* value), win,
              to_win(win).attributes.set(win, keyval, value))
MINIMPI_ENTRY(MPI_Win_get_attr, (MPI_Win win, int keyval, void* value, int* flag), win,
              out(flag) = get_win_attribute(to_win(win), keyval, value))
MINIMPI_ENTRY(MPI_Win_delete_attr, (MPI_Win win, int keyval), win,
              to_win(win).attributes.erase(win, keyval))

MINIMPI_ENTRY(MPI_Win_get_group, (MPI_Win win, MPI_Group* group), win,
              out(group) = publish(group_of(to_win(win))))
MINIMPI_ENTRY(MPI_Win_set_info, (MPI_Win win, MPI_Info info), win,
              apply_hints(to_win(win), to_hints(info)))
MINIMPI_ENTRY(MPI_Win_get_info, (MPI_Win win, MPI_Info* info_used), win,
              out(info_used) = publish(hints_in_use(to_win(win))))
MINIMPI_ENTRY(MPI_Win_set_name, (MPI_Win win, const char* win_name), win,
              to_win(win).name = to_object_name(win_name))
MINIMPI_ENTRY(MPI_Win_get_name, (MPI_Win win, char* win_name, int* resultlen), win,
              out(resultlen) = write_text(win == MPI_WIN_NULL ? std::string_view("MPI_WIN_NULL")
                                                              : to_win(win).name,
                                          win_name, MPI_MAX_OBJECT_NAME))

MINIMPI_ENTRY(MPI_Win_create_errhandler,
              (MPI_Win_errhandler_function * function, MPI_Errhandler* handler), kNoComm,
              MPI_Errhandler& result = out(handler);
              result = create_errhandler(function))
MINIMPI_ENTRY(MPI_Win_set_errhandler, (MPI_Win win, MPI_Errhandler handler), win,
              to_win(win).errhandler = Errhandler::of<MPI_Win>(handler))
MINIMPI_ENTRY(MPI_Win_get_errhandler, (MPI_Win win, MPI_Errhandler* handler), win,
              out(handler) = to_win(win).errhandler.share())
MINIMPI_ENTRY(MPI_Win_call_errhandler, (MPI_Win win, int code), win,
              call_errhandler(to_win(win).errhandler, "MPI_Win_call_errhandler", code, win))
MINIMPI_HANDLE_ENTRIES(MPI_Win, MPI_Win, wins)

}  // namespace minimpi::c
