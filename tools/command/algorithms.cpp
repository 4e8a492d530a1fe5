#include "tools/command/support.hpp"

namespace minimpi::command {
namespace {

void print_catalogue_json(const std::vector<Collective>& kinds) {
  const char* separator = "[";
  for (const Collective kind : kinds) {
    for (const Algorithm& each : algorithms_of(kind)) {
      fmt::print("{}\n  ", std::exchange(separator, ","));
      fmt::print(R"({{"collective": "{}", "id": {}, "name": "{}", "cost": "{}", "needs": "{}"}})",
                 name_of(kind), each.id, each.name, each.cost, each.needs.text);
    }
  }
  fmt::print("\n]\n");
}

}  // namespace

void list_algorithms(const AlgorithmsOptions& options) {
  std::vector<std::string> names;
  if (!options.collective.empty()) names.push_back(options.collective);
  const std::vector<Collective> kinds = collectives_named(names);
  if (options.json) return print_catalogue_json(kinds);

  for (const Collective kind : kinds) {
    std::vector<std::vector<std::string>> rows = {{"id", "algorithm", "cost"}};
    for (const Algorithm& each : algorithms_of(kind)) {
      rows.push_back({std::to_string(each.id), std::string(each.name), std::string(each.cost)});
      if (each.needs.holds == nullptr) continue;
      rows.push_back({"", "", fmt::format("needs {}", each.needs.text)});
    }
    if (kind == Collective::reduce) {
      rows.push_back({"", "classic", "one of 1 to 6, and a segment size, by Open MPI's old model"});
    }
    fmt::print("{}\n", name_of(kind));
    print_table(rows);
    fmt::print("\n");
  }
  fmt::print(
      "Costs are for m bytes on P ranks, where P is a power of two, with one segment. In a round,\n"
      "a rank sends one message and receives one. To force an algorithm:\n"
      "  minirun --set coll.<collective>.algorithm=<name or id> ...\n");
}

}  // namespace minimpi::command
