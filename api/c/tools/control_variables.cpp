// Each setting is a control variable. A flag or a choice is an int, with an enumeration that names
// its values. The runtime reads its settings as it starts, so they can be written only until then.

#include <algorithm>
#include <filesystem>

#include "api/c/tools/before_start.hpp"
#include "api/c/tools/tool_call.hpp"
#include "collectives/settings.hpp"
#include "runtime/runtime.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// The room that a tool must have for a text, with its NUL.
constexpr int kTextCapacity = 4096;

Settings& writable_cvars() {
  return lasting([] { return default_settings(); });
}

Settings current_settings() {
  if (process.runtime != nullptr) return process.runtime->settings();
  Settings settings = settings_from_environment();
  apply_written_cvars(settings);
  return settings;
}

// Empty unless the setting's values have names.
std::span<const std::string_view> items_of(const Setting& setting) {
  static constexpr std::array<std::string_view, 2> kFlagItems{"false", "true"};
  if (setting.type == Setting::Type::flag) return kFlagItems;
  return setting.choices;
}

// minirun has read these before any rank starts.
bool belongs_to_launcher(const Setting& setting) {
  return setting.key == "deadlock.detect" || setting.key == "fault_tolerant" ||
         setting.key == "trace.events";
}

int scope_of(const Setting& setting) {
  if (!tool_state().began_before_mpi || belongs_to_launcher(setting)) return MPI_T_SCOPE_READONLY;
  return setting.shared ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_LOCAL;
}

MPI_Datatype type_of(const Setting& setting) {
  if (setting.type == Setting::Type::text) return MPI_CHAR;
  return setting.type == Setting::Type::integer ? MPI_UNSIGNED_LONG_LONG : MPI_INT;
}

// An enumeration's handle is one more than the index of its variable.
const Setting& to_enumeration(MPI_T_enum handle) {
  const std::uintptr_t index = number_of(handle) - 1;
  if (index >= settings_table().size() || items_of(settings_table()[index]).empty()) {
    refuse_tool(MPI_T_ERR_INVALID_HANDLE);
  }
  return settings_table()[index];
}

const Setting& to_cvar(MPI_T_cvar_handle handle) {
  return to_row(settings_table(), to_tool_object(tool_state().cvars, handle));
}

void allocate_cvar(int index, MPI_T_cvar_handle& handle, int& count) {
  count = type_of(to_row(settings_table(), index)) == MPI_CHAR ? kTextCapacity : 1;
  handle = ToolState::new_handle<MPI_T_cvar_handle>();
  tool_state().cvars[handle] = index;
}

void free_cvar(MPI_T_cvar_handle& handle) {
  to_cvar(handle);
  tool_state().cvars.erase(std::exchange(handle, MPI_T_CVAR_HANDLE_NULL));
}

void read_cvar(const Setting& setting, void* buffer) {
  const Settings settings = current_settings();
  const std::string& text = settings.text(setting.key);
  if (setting.type == Setting::Type::text) {
    write_text(text, static_cast<char*>(buffer), kTextCapacity);
  } else if (setting.type == Setting::Type::integer) {
    out(static_cast<unsigned long long*>(buffer)) = settings.integer(setting.key);
  } else {
    const std::span items = items_of(setting);
    out(static_cast<int*>(buffer)) =
        static_cast<int>(std::ranges::find(items, text) - items.begin());
  }
}

std::string written_value(const Setting& setting, const void* buffer) {
  if (setting.type == Setting::Type::text) {
    const std::string_view text = to_text(static_cast<const char*>(buffer), "the value");
    if (text.size() >= kTextCapacity) refuse_tool(MPI_T_ERR_INVALID);
    // A spawned child may work in another folder, and must have the same value.
    const bool is_path = setting.key == "coll.rules_file" && !text.empty();
    return is_path ? std::filesystem::absolute(text).native() : std::string(text);
  }
  if (setting.type == Setting::Type::integer) {
    return std::to_string(out(static_cast<const unsigned long long*>(buffer)));
  }
  const int item = out(static_cast<const int*>(buffer));
  if (item < 0 || item >= std::ssize(items_of(setting))) refuse_tool(MPI_T_ERR_INVALID);
  return std::string(items_of(setting)[item]);
}

void write_cvar(const Setting& setting, const void* buffer) {
  if (process.runtime != nullptr || belongs_to_launcher(setting)) {
    refuse_tool(MPI_T_ERR_CVAR_SET_NEVER);
  }
  writable_cvars().set(setting.key, written_value(setting, buffer), "MPI_T_cvar_write");
}

}  // namespace

const Settings& written_cvars() { return writable_cvars(); }

void apply_written_cvars(Settings& settings) {
  for (const auto& [key, given] : written_cvars().given()) {
    settings.set(key, given.value, given.origin);
  }
}

MINIMPI_TOOL_ENTRY(MPI_T_cvar_get_num, (int* num_cvar),
                   out(num_cvar) = static_cast<int>(settings_table().size()))
MINIMPI_TOOL_ENTRY(MPI_T_cvar_get_index, (const char* name, int* cvar_index),
                   out(cvar_index) = index_where(settings_table(), [&](const Setting& setting) {
                     return setting.key == to_text(name, "the name");
                   }))
MINIMPI_TOOL_ENTRY(MPI_T_cvar_get_info,
                   (int cvar_index, char* name, int* name_len, int* verbosity, MPI_Datatype* type,
                    MPI_T_enum* enumtype, char* desc, int* desc_len, int* bind, int* scope),
                   const Setting& setting = to_row(settings_table(), cvar_index);
                   give_text(setting.key, name, name_len);
                   give(verbosity, setting.key.starts_with("test.") ? MPI_T_VERBOSITY_MPIDEV_BASIC
                                                                    : MPI_T_VERBOSITY_USER_BASIC);
                   give(type, type_of(setting));
                   give(enumtype,
                        handle_from<MPI_T_enum>(items_of(setting).empty() ? 0 : cvar_index + 1));
                   give_text(setting.meaning, desc, desc_len); give(bind, MPI_T_BIND_NO_OBJECT);
                   give(scope, scope_of(setting)))
MINIMPI_TOOL_ENTRY(MPI_T_cvar_handle_alloc,
                   (int cvar_index, void*, MPI_T_cvar_handle* handle, int* count),
                   allocate_cvar(cvar_index, out(handle), out(count)))
MINIMPI_TOOL_ENTRY(MPI_T_cvar_handle_free, (MPI_T_cvar_handle * handle), free_cvar(out(handle)))
MINIMPI_TOOL_ENTRY(MPI_T_cvar_read, (MPI_T_cvar_handle handle, void* buf),
                   read_cvar(to_cvar(handle), buf))
MINIMPI_TOOL_ENTRY(MPI_T_cvar_write, (MPI_T_cvar_handle handle, const void* buf),
                   write_cvar(to_cvar(handle), buf))

MINIMPI_TOOL_ENTRY(MPI_T_enum_get_info, (MPI_T_enum enumtype, int* num, char* name, int* name_len),
                   const Setting& setting = to_enumeration(enumtype);
                   give(num, static_cast<int>(items_of(setting).size()));
                   give_text(setting.key, name, name_len))
MINIMPI_TOOL_ENTRY(MPI_T_enum_get_item,
                   (MPI_T_enum enumtype, int indx, int* value, char* name, int* name_len),
                   give_text(to_row(items_of(to_enumeration(enumtype)), indx), name, name_len);
                   give(value, indx))

}  // namespace minimpi::c
