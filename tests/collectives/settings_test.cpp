#include "collectives/settings.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

TEST(CollectiveSettings, AreUnknownToTheRuntimeAndSharedByAllRanks) {
  EXPECT_THROW(Settings().set("coll.backend", "own"), Error);
  Settings settings = default_settings();
  for (const Setting& row : settings_table()) {
    settings.set(row.key, row.fallback);
    EXPECT_TRUE(row.shared || !row.key.starts_with("coll.")) << row.key;
  }
}

// One of each form that `ompi_info --param coll tuned --level 9` lists in Open MPI 5.0.
TEST(CollectiveSettings, OpenMpisParametersAreHonouredOrEarnAWarning) {
  for (const std::string name :
       {"dynamic_rules_filename", "scan_algorithm", "gather_algorithm_segmentsize",
        "bcast_algorithm_tree_fanout", "bcast_algorithm_chain_fanout",
        "bcast_algorithm_knomial_radix", "scatter_algorithm_max_requests"}) {
    Settings settings = default_settings();
    EXPECT_FALSE(set_tuned_parameter(settings, "coll_tuned_" + name, "2", "--mca")) << name;
    EXPECT_EQ(settings.given().size(), 1U) << name;
  }
  for (const std::string name :
       {"init_tree_fanout", "init_chain_fanout", "barrier_algorithm_count", "alltoall_small_msg",
        "alltoall_intermediate_msg", "alltoall_large_msg", "alltoall_min_procs",
        "scatter_intermediate_msg", "scatter_large_msg", "scatter_min_procs"}) {
    Settings settings = default_settings();
    const auto warning = set_tuned_parameter(settings, "coll_tuned_" + name, "2", "--mca");
    EXPECT_TRUE(warning.value_or("").starts_with("coll_tuned_" + name + " has no effect")) << name;
  }
}

TEST(CollectiveSettings, OurVariablesOverrideOpenMpis) {
  const std::pair<const char*, const char*> variables[] = {
      {"MINIMPI_COLL_BCAST_ALGORITHM", "2"},
      {"OMPI_MCA_coll_tuned_bcast_algorithm", "1"},
      {"OMPI_MCA_coll_tuned_alltoall_small_msg", "1"}};
  for (const auto& [name, value] : variables) ::setenv(name, value, 1);
  std::vector<std::string> warnings;
  EXPECT_EQ(settings_from_environment(&warnings).text("coll.bcast.algorithm"), "2");
  EXPECT_EQ(warnings.size(), 1U);
  for (const auto& [name, value] : variables) ::unsetenv(name);
}

}  // namespace
}  // namespace minimpi
