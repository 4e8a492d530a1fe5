// What encryption, averaging and waiting cost. Run it on 2 ranks.
// Usage: minirun ... minimpi-costs encryption|reductions|waiting
//
// What is compared takes turns at short batches in one job, and each time is the median of them.

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <minimpi/minimpi.hpp>
#include <random>
#include <thread>

namespace {

using minimpi::Group;
using Clock = std::chrono::steady_clock;
using Step = std::function<void()>;
using Settings = std::vector<std::pair<std::string, std::string>>;

Group join_with(Group& world, Settings settings) {
  std::string secret;
  for (std::random_device random; secret.size() < 64;) secret += std::to_string(random());
  return minimpi::join({.allgather = [&](const std::string& own) { return world.allgather(own); },
                        .rank = world.rank(),
                        .size = world.size(),
                        .secret = world.broadcast_value(secret, 0),
                        .settings = std::move(settings)});
}

// The microseconds that each step takes.
std::vector<double> time_in_turns(const std::vector<Step>& steps, std::size_t bytes) {
  constexpr int kPasses = 31;
  const std::size_t repeats = std::clamp<std::size_t>((8 << 20) / bytes, 1, 200);
  std::vector<std::array<double, kPasses>> times(steps.size());
  for (int pass = 0; pass < kPasses; ++pass) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      steps[i]();
      const Clock::time_point start = Clock::now();
      for (std::size_t repeat = 0; repeat < repeats; ++repeat) steps[i]();
      times[i][pass] =
          std::chrono::duration<double, std::micro>(Clock::now() - start).count() / repeats;
    }
  }
  std::vector<double> medians;
  for (auto& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[kPasses / 2]);
  }
  return medians;
}

Step pingpong(Group& group, std::vector<char>& data) {
  return [&] {
    if (group.rank() == 0) group.send(data, 1);
    group.recv(data, 1 - group.rank());
    if (group.rank() == 1) group.send(data, 0);
  };
}

void time_encryption(Group& world) {
  Group plain =
      join_with(world, {{"transport", "tcp"}, {"tcp.encrypt", "off"}, {"wait.adaptive", "false"}});
  Group tls = join_with(
      world, {{"transport", "tcp"}, {"tcp.encrypt", "always"}, {"wait.adaptive", "false"}});
  for (const std::size_t bytes : {8, 256, 1 << 10, 4 << 10, 64 << 10, 1 << 20, 16 << 20}) {
    std::vector<char> data(bytes, 1);
    const auto times = time_in_turns({pingpong(plain, data), pingpong(tls, data)}, bytes);
    if (world.rank() != 0) continue;
    std::printf("%8zu B one way: plain %7.2f us, TLS %7.2f us, ratio %.2f\n", bytes, times[0] / 2,
                times[1] / 2, times[1] / times[0]);
  }
}

template <class T>
void time_reductions(Group& group, const char* name) {
  for (const std::size_t count : {1 << 10, 64 << 10, 4 << 20}) {
    const std::vector<T> in(count, 0.25F);
    std::vector<T> out(count);
    const auto times = time_in_turns({[&] { group.allreduce(in, out, minimpi::sum); },
                                      [&] { group.allreduce(in, out, minimpi::average); }},
                                     count * sizeof(float));
    if (group.rank() != 0) continue;
    std::printf("%8s x %7zu: sum %7.2f us, average %7.2f us\n", name, count, times[0], times[1]);
  }
}

// Rank 1 answers requests that come at this rate. Returns its share of a core, in percent.
double cpu_share(Group& group, int requests_a_second) {
  constexpr std::chrono::microseconds kSecond(1'000'000);
  std::vector<char> data(64);
  group.barrier();
  const std::clock_t cpu_at_start = std::clock();
  const Clock::time_point start = Clock::now();
  for (int request = 1; request <= requests_a_second; ++request) {
    if (group.rank() == 0)
      std::this_thread::sleep_until(start + kSecond * request / requests_a_second);
    pingpong(group, data)();
  }
  return 100.0 * static_cast<double>(std::clock() - cpu_at_start) / CLOCKS_PER_SEC;
}

void time_waiting(Group& world) {
  Group fixed = join_with(world, {{"wait.adaptive", "false"}});
  Group adaptive = join_with(world, {});
  for (const int rate : {1, 200, 2000}) {
    const double before = cpu_share(fixed, rate);
    const double after = cpu_share(adaptive, rate);
    if (world.rank() == 1)
      std::printf("%4d a second: fixed %.2f%%, adaptive %.2f%%\n", rate, before, after);
  }
  for (const std::size_t bytes : {8, 64 << 10, 1 << 20, 16 << 20}) {
    std::vector<char> data(bytes, 1);
    const auto times = time_in_turns({pingpong(fixed, data), pingpong(adaptive, data)}, bytes);
    if (world.rank() != 1) continue;
    std::printf("%8zu B round trip: fixed %.2f us, adaptive %.2f us\n", bytes, times[0], times[1]);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view subject = argc == 2 ? argv[1] : "";
  Group world = minimpi::join();
  if (world.size() == 2 && subject == "encryption") {
    time_encryption(world);
  } else if (world.size() == 2 && subject == "waiting") {
    time_waiting(world);
  } else if (subject == "reductions") {
    time_reductions<float>(world, "float");
    time_reductions<minimpi::float16>(world, "float16");
    time_reductions<minimpi::bfloat16>(world, "bfloat16");
  } else {
    std::fputs("usage: minirun -np 2 minimpi-costs encryption|reductions|waiting\n", stderr);
    return 2;
  }
}
