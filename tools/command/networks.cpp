#include "tools/command/networks.hpp"

#include <algorithm>

#include "collectives/ops/reducer.hpp"
#include "collectives/settings.hpp"
#include "runtime/error.hpp"
#include "tools/command/support.hpp"

namespace minimpi::command {
namespace {

constexpr std::size_t kCalibrationBytes = 512 << 10;

// The median of many runs, in nanoseconds.
double typical_time(const std::function<void()>& work, const std::function<void()>& between = {}) {
  std::vector<double> times(301);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    work();
    time = std::chrono::duration<double, std::nano>(Clock::now() - start).count();
    if (between) between();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// o is the time in a send, L the rest of a short message's journey, and G what each byte adds.
LinkModel measure_link(const Communicator& comm) {
  std::vector<std::byte> buffer(kCalibrationBytes);
  const auto transfer = [&](bool sending, std::size_t bytes) {
    Operation operation;
    const Payload data(buffer.data(), bytes);
    const Rank peer = 1 - comm.rank();
    sending ? comm.post_send(operation, data, peer, 0) : comm.post_recv(operation, data, peer, 0);
    comm.wait(operation);
    if (operation.fault != Fault::none) throw_failure(operation);
  };
  const auto there = [&](std::size_t bytes) { transfer(comm.rank() == 0, bytes); };
  const auto back = [&](std::size_t bytes) { transfer(comm.rank() != 0, bytes); };
  const double clock = typical_time([] {});
  const auto one_way = [&](std::size_t bytes) {
    return (typical_time([&] { there(bytes), back(bytes); }) - clock) / 2;
  };
  const double journey = one_way(8);
  const double sending = typical_time([&] { there(8); }, [&] { back(8); }) - clock;
  const double overhead = std::max(0.0, std::min(sending, journey / 2));
  return {.latency = std::max(0.0, journey - 2 * overhead),
          .overhead = overhead,
          .per_byte = std::max(1.0, one_way(kCalibrationBytes) - journey) / kCalibrationBytes};
}

LinkModel measure_transport(std::string_view transport) {
  Settings settings = default_settings();
  settings.set("transport", transport);
  LinkModel link;
  run_pinned_threads(2, settings, [&](Runtime& runtime) {
    const LinkModel measured = measure_link(runtime.world());
    if (runtime.world().rank() == 0) link = measured;
  });
  return link;
}

NetworkModel calibrate(std::string_view transport) {
  std::vector<double> values(2 * kCalibrationBytes / sizeof(double));
  const Payload left(values.data(), kCalibrationBytes);
  const Payload right(&values[values.size() / 2], kCalibrationBytes);
  const Reducer sum(Builtin::sum, predefined(Predefined::c_double));
  return {.remote = measure_transport(transport),
          .local = measure_transport("shm"),
          .eager_below = Settings().integer(fmt::format("{}.eager_limit", transport)) + 1,
          .copy_per_byte = typical_time([&] { copy(left, right); }) / kCalibrationBytes,
          .combine_per_byte =
              typical_time([&] { sum.combine(left, left, right); }) / kCalibrationBytes};
}

}  // namespace

NetworkModel network_named(std::string_view name) {
  return name == "tcp" || name == "shm" ? calibrate(name) : parse_network(name);
}

}  // namespace minimpi::command
