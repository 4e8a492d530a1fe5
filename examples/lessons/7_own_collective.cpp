// Lesson 7: your own collective, on the minimal communicator. See README.md in this folder.
// ranks: 5
// prints: the prefix sum at rank 4 is 15

#include <cstdio>
#include <exception>
#include <minimpi/algorithm.hpp>
#include <minimpi/minimpi.hpp>

namespace {

// Leaves at each rank the sum of its value and all lower ranks', in ceil(log2 P) rounds. After the
// round of some distance, a rank's sum covers twice that many ranks.
minimpi::Task prefix_sum(minimpi::Context& ctx, int& sum) {
  for (int distance = 1; distance < ctx.size(); distance *= 2) {
    int below = 0;
    minimpi::Batch round(ctx);
    if (ctx.rank() + distance < ctx.size()) round.send({&sum, sizeof sum}, ctx.rank() + distance);
    if (ctx.rank() >= distance) round.recv({&below, sizeof below}, ctx.rank() - distance);
    co_await round;
    sum += below;
  }
}

}  // namespace

int main() try {
  auto group = minimpi::join({});  // through minirun
  int sum = group.rank() + 1;
  group.run([&](minimpi::Context& ctx) { return prefix_sum(ctx, sum); });
  std::printf("the prefix sum at rank %d is %d\n", group.rank(), sum);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
