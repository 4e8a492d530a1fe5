#include "collectives/simulation/simulate.hpp"

#include "collectives/selection/policy.hpp"
#include "collectives/selection/selector.hpp"
#include "collectives/simulation/job.hpp"
#include "collectives/simulation/workload.hpp"
#include "runtime/error.hpp"

namespace minimpi {

std::size_t Scenario::buffer_size() const { return Workload::buffer_size(kind, size, bytes); }

Situation Scenario::situation() const {
  const Payload buffer = payload_without_data(buffer_size());
  const Workload workload(kind, size, buffer, buffer);
  VirtualNetwork network(size, {});
  return {.size = size,
          .bytes = message_bytes(workload.call(), network.world(0)),
          .unit = is_reduction(kind) ? sizeof(double) : 1,
          .order_sensitive = is_reduction(kind)};
}

Prediction simulate(const Scenario& scenario, const Choice& choice,
                    std::function<void(const Delivery&)> on_delivery) {
  const Algorithm& algorithm = *choice.algorithm;
  if (algorithm.id >= kFirstSharedId) {
    fail(Fault::invalid_setting, "'{}' uses shared memory, which the virtual network does not have",
         algorithm.name);
  }
  if (!suits(algorithm, scenario.situation())) {
    fail(Fault::invalid_setting, "'{}' needs {}", algorithm.name, algorithm.needs.text);
  }
  const Payload buffer = payload_without_data(scenario.buffer_size());
  const Workload workload(scenario.kind, scenario.size, buffer, buffer);
  VirtualJob job(
      scenario.size,
      {.model = scenario.model, .carries_data = false, .on_delivery = std::move(on_delivery)},
      forcing(choice));
  job.run([&](Rank) { return workload.call(scenario.root); });
  return {job.network().time(), job.network().messages()};
}

}  // namespace minimpi
