#include "runtime/bootstrap/rank_threads.hpp"

#include <mutex>
#include <optional>
#include <thread>

#include "runtime/bootstrap/threads.hpp"
#include "runtime/error.hpp"

namespace minimpi {

void run_on_threads(Rank size, const std::function<void(Rank)>& work,
                    const std::function<void(Rank)>& release) {
  std::mutex mutex;
  std::exception_ptr first;
  const auto note_failure = [&] {
    const std::lock_guard lock(mutex);
    if (!first) first = std::current_exception();
  };
  std::vector<std::jthread> threads;
  for (Rank rank = 0; rank < size; ++rank) {
    try {
      threads.emplace_back([&, rank] {
        try {
          work(rank);
        } catch (...) {
          note_failure();
        }
        release(rank);
      });
    } catch (const std::system_error& error) {
      const std::lock_guard lock(mutex);
      first = std::make_exception_ptr(
          Error(Fault::system, fmt::format("cannot start a thread: {}", error.what())));
      release(rank);
    }
  }
  threads.clear();
  if (first) std::rethrow_exception(first);
}

void run_thread_job(Rank size, const Settings& settings,
                    const std::function<void(Runtime&)>& body) {
  auto bootstraps = thread_bootstraps(size);
  // A runtime outlives its rank's exception, which is thus noted before peers see the rank die.
  std::vector<std::optional<Runtime>> runtimes(size);
  const auto work = [&](Rank rank) {
    Runtime& runtime = runtimes[rank].emplace(std::move(bootstraps[rank]), settings);
    body(runtime);
    runtime.shut_down();
  };
  run_on_threads(size, work, [&](Rank rank) {
    runtimes[rank].reset();
    bootstraps[rank].reset();
  });
}

}  // namespace minimpi
