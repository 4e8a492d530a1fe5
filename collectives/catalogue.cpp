#include "collectives/catalogue.hpp"

#include <array>
#include <string>
#include <vector>

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/shared/entries.hpp"
#include "runtime/error.hpp"
#include "runtime/settings/settings.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi {

std::span<const Algorithm> algorithms_of(Collective collective) {
  const auto& catalogue = lasting([] {
    std::array<std::vector<Algorithm>, kCollectiveCount> lists;
    for (const auto table : {allgather_algorithms(), allreduce_algorithms(), alltoall_algorithms(),
                             barrier_algorithms(), bcast_algorithms(), gather_algorithms(),
                             reduce_algorithms(), reduce_scatter_algorithms(), scan_algorithms(),
                             scatter_algorithms(), shared_algorithms()}) {
      for (const Algorithm& entry : table) {
        lists.at(static_cast<std::size_t>(entry.collective)).push_back(entry);
      }
    }
    return lists;
  });
  return catalogue.at(static_cast<std::size_t>(collective));
}

const Algorithm& find_algorithm(Collective collective, std::string_view name) {
  // Its name until Open MPI 5.0.
  if (collective == Collective::allgather && name == "bruck") name = "bruck-k-fanout";
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    if (algorithm.name == name || std::to_string(algorithm.id) == name) return algorithm;
  }
  std::vector<std::string_view> names;
  std::string choices;
  for (const Algorithm& algorithm : algorithms_of(collective)) {
    choices += fmt::format("{}{} ({})", names.empty() ? "" : ", ", algorithm.name, algorithm.id);
    names.push_back(algorithm.name);
  }
  const bool numeric = name.find_first_not_of("0123456789") == std::string_view::npos;
  fail(Fault::invalid_setting, "unknown {} algorithm '{}'{} The choices are {}",
       name_of(collective), name,
       numeric ? "." : fmt::format("; did you mean '{}'?", nearest(name, names)), choices);
}

const Algorithm* find_algorithm_or_auto(Collective collective, std::string_view name) {
  if (name == "auto" || name == "ignore" || name == "0") return nullptr;
  return &find_algorithm(collective, name);
}

Collective find_collective(std::string_view name) {
  for (std::size_t index = 0; index < kCollectiveCount; ++index) {
    if (kCollectiveNames.at(index) == name) return static_cast<Collective>(index);
  }
  fail(Fault::invalid_setting, "unknown collective '{}'; did you mean '{}'?", name,
       nearest(name, kCollectiveNames));
}

}  // namespace minimpi
