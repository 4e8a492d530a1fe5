#pragma once

#include <functional>
#include <minimpi/minimpi.hpp>
#include <span>
#include <string>

namespace bench {

enum class Kind { pingpong, allreduce, broadcast, allgather };

// An allreduce sums `data` in place, a broadcast's root moves on with each step, and an allgather
// collects `data` in `all`. A ping-pong is a round trip of `data` between ranks 0 and 1.
struct Case {
  Kind kind;
  std::span<float> data;
  std::span<float> all;
};

using Repeat = std::function<void(int steps)>;

// One way to run the cases. A column shows the fastest of its contenders.
struct Contender {
  std::string column;
  // Empty if it does not take this case.
  std::function<Repeat(const Case&)> prepare;
};

template <class Step>
Repeat repeating(Step step) {
  return [step](int steps) mutable {
    for (int i = 0; i < steps; ++i) step(i);
  };
}

// `group` serves to connect them.
std::vector<Contender> gloo_contenders(minimpi::Group& group);

}  // namespace bench
