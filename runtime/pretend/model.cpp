#include "runtime/pretend/model.hpp"

#include <charconv>

#include "runtime/error.hpp"
#include "runtime/os/text.hpp"
#include "runtime/protocol/frame.hpp"

namespace minimpi {
namespace {

// Round figures for a class of machine.
NetworkModel network_preset(std::string_view name) {
  const auto with = [](const LinkModel& remote) {
    return NetworkModel{.remote = remote,
                        .local = {.latency = 100, .overhead = 50, .per_byte = 0.05},
                        .eager_below = (64 << 10) + 1,
                        .copy_per_byte = 0.05,
                        .combine_per_byte = 0.07};
  };
  if (name == "gigabit") return with({40000, 4000, 700, 8.5});
  if (name == "ethernet") return with({10000, 3000, 500, 0.85});
  if (name == "infiniband") return with({1000, 200, 10, 0.085});
  fail(Fault::invalid_setting,
       "unknown network '{}'; the presets are gigabit, ethernet and infiniband", name);
}

void change_network(NetworkModel& model, std::string_view key, std::string_view value) {
  const auto nanoseconds = [&] { return 1000 * parse_number(value, key, 0, 1e7); };
  if (key == "latency") {
    model.remote.latency = nanoseconds();
  } else if (key == "overhead") {
    model.remote.overhead = nanoseconds();
  } else if (key == "gap") {
    model.remote.gap = nanoseconds();
  } else if (key == "bandwidth") {
    model.remote.per_byte = 1 / parse_number(value, key, 1e-6, 1e6);
  } else if (key == "eager-limit") {
    model.eager_below = static_cast<std::size_t>(parse_number(value, key, 0, kMaxFrameBody)) + 1;
  } else {
    fail(Fault::invalid_setting,
         "a network has no '{}'; it has latency, overhead, gap, bandwidth and eager-limit", key);
  }
}

}  // namespace

NetworkModel parse_network(std::string_view text) {
  const auto [name, changes] = cut(text, ',');
  NetworkModel model = network_preset(name);
  for (const std::string_view change : split(changes, ",")) {
    const auto [key, value] = cut(change, '=');
    change_network(model, key, value);
  }
  return model;
}

double parse_number(std::string_view text, std::string_view what, double least, double most) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc() && stop == end && number >= least && number <= most) return number;
  fail(Fault::invalid_setting, "{} must be a number from {} to {}, not '{}'", what, least, most,
       text);
}

}  // namespace minimpi
