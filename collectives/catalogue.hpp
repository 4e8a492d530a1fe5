#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "collectives/call.hpp"

namespace minimpi {

// How a communicator's ranks lie on hosts. Under `transport=tcp` each is a host of its own.
enum class RankDistribution : std::uint8_t { one_host, one_per_host, mixed };

// All that the choice of an algorithm may depend on. Every rank of a call sees the same.
struct Situation {
  Rank size = 1;
  RankDistribution distribution = RankDistribution::one_per_host;
  bool crowded = false;       // one host, with more ranks than CPUs
  int cpus = INT32_MAX;       // of the whole job
  bool few_cpu_rules = true;  // the `coll.few_cpu_rules` setting
  bool reproducible = false;  // the `coll.reproducible` setting
  // The whole vector, or all P blocks. It is 0 where ranks do not all know it: gatherv, scatterv,
  // alltoallv and alltoallw.
  std::size_t bytes = 0;
  std::size_t unit = 1;  // of a reduction's element
  bool commutative = true;
  bool order_sensitive = false;
  bool user_operation = false;
  bool messages_only = false;  // shared memory is not to be used
};

using Predicate = bool (*)(const Situation&);

// What an algorithm needs in order to give the right answer.
struct Precondition {
  std::string_view text = {};  // such as "a commutative operation"
  Predicate holds = nullptr;   // null: nothing
};

// Algorithms from this id on use shared memory.
inline constexpr int kFirstSharedId = 201;

// A row of the catalogue, which `minimpi algorithms` prints.
struct Algorithm {
  Collective collective;
  int id;  // Open MPI's; ours start at 101
  std::string_view name;
  Procedure procedure;
  std::string_view cost;  // for people to read
  Precondition needs = {};
  // When a reduction combines in the documented order. Null: never.
  Predicate repeatable = nullptr;
  bool segmented = false;  // `segment_size` cuts its messages
};

// The parameters of an algorithm. Most use none.
struct Tuning {
  std::size_t segment_size = 0;  // 0: one segment
  int tree_fanout = 4;
  int chain_fanout = 4;
  int max_requests = 0;  // 0: no limit

  friend bool operator==(const Tuning&, const Tuning&) = default;
};

// What selection gives: an algorithm and its parameters.
struct Choice {
  const Algorithm* algorithm = nullptr;
  Tuning tuning = {};
};

inline constexpr Rank kAnySize = INT32_MAX;
inline constexpr std::size_t kAnyBytes = SIZE_MAX;

// A row of the built-in table. The first row wins whose inclusive limits admit the call, whose
// algorithm suits it and, if the order of operands matters, is repeatable.
struct BuiltInRule {
  Collective collective;
  Rank max_size;
  std::size_t max_bytes;
  std::string_view algorithm;
  Tuning tuning = {};
  Predicate when = nullptr;  // null: always
};

// In order of id.
std::span<const Algorithm> algorithms_of(Collective collective);

// By name or decimal id. Throws Fault::invalid_setting, and suggests the nearest name.
const Algorithm& find_algorithm(Collective collective, std::string_view name);
// Null for "auto", and for Open MPI's "ignore" and "0".
const Algorithm* find_algorithm_or_auto(Collective collective, std::string_view name);
Collective find_collective(std::string_view name);

// Whether one tree over all ranks is the documented order here, rather than a tree in each host
// and another across them.
inline bool flat_order(const Situation& situation) {
  return situation.distribution != RankDistribution::mixed || situation.reproducible;
}

}  // namespace minimpi
