// `minimpi info`: this build, this machine and the settings in force.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <set>

#include "collectives/collective.hpp"
#include "collectives/settings.hpp"
#include "collectives/ucc/backend.hpp"
#include "datatype/instruction_set.hpp"
#include "runtime/error.hpp"
#include "runtime/os/addresses.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/os/memory.hpp"
#include "runtime/support/printable.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/support.hpp"

namespace minimpi::command {
namespace {

void print_fact(std::string_view name, std::string_view value) {
  fmt::print("  {:<20}{}\n", name, value);
}

std::string usable_cpus_text() {
  const std::size_t allowed = os::allowed_cpus().count();
  const auto quota = static_cast<std::size_t>(os::cpu_quota().cpus);
  if (quota == 0 || quota >= allowed) return std::to_string(allowed);
  return fmt::format("{}, by a control group's quota on {} CPUs", quota, allowed);
}

std::string_view vector_kernels_text() {
  constexpr std::array names = {"baseline", "AVX2", "AVX-512", "AVX-512 with VBMI"};
  return names.at(static_cast<std::size_t>(best_instruction_set()));
}

std::string shared_memory_text() {
  try {
    const os::Mapping trial(os::create_nameless_memory(1), 1);
    return "available";
  } catch (const Error& error) {
    return fmt::format("not available: {}", error.what());
  }
}

// A child reads its parent, because the kernel may let a process read only its descendants, which
// no rank is of another.
bool ranks_can_read_each_other() {
  const int parent = getpid();
  const int child = os::checked(fork(), "fork");
  if (child == 0) {
    std::array<std::byte, sizeof parent> copy{};
    _exit(os::read_process_memory(parent, reinterpret_cast<std::uintptr_t>(&parent), copy) ? 0 : 1);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

std::string tcp_text() {
  std::vector<std::string> addresses;
  for (const os::InterfaceAddress& own : os::interface_addresses()) {
    addresses.push_back(fmt::format("{} ({})", own.address, own.interface));
  }
  if (addresses.empty()) return "not available: no network interface is up";
  return fmt::format("{}", fmt::join(addresses, ", "));
}

void print_settings(const Settings& settings) {
  std::vector<std::vector<std::string>> rows = {{"setting", "value", "from"}};
  for (const Setting& setting : settings_table()) {
    const auto given = settings.given().find(setting.key);
    const bool is_default = given == settings.given().end();
    const std::string& value = is_default ? setting.fallback : given->second.value;
    rows.push_back({setting.key, value.empty() ? "\"\"" : printable(value),
                    is_default ? "default" : given->second.origin});
  }
  print_table(rows);
}

// "coll.bcast.algorithm" is "coll.<collective>.algorithm".
std::string family_of(const std::string& key) {
  for (const std::string_view name : kCollectiveNames) {
    const std::string stem = fmt::format("coll.{}.", name);
    if (key.starts_with(stem)) return "coll.<collective>." + key.substr(stem.size());
  }
  return key;
}

std::string values_text(const Setting& setting) {
  switch (setting.type) {
    case Setting::Type::flag:
      return "`true`, `false`";
    case Setting::Type::choice:
      return fmt::format("`{}`", fmt::join(setting.choices, "`, `"));
    case Setting::Type::integer:
      return "integer";
    case Setting::Type::text:
      break;
  }
  return "text";
}

void print_settings_reference() {
  fmt::print("| Key | Values | Default | Meaning |\n|---|---|---|---|\n");
  std::set<std::string> printed;
  for (const Setting& setting : settings_table()) {
    const std::string row = fmt::format(
        "| `{}` | {} | {} | {} |", family_of(setting.key), values_text(setting),
        setting.fallback.empty() ? "empty" : "`" + setting.fallback + "`", setting.meaning);
    if (printed.insert(row).second) fmt::print("{}\n", row);
  }
}

}  // namespace

void show_info(const InfoOptions& options) {
  if (options.reference) return print_settings_reference();
  const Settings settings = settings_from_environment();

  fmt::print("minimpi {}\n\nFeatures\n", MINIMPI_VERSION);
  print_fact("MPI", "5.0 standard ABI, for C and C++, up to MPI_THREAD_MULTIPLE");
  print_fact("collectives",
             fmt::format("{} kinds: see `minimpi algorithms`", kCollectiveNames.size()));
  print_fact("UCC", ucc::library_path() != nullptr ? ucc::library_path() : "not built in");
  print_fact("compiler", MINIMPI_COMPILER);

  fmt::print("\nThis machine\n");
  print_fact("usable CPUs", usable_cpus_text());
  print_fact("vector kernels", vector_kernels_text());
  print_fact("shared memory", shared_memory_text());
  print_fact("cross-process copy", ranks_can_read_each_other()
                                       ? "available"
                                       : "forbidden; large messages go through shared memory");
  print_fact("TCP", tcp_text());

  fmt::print("\n");
  print_settings(settings);
}

}  // namespace minimpi::command
