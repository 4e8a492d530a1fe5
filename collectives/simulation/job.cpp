#include "collectives/simulation/job.hpp"

#include "collectives/selection/policy.hpp"
#include "runtime/error.hpp"

namespace minimpi {

VirtualJob::VirtualJob(Rank size, VirtualNetwork::Options options, const Settings& settings,
                       const PlainLog& log)
    : network_(size, std::move(options)) {
  const auto policy = std::make_shared<const Policy>(settings);
  for (Rank rank = 0; rank < size; ++rank) {
    const Communicator world = network_.world(rank);
    teams_.emplace_back(workspaces_.emplace_back(world.engine(), policy, log, network_.meter(rank)),
                        world);
  }
}

void VirtualJob::run(const std::function<Call(Rank)>& call_of) {
  std::deque<Execution> executions;
  for (Rank rank = 0; rank < size(); ++rank) {
    Execution& execution = executions.emplace_back(team(rank), call_of(rank));
    execution.start();
    if (execution.done()) execution.check();
  }
  while (network_.step()) {
  }
  for (const Execution& execution : executions) execution.check();
  for (Rank rank = 0; rank < size(); ++rank) {
    if (executions[static_cast<std::size_t>(rank)].done()) continue;
    fail(Fault::deadline, "rank {} would wait for ever", rank);
  }
}

}  // namespace minimpi
