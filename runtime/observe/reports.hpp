#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/envelope.hpp"
#include "runtime/os/stack.hpp"

// The bodies of the control messages with which minirun diagnoses its job.
namespace minimpi::diagnosis {

// minirun numbers its questions from 1, and a rank answers only the latest: once, or once for
// each wait if it is for a snapshot.
struct alignas(8) Question {
  enum class Topic : std::uint32_t {
    snapshot,     // answered with a Snapshot, as soon as the rank is blocked
    explanation,  // answered with lines of text, by a rank that waits or polls
  };

  std::uint32_t number = 0;
  Topic topic = Topic::snapshot;

  static auto fields(auto& self) { return std::tie(self.number, self.topic); }
};

// The bytes of frames on one TCP connection. Shared memory has nothing in flight to count.
struct Traffic {
  Rank peer = 0;
  std::uint64_t written = 0;
  std::uint64_t read = 0;

  friend bool operator==(const Traffic&, const Traffic&) = default;
  static auto fields(auto& self) { return std::tie(self.peer, self.written, self.read); }
};

// Which processes of other jobs a rank is connected to, leaving out those known to have gone. Its
// family is the first minirun's job and all that descend from it by spawning.
enum class Ties { none, within_family, outside_family };

// Says that every thread of a rank sleeps in a call, and that it has just looked for work in vain.
struct Snapshot {
  std::uint32_t question = 0;
  std::uint64_t epoch = 0;  // changes whenever a thread falls asleep or wakes for good
  std::vector<Traffic> traffic;
  // No rank but these can end its wait. Empty if any might.
  std::vector<Rank> needs = {};
  Ties ties = Ties::none;

  static auto fields(auto& self) {
    return std::tie(self.question, self.epoch, self.traffic, self.needs, self.ties);
  }
};

// Where a rank was when a signal came that ends it. It travels as its bytes.
struct SignalReport {
  int signal;
  os::Stack stack;
};

// The collectives that one rank has made on one communicator.
struct History {
  ContextId context = 0;
  std::string communicator;
  std::uint64_t digest = 0;
  std::string summary;

  static auto fields(auto& self) {
    return std::tie(self.context, self.communicator, self.digest, self.summary);
  }
};

// What a rank reports as it shuts down.
struct Epilogue {
  std::vector<History> histories;  // of some communicators that were never freed
  // Covers all communicators. These add up to 0 over the job if every history agrees.
  std::uint64_t balance = 0;
  // A death or a revocation has cut collectives short, so the balance says nothing.
  bool saw_failure = false;
  std::vector<std::string> complaints;
  std::vector<std::string> warnings;  // which do not fail the job

  static auto fields(auto& self) {
    return std::tie(self.histories, self.balance, self.saw_failure, self.complaints, self.warnings);
  }
};

}  // namespace minimpi::diagnosis
