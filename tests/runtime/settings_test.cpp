#include "runtime/settings/settings.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "runtime/error.hpp"
#include "runtime/settings/service_links.hpp"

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

Settings environment_settings() {
  Settings settings;
  settings.read_environment();
  return settings;
}

TEST(Settings, EveryDefaultIsAValidValue) {
  for (const Setting& row : runtime_settings_table()) {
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
  EXPECT_EQ(complaint_about("tcp.encrypt", "on"),
            "bad value 'on' for tcp.encrypt (from --set); the choices are auto, always, off");
  for (const char* bad : {"", "-1", "1.5", "4KB", "4x", "99999999999999999999", "99999999999G"}) {
    EXPECT_TRUE(complaint_about("unexpected_limit", bad).starts_with("bad value")) << bad;
  }
}

TEST(Settings, ComeFromTheEnvironment) {
  ::setenv("MINIMPI_TCP_EAGER_LIMIT", "2K", 1);
  EXPECT_EQ(environment_settings().integer("tcp.eager_limit"), 2048U);
  ::unsetenv("MINIMPI_TCP_EAGER_LIMIT");
  ::setenv("MINIMPI_TCP_EAGER", "2K", 1);
  EXPECT_THROW(environment_settings(), Error);
  ::unsetenv("MINIMPI_TCP_EAGER");
}

TEST(Settings, TheVariablesOfAServiceCalledMinimpiAreNoMistakes) {
  for (const std::string service : {"MINIMPI", "MINIMPI_TCP", "MINIMPI_MY_PORT_WORKERS"}) {
    for (const auto& [suffix, value] : {std::pair("_SERVICE_HOST", "10.0.0.11"),
                                        {"_SERVICE_PORT", "7000"},
                                        {"_SERVICE_PORT_HTTP", "80"},
                                        {"_PORT", "tcp://10.0.0.11:7000"},
                                        {"_PORT_7000_TCP", "tcp://10.0.0.11:7000"},
                                        {"_PORT_53_UDP_ADDR", "10.0.0.11"},
                                        {"_NAME", "/web/minimpi"},
                                        {"_ENV_LANG", "C"}}) {
      const std::string name = service + suffix;
      ::setenv(name.c_str(), value, 1);
      EXPECT_NO_THROW(environment_settings()) << name;
      ::unsetenv(name.c_str());
    }
  }
  for (const Setting& row : runtime_settings_table()) {
    EXPECT_FALSE(is_service_link_variable(variable_name(row.key), "/a://b")) << row.key;
  }
  EXPECT_FALSE(is_service_link_variable("MINIMPI_TCP_PORT", "7000"));
}

}  // namespace
}  // namespace minimpi
