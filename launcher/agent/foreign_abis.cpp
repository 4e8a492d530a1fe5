#include "launcher/agent/foreign_abis.hpp"

#include <fmt/core.h>
#include <gnu/libc-version.h>

#include <cstring>
#include <filesystem>

#include "runtime/settings/settings.hpp"

namespace minimpi::launcher {
namespace {

// Before this version, any auditor slows every call from one shared library into another.
bool is_auditing_free() { return ::strverscmp(::gnu_get_libc_version(), "2.35") >= 0; }

void put_first(os::Environment& environment, const char* variable, const std::string& path) {
  const std::string list(environment.get(variable));
  if (list == path || list.starts_with(path + ':')) return;  // one minirun has started another
  environment.set(variable, fmt::format("{}{}{}", path, list.empty() ? "" : ":", list));
}

}  // namespace

void redirect_foreign_libraries(os::Environment& environment) {
  const std::filesystem::path folder =
      std::filesystem::path(os::executable_path()).parent_path().parent_path() /
      "lib/minirun/foreign";
  const std::filesystem::path auditor = folder / "minimpi-auditor.so";
  const std::string way(environment.get(variable_name("abi.redirect")));
  std::error_code unreadable;
  // A build may be without these libraries.
  if (way == "off" || !std::filesystem::exists(auditor, unreadable)) return;
  if (way == "audit" || (way != "path" && is_auditing_free())) {
    put_first(environment, "LD_AUDIT", auditor);
  } else {
    put_first(environment, "LD_LIBRARY_PATH", folder);
  }
}

// It ends with an error that quotes the name of the component that it cannot find. Scripts leave
// the hooks alone, unlike the pml. They are also opened before the daemon that may lose the error.
void forbid_open_mpi(os::Environment& environment) {
  environment.set("OMPI_MCA_hook", "this_rank_of_minirun_has_loaded_Open_MPI_and_not_minimpi");
}

}  // namespace minimpi::launcher
