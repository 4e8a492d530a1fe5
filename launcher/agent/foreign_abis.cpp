#include "launcher/agent/foreign_abis.hpp"

#include <fmt/core.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "runtime/settings/settings.hpp"

namespace minimpi::launcher {
namespace {

constexpr std::string_view kForeignFolder = "lib/minirun/foreign";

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
      std::filesystem::path(os::executable_path()).parent_path().parent_path() / kForeignFolder;
  const std::filesystem::path auditor = folder / "minimpi-auditor.so";
  const std::string way(environment.get(variable_name("abi.redirect")));
  std::error_code unreadable;
  // A build may be without these libraries.
  if (is_redirection_off(environment) || !std::filesystem::exists(auditor, unreadable)) return;
  if (way == "audit" || (way != "path" && is_auditing_free())) {
    put_first(environment, "LD_AUDIT", auditor);
  } else {
    put_first(environment, "LD_LIBRARY_PATH", folder);
  }
}

bool is_redirection_off(const os::Environment& environment) {
  return environment.get(variable_name("abi.redirect")) == "off";
}

std::string advice_on_redirecting() {
  os::Environment added;
  redirect_foreign_libraries(added);
  if (added.assignments().empty()) return "build it with minicc";
  return fmt::format("set {} for it to join the job", added.assignments().front());
}

std::optional<std::string> foreign_library_of(pid_t pid) {
  // Unlike the others', minimpi's file of the standard ABI has a version of one number.
  constexpr std::array kNames = {"/libmpi.so", "/libmpich.so", "/libmpi_abi.so.0",
                                 "/libmpi_abi.so.1."};
  std::ifstream mappings(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(mappings, line);) {
    const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
    // A linker maps the file too, but only to read it.
    if (has(" r-xp ") && std::ranges::any_of(kNames, has) && !has(kForeignFolder))
      return line.substr(line.find('/'));
  }
  return std::nullopt;
}

// It ends with an error that quotes the name of the component that it cannot find. Scripts leave
// the hooks alone, unlike the pml. They are also opened before the daemon that may lose the error.
void forbid_open_mpi(os::Environment& environment) {
  environment.set("OMPI_MCA_hook", "this_rank_of_minirun_has_loaded_Open_MPI_and_not_minimpi");
}

}  // namespace minimpi::launcher
