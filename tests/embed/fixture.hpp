#pragma once

#include <gtest/gtest.h>

#include <thread>

#include "../support/asleep.hpp"
#include "support.hpp"

namespace minimpi::testing {

using namespace std::chrono_literals;

// Runs each test over shared memory, over TCP, and over a mixture.
class OnEachTransport : public ::testing::TestWithParam<std::string> {
 protected:
  static Options options() {
    if (GetParam() == "mixed") return {.settings = {{"test.hosts", "2"}}};
    return {.settings = {{"transport", GetParam()}}};
  }
  static void run(Rank size, const std::function<void(Group&)>& body) {
    run_threads(size, body, options());
  }
};

#define INSTANTIATE_ON_EACH_TRANSPORT(suite)                                  \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values("shm", "tcp", "mixed"), \
                           [](const auto& test) { return test.param; })

inline Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return {Fault::none, "nothing was thrown"};
}

inline ::testing::AssertionResult fails(Fault fault, std::string_view words,
                                        const std::function<void()>& action) {
  const Error error = error_of(action);
  if (error.fault() == fault && std::string_view(error.what()).find(words) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "fault " << static_cast<int>(error.fault()) << ": " << error.what();
}

inline void on_threads(Rank size, const std::function<void(Rank)>& body) {
  std::vector<std::jthread> threads;
  for (Rank rank = 0; rank < size; ++rank) threads.emplace_back(body, rank);
}

// Starts a thread, and returns once that waits.
inline std::jthread start_sleeper(const std::function<void(const std::stop_token&)>& body) {
  std::jthread thread(body);
  await_asleep();
  return thread;
}

// Runs `action` while no other thread, the library's own included, can make progress for the group.
inline void while_locked(Group& group, const std::function<void()>& action) {
  int number = 0;
  Request<Status> finished = group.irecv(number, group.rank());
  finished.cancel();
  finished.when_done(action);
}

inline std::vector<Rank> members_of(const Group& group) {
  return {group.members().begin(), group.members().end()};
}

}  // namespace minimpi::testing
