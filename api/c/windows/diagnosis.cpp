#include "api/c/windows/diagnosis.hpp"

#include "api/c/diagnosis/message_check.hpp"
#include "api/c/windows/win.hpp"
#include "collectives/execution.hpp"
#include "runtime/observe/recorder.hpp"

namespace minimpi::c {
namespace {

constexpr std::size_t kMostWindowLines = 6;

std::string display_name(const Win& win) {
  if (!win.name.empty()) return "window " + win.name;
  return fmt::format("unnamed window {} of {} bytes", handle_to_int(win.handle) - kFirstUserHandle,
                     win.size);
}

}  // namespace

std::vector<std::string> describe_open_epochs() {
  std::vector<std::string> lines;
  wins.for_each([&](const Ref<Win>& win) {
    for (const std::string& phrase : win->window.describe_epochs()) {
      if (lines.size() < kMostWindowLines) lines.push_back(phrase + ", on " + display_name(*win));
    }
  });
  return lines;
}

std::vector<std::string> describe_unfreed_windows() {
  std::vector<std::string> lines = describe_open_epochs();
  for (std::string& line : lines) line = "still " + line;
  wins.for_each([&](const Ref<Win>& win) {
    if (lines.size() < kMostWindowLines) {
      lines.push_back("never freed " + display_name(*win) + describe_origin_of(win->handle));
    }
  });
  return lines;
}

void check_signatures(const Datatype& origin, std::size_t origin_bytes, const Datatype& target,
                      std::size_t target_bytes) {
  const std::size_t bytes = std::min(origin_bytes, target_bytes);
  const std::uint64_t ours = signature_of(origin, bytes);
  const std::uint64_t theirs = signature_of(target, bytes);
  if (signatures_agree(ours, theirs)) return;
  reject(MPI_ERR_TYPE, "the origin's buffer is {}, and the target's {}", describe_data(ours, bytes),
         describe_data(theirs, bytes));
}

void check_fence(rma::Window& window, int assertions) {
  std::vector<int> all(window.comm().size());
  run(window.team(), {.kind = Collective::allgather,
                      .send = {&assertions, sizeof assertions},
                      .recv = {all.data(), all.size() * sizeof assertions}});
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    const int differing = (all[rank] ^ all[0]) & (MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
    if (differing == 0) continue;
    reject(MPI_ERR_ASSERT, "only one of ranks 0 and {} asserts {}, which all or none must", rank,
           (differing & MPI_MODE_NOPRECEDE) != 0 ? "MPI_MODE_NOPRECEDE" : "MPI_MODE_NOSUCCEED");
  }
}

void trace_call(const Win& win, int target, const char* lock) {
  if (process.engine->job().recorder == nullptr) return;
  const Communicator& comm = win.window.comm();
  const Rank peer = target >= 0 && target < comm.size() ? comm.job_rank(target) : kAnySource;
  process.engine->job().recorder->window(lock + display_name(win),
                                         peer < process.engine->job().size ? peer : kAnySource);
}

void note_end_of(const Win& win) {
  if (trace::Recorder* recorder = process.engine->job().recorder) {
    recorder->name_communicator(win.window.comm().context(), display_name(win));
  }
}

}  // namespace minimpi::c
