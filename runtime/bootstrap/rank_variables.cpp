#include "runtime/bootstrap/rank_variables.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/bootstrap/control.hpp"
#include "runtime/error.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/text.hpp"

namespace minimpi {
namespace {

constexpr const char* kVariablesFile = "minirun-variables";

// Empty if this process may not read them.
std::string variables_kept_by(pid_t agent) {
  std::error_code unreadable;
  for (const auto& entry :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", agent), unreadable)) {
    const std::string target = std::filesystem::read_symlink(entry, unreadable);
    if (!target.starts_with(fmt::format("/memfd:{}", kVariablesFile))) continue;
    const os::Descriptor file(::open(entry.path().c_str(), O_RDONLY | O_CLOEXEC));
    // The agent may not have written this rank's yet.
    ::flock(file.get(), LOCK_SH);
    ::flock(file.get(), LOCK_UN);
    return os::read_to_end(file.get());
  }
  return {};
}

void recover_from(pid_t agent, pid_t rank) {
  const std::string entries = variables_kept_by(agent);
  for (const std::string_view entry : split(entries, {"\0", 1})) {
    const auto [owner, assignment] = cut(entry, ' ');
    if (parse_integer(owner) != rank) continue;
    const auto [name, value] = cut(assignment, '=');
    ::setenv(std::string(name).c_str(), std::string(value).c_str(), 0);
  }
  if (!variable(control::kSocketVariable).empty()) return;
  fail(Fault::invalid_setting,
       "minirun has started this process, but a wrapper has removed its variables, and has also "
       "changed its user or left it without a parent; pass on the MINIRUN_ and MINIMPI_ variables, "
       "or set {}=1 to run it alone",
       control::kSizeVariable);
}

}  // namespace

os::Spawned RankVariables::spawn(const os::Command& command) {
  if (!file_) file_.reset(os::checked(::memfd_create(kVariablesFile, MFD_CLOEXEC), "make a file"));
  ::flock(file_.get(), LOCK_EX);
  os::Spawned spawned = os::spawn(command);
  std::string entries;
  for (const std::string& assignment : command.environment.assignments()) {
    if (assignment.starts_with("MINIRUN_") || assignment.starts_with("MINIMPI_")) {
      entries += fmt::format("{} {}{}", spawned.pid, assignment, '\0');
    }
  }
  os::write_all(file_.get(), entries);  // if this fails, a rank that needs them says so
  ::flock(file_.get(), LOCK_UN);
  return spawned;
}

void recover_rank_variables() {
  for (pid_t child = ::getpid(), parent = ::getppid(); parent > 0;
       child = std::exchange(parent, os::parent_of(parent))) {
    if (os::process_name(parent) == kAgentProcessName) return recover_from(parent, child);
  }
}

}  // namespace minimpi
