#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/envelope.hpp"

// The subcommands of `minimpi`, a file each. Only main.cpp includes CLI11, which is slow to
// compile. They throw Error for bad input.
namespace minimpi::command {

struct InfoOptions {
  bool reference = false;
};
void show_info(const InfoOptions& options);

struct AlgorithmsOptions {
  std::string collective;  // empty: all
  bool json = false;
};
void list_algorithms(const AlgorithmsOptions& options);

// Prints a new secret, or writes it to a new file if `path` is not empty.
void make_secret(const std::string& path);

struct TuneOptions {
  std::vector<Rank> ranks;  // empty: one for each CPU
  std::vector<std::string> collectives;
  std::string transport;
  std::size_t max_bytes = 4 << 20;
  double milliseconds = 10;
  std::string output = "minimpi-rules.json";
};
void tune(const TuneOptions& options);

// What `explain` and `simulate` run.
struct SubjectOptions {
  std::string collective;
  Rank ranks = 8;
  Rank root = 0;
  std::optional<std::size_t> segment_size;
  std::optional<int> tree_fanout;
  std::optional<int> chain_fanout;
  std::optional<int> max_requests;
  bool json = false;
};

struct ExplainOptions : SubjectOptions {
  std::string algorithm;  // empty: that of the built-in rules
  std::size_t bytes = 1024;
  std::string html;
};
void explain(const ExplainOptions& options);

struct SimulateOptions : SubjectOptions {
  std::vector<std::string> algorithms;  // empty: all
  std::vector<std::size_t> bytes = {1024};
  std::string network = "ethernet";
  Rank ranks_per_host = 1;
  std::optional<double> latency;    // microseconds
  std::optional<double> overhead;   // microseconds
  std::optional<double> gap;        // microseconds
  std::optional<double> bandwidth;  // GB/s
  std::optional<std::size_t> eager_limit;
  std::string plot;
};
void simulate(const SimulateOptions& options);

}  // namespace minimpi::command
