#include "runtime/bootstrap/pmix_client.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstring>
#include <future>

#include "runtime/error.hpp"
#include "runtime/os/machine.hpp"
#include "runtime/os/text.hpp"

namespace minimpi {
namespace {

// The types and numbers of the PMIx standard's ABI. With them here, building needs no PMIx.
namespace pmix {

enum Type : std::uint16_t { kBool = 1, kInt = 6, kUint32 = 14, kBytes = 27 };
constexpr std::uint32_t kEveryRank = UINT32_MAX - 1;
constexpr std::uint8_t kGlobalScope = 3;
constexpr int kDoneAtOnce = -157;
constexpr int kEventHandled = -334;
constexpr int kLostConnection = -61;

struct Value {
  struct Bytes {
    char* data;
    std::size_t size;
  };

  Type type;
  union {
    bool flag;
    int integer;
    std::uint32_t uint32;
    Bytes bytes;
    char largest[24];
  };
};

struct Info {
  char key[512];
  std::uint32_t flags;
  Value value;
};

using EventDone = void (*)(int status, Info*, std::size_t, void*, void*, void* context);

}  // namespace pmix

// An event's handler takes no argument of ours.
std::atomic<void (*)()> server_lost_handler = nullptr;

void on_lost_connection(std::size_t, int, const PmixClient::Process*, pmix::Info*, std::size_t,
                        pmix::Info*, std::size_t, pmix::EventDone done, void* context) {
  if (void (*handler)() = server_lost_handler) handler();
  if (done != nullptr) done(pmix::kEventHandled, nullptr, 0, nullptr, nullptr, context);
}

// The library has taken it from malloc, and its bytes too.
struct FreeValue {
  void operator()(pmix::Value* value) const {
    if (value->type == pmix::kBytes) std::free(value->bytes.data);
    std::free(value);
  }
};
using OwnedValue = std::unique_ptr<pmix::Value, FreeValue>;

}  // namespace

template <class Result, class... Arguments>
Result PmixClient::call(const char* function, Arguments... arguments) const {
  void* const address = ::dlsym(library_, function);
  if (address == nullptr) fail(Fault::system, "{}", ::dlerror());
  return reinterpret_cast<Result (*)(Arguments...)>(address)(arguments...);
}

// Its plug-ins need its symbols to be global.
PmixClient::PmixClient(const std::string& library, void (*on_server_lost)())
    : library_(::dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL)) {
  if (library_ == nullptr) {
    fail(Fault::system,
         "PMIX_NAMESPACE={} shows a PMIx launcher, but its library cannot be loaded ({}); name it "
         "in MINIMPI_LAUNCH_PMIX_LIBRARY",
         variable("PMIX_NAMESPACE"), ::dlerror());
  }
  const os::SignalsBlocked for_its_thread;
  check(call("PMIx_Init", &self_, nullptr, std::size_t{0}), "reach the server");
  server_lost_handler = on_server_lost;
  static int event = pmix::kLostConnection;
  void (*const registered)(int, std::size_t, void*) = [](int, std::size_t, void*) {};
  call("PMIx_Register_event_handler", &event, std::size_t{1}, nullptr, std::size_t{0},
       &on_lost_connection, registered, nullptr);
}

// A library other than the server's own is the usual cause, so the message names it.
void PmixClient::check(int status, std::string_view what) const {
  if (status == 0) return;
  link_map* loaded = nullptr;
  ::dlinfo(library_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  fail(Fault::system,
       "cannot {} of the PMIx job PMIX_NAMESPACE={}: {}, says {}; MINIMPI_LAUNCH_PMIX_LIBRARY "
       "names another library",
       what, variable("PMIX_NAMESPACE"), call<const char*>("PMIx_Error_string", status),
       loaded->l_name);
}

std::optional<std::uint32_t> PmixClient::get_number(std::uint32_t owner, const char* key) const {
  Process process = self_;
  process.rank = owner;
  // The server has told all that it knows of the job, so nothing need be asked.
  const pmix::Info only_here{"pmix.optional", 0, {pmix::kBool, {.flag = true}}};
  pmix::Value* found = nullptr;
  const int status = call("PMIx_Get", &process, key, &only_here, std::size_t{1}, &found);
  const OwnedValue value(found);
  if (status != 0 || value->type != pmix::kUint32) return std::nullopt;
  return value->uint32;
}

Rank PmixClient::size() const {
  const std::uint32_t size = get_number(pmix::kEveryRank, "pmix.job.size").value_or(0);
  if (self_.rank >= size)
    fail(Fault::protocol, "the PMIx server names rank {} of {}", rank(), size);
  return static_cast<Rank>(size);
}

std::optional<std::uint32_t> PmixClient::program_number() const {
  return get_number(self_.rank, "pmix.appnum");
}

void PmixClient::put(const std::string& key, std::string_view value) {
  pmix::Value bytes{pmix::kBytes, {.bytes = {const_cast<char*>(value.data()), value.size()}}};
  check(call("PMIx_Put", pmix::kGlobalScope, key.c_str(), &bytes), "write to the store");
  check(call("PMIx_Commit"), "write to the store");
}

void PmixClient::fence(const TimeLimit& limit) {
  // On the heap, since the library may answer after the limit has been reached.
  struct Fence {
    pmix::Info collect;
    std::promise<int> status = {};
  };
  auto* const fence = new Fence{{"pmix.collect", 0, {pmix::kBool, {.flag = true}}}};
  std::future<int> done = fence->status.get_future();
  void (*const on_done)(int, void*) = [](int status, void* context) {
    std::unique_ptr<Fence>(static_cast<Fence*>(context))->status.set_value(status);
  };
  const int started = call("PMIx_Fence_nb", nullptr, std::size_t{0}, &fence->collect,
                           std::size_t{1}, on_done, static_cast<void*>(fence));
  if (started != 0) on_done(started == pmix::kDoneAtOnce ? 0 : started, fence);
  const auto overdue = [] {
    return Error(Fault::deadline, "the other ranks did not come in time");
  };
  constexpr TimeLimit::Clock::duration kLongest = std::chrono::hours(1);
  while (done.wait_for(std::min(limit.next_wait(overdue), kLongest)) != std::future_status::ready) {
  }
  check(done.get(), "wait for the other ranks");
}

std::string PmixClient::get(Rank owner, const std::string& key) const {
  Process process = self_;
  process.rank = owner;
  // Otherwise it waits for ever for a key that was never put.
  const pmix::Info seconds{"pmix.timeout", 0, {pmix::kInt, {.integer = 300}}};
  pmix::Value* found = nullptr;
  check(call("PMIx_Get", &process, key.c_str(), &seconds, std::size_t{1}, &found),
        "read the store");
  const OwnedValue value(found);
  if (value->type != pmix::kBytes) fail(Fault::protocol, "PMIx's {} has the wrong type", key);
  return {value->bytes.data, value->bytes.size};
}

void PmixClient::abort(int code, const std::string& reason) {
  call("PMIx_Abort", code, reason.c_str(), nullptr, std::size_t{0});
}

void PmixClient::finalize() {
  server_lost_handler = nullptr;
  call("PMIx_Finalize", nullptr, std::size_t{0});
}

}  // namespace minimpi
