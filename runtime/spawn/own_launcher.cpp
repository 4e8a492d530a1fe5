#include "runtime/spawn/own_launcher.hpp"

#include <dlfcn.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <filesystem>

namespace minimpi::spawn {
namespace {

// The one that was installed with this library, and so speaks its protocol.
std::string path_of_minirun() {
  Dl_info library{};
  void* handle = nullptr;
  ::dladdr1(reinterpret_cast<void*>(&path_of_minirun), &library, &handle, RTLD_DL_LINKMAP);
  // The library's own path may be relative to a folder that the program has left. Its origin is
  // not.
  std::array<char, PATH_MAX> origin{};
  ::dlinfo(handle, RTLD_DI_ORIGIN, origin.data());
  const auto file = origin.data() / std::filesystem::path(library.dli_fname).filename();
  return std::filesystem::canonical(file).parent_path().parent_path() / "bin/minirun";
}

}  // namespace

OwnLauncher::OwnLauncher(std::string family, int taken_slots, OnFailure on_failure)
    : on_failure_(std::move(on_failure)),
      server_(loop_, path_of_minirun(), {{}, std::move(family)}, taken_slots,
              {.start =
                   [this](int, os::Command& command) {
                     has_running_jobs_ = true;
                     return os::spawn(command);
                   },
               .failing = [this](int) { job_is_failing_ = true; },
               .ended = [](int, pid_t minirun) { ::waitpid(minirun, nullptr, 0); },
               .failed =
                   [this](int, const SpawnServer::Failure& failure) {
                     job_is_failing_ = !failure.is_late;
                     if (!failure.is_late) on_failure_(failure);
                     if (!late_failure_) late_failure_ = failure;
                   },
               .changed = [this] { stop_if_done(); }}),
      thread_("minimpi-spawn", [this] {
        try {
          loop_.run();
        } catch (const std::exception& error) {
          on_failure_({1, error.what()});
        }
      }) {}

OwnLauncher::~OwnLauncher() {
  loop_.post([this] {
    closing_ = true;
    stop_if_done();
  });
}

void OwnLauncher::stop_if_done() {
  has_running_jobs_ = server_.has_running_jobs();
  if (!closing_ || has_running_jobs_) return;
  if (late_failure_) on_failure_(*late_failure_);
  loop_.stop();
}

void OwnLauncher::serve(const Request& request, const OnAnswer& answer) {
  loop_.post([this, request, answer] { server_.serve(request, answer); });
}

void OwnLauncher::wait_if_a_job_is_failing(bool has_lost_a_peer) const {
  if (job_is_failing_ || (has_lost_a_peer && has_running_jobs_)) {
    std::this_thread::sleep_for(kWaitForFailingJob);
  }
}

}  // namespace minimpi::spawn
