#include "runtime/settings/settings.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

std::string complaint_about(std::string_view key, std::string_view value) {
  try {
    Settings().set(key, value, "--set");
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Settings, EveryDefaultIsAValidValue) {
  for (const Setting& row : settings_table()) {
    EXPECT_EQ(complaint_about(row.key, row.fallback), "accepted");
  }
}

TEST(Settings, ReadsSuffixesAndFlags) {
  Settings settings;
  EXPECT_EQ(settings.integer("unexpected_limit"), 48U << 20);
  settings.set("unexpected_limit", "3k");
  settings.set("shm.cross_copy", "off");
  EXPECT_EQ(settings.integer("unexpected_limit"), 3072U);
  EXPECT_FALSE(settings.flag("shm.cross_copy"));
}

TEST(Settings, MistakesGetASuggestion) {
  EXPECT_EQ(complaint_about("trasnport", "tcp"),
            "unknown setting 'trasnport'; did you mean 'transport'?");
  EXPECT_EQ(complaint_about("transport", "tpc"),
            "bad value 'tpc' for transport (from --set); did you mean 'tcp'? The choices are auto, "
            "shm, tcp");
  for (const char* bad : {"", "-1", "1.5", "4KB", "4x", "99999999999999999999", "99999999999G"}) {
    EXPECT_TRUE(complaint_about("unexpected_limit", bad).starts_with("bad value")) << bad;
  }
}

TEST(Settings, ComeFromTheEnvironment) {
  ::setenv("MINIMPI_TCP_EAGER_LIMIT", "2K", 1);
  EXPECT_EQ(Settings::from_environment().integer("tcp.eager_limit"), 2048U);
  ::unsetenv("MINIMPI_TCP_EAGER_LIMIT");
  ::setenv("MINIMPI_TCP_EAGER", "2K", 1);
  EXPECT_THROW(Settings::from_environment(), Error);
  ::unsetenv("MINIMPI_TCP_EAGER");
}

}  // namespace
}  // namespace minimpi
