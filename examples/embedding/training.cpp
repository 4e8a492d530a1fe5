// Data-parallel training that loses workers and goes on. Usage: training [STEP]
// Start the workers with MASTER_ADDR, MASTER_PORT, RANK and WORLD_SIZE, or with minirun. One that
// is given a step crashes there.
// prints: 4 workers learnt y = 2.000 x0 - 3.000 x1 + 0.500

#include <cmath>
#include <csignal>
#include <cstdio>
#include <minimpi/minimpi.hpp>

namespace {

using Weights = std::array<double, 3>;

constexpr int kSamples = 1200;
constexpr int kSteps = 200;
constexpr double kRate = 0.5;

struct Model {
  int step = 0;
  Weights weights{};
};

// The data is dealt by rank and size, so a smaller group still covers all of it.
Weights gradient_of_share(const Weights& weights, const minimpi::Group& group) {
  Weights gradient{};
  for (int sample = group.rank(); sample < kSamples; sample += group.size()) {
    const Weights x{std::sin(sample), std::cos(3 * sample), 1};
    const double truth = 2 * x[0] - 3 * x[1] + 0.5;
    const double miss = weights[0] * x[0] + weights[1] * x[1] + weights[2] - truth;
    for (std::size_t i = 0; i < x.size(); ++i) gradient[i] += miss * x[i] / kSamples;
  }
  return gradient;
}

void train(minimpi::Group& group, Model& model, int crash_at) {
  // A step that failed here may have succeeded elsewhere, so all take up the newest model.
  model = group.allreduce_value(model, [](const Model& one, const Model& other) noexcept {
    return one.step < other.step ? other : one;
  });
  for (; model.step < kSteps; ++model.step) {
    if (model.step == crash_at) std::raise(SIGKILL);
    Weights gradient = gradient_of_share(model.weights, group);
    group.allreduce(gradient, minimpi::sum);
    for (std::size_t i = 0; i < gradient.size(); ++i) model.weights[i] -= kRate * gradient[i];
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const int crash_at = argc > 1 ? std::stoi(argv[1]) : -1;
  minimpi::Group group = minimpi::join({.timeout = std::chrono::seconds(30)});
  Model model;
  for (int fruitless_shrinks = 0; model.step < kSteps;) {
    const int step_before = model.step;
    try {
      train(group, model, crash_at);
    } catch (const minimpi::Error& error) {
      const int size_before = group.size();
      group = group.shrink();
      // An error that keeps coming back, though nobody is lost, is a mistake in the program.
      const bool fruitless = group.size() == size_before && model.step == step_before;
      fruitless_shrinks = fruitless ? fruitless_shrinks + 1 : 0;
      if (fruitless_shrinks == 3) throw;
      if (group.rank() != 0) continue;
      std::printf("step %d: %s; going on with %d workers\n", model.step, error.what(),
                  group.size());
    }
  }
  if (group.rank() == 0) {
    std::printf("%d workers learnt y = %.3f x0 - %.3f x1 + %.3f\n", group.size(), model.weights[0],
                -model.weights[1], model.weights[2]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "training: %s\n", error.what());
  return 1;
}
