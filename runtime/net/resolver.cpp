#include "runtime/net/resolver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <future>
#include <thread>

#include "runtime/os/addresses.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi {
namespace {

// A thread that is left to finish by itself needs its code, whatever dlclose() is asked to do.
void keep_library_loaded() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&keep_library_loaded), &library);
  ::dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace

// getaddrinfo() can be neither interrupted nor given a deadline, so it gets a thread of its own.
std::vector<std::string> resolve(const std::string& host, const TimeLimit& limit) {
  if (std::vector<std::string> numeric = os::parse_numeric(host); !numeric.empty()) return numeric;
  std::packaged_task<std::vector<std::string>()> query([host] { return os::resolve(host); });
  std::future<std::vector<std::string>> answer = query.get_future();
  std::thread thread;
  {
    const os::SignalsBlocked inherited;
    thread = std::thread(std::move(query));
  }
  const auto overdue = [&] {
    return Error(Fault::deadline, fmt::format("the name '{}' was not resolved in time", host));
  };
  try {
    while (answer.wait_for(limit.next_wait(overdue)) == std::future_status::timeout) {
    }
  } catch (...) {
    keep_library_loaded();
    thread.detach();
    throw;
  }
  thread.join();
  return answer.get();
}

}  // namespace minimpi
