#include "collectives/settings.hpp"

#include <map>

#include "collectives/collective.hpp"
#include "runtime/error.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi {
namespace {

struct CollectiveParameter {
  std::string_view name;
  std::string_view mca_suffix;
  std::string_view fallback;
  std::string_view meaning;
};

constexpr std::array<CollectiveParameter, 4> kCollectiveParameters = {{
    {"segment_size", "segmentsize", "0", "Bytes in a segment; 0 means one segment"},
    {"tree_fanout", "tree_fanout", "4", "The radix of k-nomial trees and of Bruck's allgather"},
    {"chain_fanout", "chain_fanout", "4", "The number of chains"},
    {"max_requests", "max_requests", "0", "The most sends in flight; 0 means no limit"},
}};

SettingsTable collective_rows() {
  SettingsTable rows;
  rows.push_back({"coll.reproducible", Setting::Type::flag, "false",
                  "Makes floating-point reductions independent of how ranks are placed on hosts"});
  rows.push_back({"coll.backend",
                  Setting::Type::choice,
                  "own",
                  "`ucc` sends the collectives that the UCC library has through it",
                  {"own", "ucc"}});
  rows.push_back({"coll.rules_file", Setting::Type::text, "",
                  "A file that chooses algorithms by rank count and message size: the output of "
                  "`minimpi tune`, or one of Open MPI's"});
  rows.push_back({"coll.few_cpu_rules", Setting::Type::flag, "true",
                  "Lets a job with far fewer CPUs than ranks take the algorithms with the fewest "
                  "messages"});
  rows.push_back({"coll.shared.cell_copies", Setting::Type::flag, "true",
                  "Has a short shared-memory collective post its flag twice, so that a peer that "
                  "looks too early does not delay it"});
  rows.push_back({"coll.shared.page_skip", Setting::Type::flag, "true",
                  "Has successive short shared-memory collectives write to different pages"});
  rows.push_back({"coll.shared.prefetch", Setting::Type::flag, "true",
                  "Has a short shared-memory collective prefetch the lines of the next ones"});
  for (const std::string_view name : kCollectiveNames) {
    rows.push_back({fmt::format("coll.{}.algorithm", name), Setting::Type::text, "auto",
                    "Forces an algorithm, by its name or id in `minimpi algorithms`"});
    if (name == name_of(Collective::barrier)) continue;
    for (const CollectiveParameter& parameter : kCollectiveParameters) {
      rows.push_back({fmt::format("coll.{}.{}", name, parameter.name), Setting::Type::integer,
                      std::string(parameter.fallback), std::string(parameter.meaning)});
    }
  }
  for (Setting& row : rows) row.shared = true;
  return rows;
}

// What one of Open MPI's parameters does here: it sets some keys, or earns a warning with this
// advice. One with neither asks for what we do anyway.
struct Translation {
  std::vector<std::string> keys = {};
  std::string_view advice = {};
};

std::map<std::string, Translation, std::less<>> tuned_parameters() {
  std::map<std::string, Translation, std::less<>> known = {
      {"coll_tuned_dynamic_rules_filename", {{"coll.rules_file"}}},
      {"coll_tuned_bcast_algorithm_knomial_radix", {{"coll.bcast.tree_fanout"}}},
      {"coll_tuned_use_dynamic_rules", {}},
      {"coll_tuned_priority", {}},
      {"coll_tuned_verbose", {.advice = "log.level=info shows which algorithms run"}},
      {"coll_tuned_init_tree_fanout", {.advice = "set coll.<collective>.tree_fanout"}},
      {"coll_tuned_init_chain_fanout", {.advice = "set coll.<collective>.chain_fanout"}},
  };
  for (const char* threshold :
       {"alltoall_small_msg", "alltoall_intermediate_msg", "alltoall_large_msg",
        "alltoall_min_procs", "scatter_intermediate_msg", "scatter_large_msg",
        "scatter_min_procs"}) {
    known[fmt::format("coll_tuned_{}", threshold)].advice =
        "coll.rules_file chooses algorithms by size";
  }
  for (const std::string_view name : kCollectiveNames) {
    const std::string stem = fmt::format("coll_tuned_{}_algorithm", name);
    known[stem].keys = {fmt::format("coll.{}.algorithm", name)};
    known[stem + "_count"].advice = "`minimpi algorithms` lists the algorithms";
    if (name == name_of(Collective::barrier)) continue;
    for (const CollectiveParameter& parameter : kCollectiveParameters) {
      known[fmt::format("{}_{}", stem, parameter.mca_suffix)].keys = {
          fmt::format("coll.{}.{}", name, parameter.name)};
    }
  }
  // Open MPI's k-nomial reduce takes its radix from the chain fanout.
  known["coll_tuned_reduce_algorithm_chain_fanout"].keys.emplace_back("coll.reduce.tree_fanout");
  return known;
}

}  // namespace

const SettingsTable& settings_table() {
  return lasting([] {
    SettingsTable table = runtime_settings_table();
    for (Setting& row : collective_rows()) table.push_back(std::move(row));
    return table;
  });
}

Settings settings_from_environment(std::vector<std::string>* warnings) {
  constexpr std::string_view kMcaPrefix = "OMPI_MCA_";
  Settings settings = default_settings();
  for (const auto& [variable, value] : variables_starting_with(kMcaPrefix)) {
    const std::string_view name = variable.substr(kMcaPrefix.size());
    if (!is_tuned_parameter(name)) continue;
    const auto warning = set_tuned_parameter(settings, name, value, variable);
    if (warning && warnings != nullptr) warnings->push_back(*warning);
  }
  settings.read_environment();
  return settings;
}

std::optional<std::string> set_tuned_parameter(Settings& settings, std::string_view name,
                                               std::string_view value, std::string_view origin) {
  const auto known = tuned_parameters();
  const auto found = known.find(name);
  if (found == known.end()) {
    std::vector<std::string_view> names;
    for (const auto& each : known) names.emplace_back(each.first);
    fail(Fault::invalid_setting, "unknown parameter '{}' (from {}); did you mean '{}'?", name,
         origin, nearest(name, names));
  }
  const auto& [keys, advice] = found->second;
  for (const std::string& key : keys) settings.set(key, value, origin);
  if (advice.empty()) return std::nullopt;
  return fmt::format("{} has no effect here; {}", name, advice);
}

}  // namespace minimpi
