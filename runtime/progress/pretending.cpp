// How the engine runs on a pretend network, in place of the real transports.
#include "runtime/pretend/transport.hpp"
#include "runtime/progress/progress_engine.hpp"

namespace minimpi {

void ProgressEngine::pretend_if_asked(const Settings& settings, Rank size, const Log& log) {
  std::optional<pretend::Setup> setup = pretend::Setup::from(settings, size);
  if (!setup) return;
  if (peers_.host_count > 1) {
    fail(Fault::invalid_setting,
         "--network and --shuffle need all ranks to share memory, but they are on {} hosts",
         peers_.host_count);
  }
  // The algorithms are chosen for the pretended hosts, where each rank has a CPU.
  std::vector<int> hosts(size);
  for (Rank rank = 0; rank < size; ++rank) hosts[rank] = setup->model.host_of(rank);
  peers_.host_of = CompressedSequence(hosts);
  job_.crowded = false;
  job_.cpus = INT_MAX;
  // Ranks take turns, so one that waits sleeps at once.
  spins_before_yielding_ = 0;
  polling_budget_ = PollingBudget({}, /*adaptive=*/false);

  auto transport = std::make_unique<pretend::Transport>(std::move(*setup), *this, rank_, size, log);
  job_.pretend = transport.get();
  transports_ = {transport.get()};
  pretend_ = std::move(transport);
  if (recorder_ && job_.pretend->setup().shows_time) {
    recorder_->now = [own = job_.pretend] { return own->nanoseconds_at(own->clock().time()); };
  }
}

void ProgressEngine::pass_turn() { job_.pretend->pass_turn(); }

bool ProgressEngine::end_pretended_poll() {
  wait_reporter_.answer(wait_reporter_.question(), /*polling=*/true);
  return job_.pretend->polled_in_vain() || look_for_gone_peers();
}

}  // namespace minimpi
