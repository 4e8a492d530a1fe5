#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/settings/settings.hpp"

// The `coll.*` settings, and the names that Open MPI has for them.
namespace minimpi {

// Every setting: the runtime's rows, then the collectives'.
const SettingsTable& settings_table();
inline Settings default_settings() { return Settings(settings_table()); }

// Reads the variables OMPI_MCA_coll_tuned_*, and then MINIMPI_*, which override them. `warnings`
// gets a line for each of the former that has no effect.
Settings settings_from_environment(std::vector<std::string>* warnings = nullptr);

// Whether the name is one for Open MPI's `tuned` collectives.
inline bool is_tuned_parameter(std::string_view name) { return name.starts_with("coll_tuned_"); }

// Applies one of those, as in `--mca coll_tuned_reduce_algorithm 3`, or returns a warning that it
// has no effect here. Throws if Open MPI has no such name, or the value is bad.
std::optional<std::string> set_tuned_parameter(Settings& settings, std::string_view name,
                                               std::string_view value, std::string_view origin);

}  // namespace minimpi
