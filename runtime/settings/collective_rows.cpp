#include "runtime/settings/collective_rows.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "runtime/error.hpp"
#include "runtime/settings/settings.hpp"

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

constexpr std::string_view kTunedPrefix = "coll_tuned_";

// Our key for each of Open MPI's names. It is empty for those that have no effect here.
std::map<std::string, std::string, std::less<>> mca_spellings() {
  std::map<std::string, std::string, std::less<>> keys = {
      {"coll_tuned_dynamic_rules_filename", "coll.rules_file"},
      {"coll_tuned_bcast_algorithm_knomial_radix", "coll.bcast.tree_fanout"},
      {"coll_tuned_use_dynamic_rules", ""},
      {"coll_tuned_priority", ""},
      {"coll_tuned_verbose", ""},
      {"coll_tuned_init_tree_fanout", ""},
      {"coll_tuned_init_chain_fanout", ""},
  };
  for (const std::string_view name : kCollectiveNames) {
    const std::string stem = fmt::format("{}{}_algorithm", kTunedPrefix, name);
    keys[stem] = fmt::format("coll.{}.algorithm", name);
    if (name == name_of(Collective::barrier)) continue;
    for (const CollectiveParameter& parameter : kCollectiveParameters) {
      keys[fmt::format("{}_{}", stem, parameter.mca_suffix)] =
          fmt::format("coll.{}.{}", name, parameter.name);
    }
  }
  return keys;
}

}  // namespace

void add_collective_rows(std::vector<Setting>& rows) {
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
}

bool set_mca_parameter(Settings& settings, std::string_view name, std::string_view value,
                       std::string_view origin) {
  if (!name.starts_with(kTunedPrefix)) return false;
  const auto keys = mca_spellings();
  const auto known = keys.find(name);
  if (known == keys.end()) {
    std::vector<std::string_view> names;
    names.reserve(keys.size());
    for (const auto& spelling : keys) names.emplace_back(spelling.first);
    fail(Fault::invalid_setting, "unknown parameter '{}' (from {}); did you mean '{}'?", name,
         origin, nearest(name, names));
  }
  if (!known->second.empty()) settings.set(known->second, value, origin);
  // Open MPI's k-nomial reduce takes its radix from the chain fanout.
  if (name == "coll_tuned_reduce_algorithm_chain_fanout") {
    settings.set("coll.reduce.tree_fanout", value, origin);
  }
  return true;
}

}  // namespace minimpi
