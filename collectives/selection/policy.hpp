#pragma once

#include <array>
#include <memory>
#include <optional>

#include "collectives/selection/rules.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi {

// The `coll.*` settings and the rules file, read and checked once.
class Policy {
 public:
  // What the settings say about one collective.
  struct Overrides {
    const Algorithm* algorithm = nullptr;
    bool classic = false;  // reduce only: the linear model chooses
    std::optional<std::size_t> segment_size;
    std::optional<int> tree_fanout;
    std::optional<int> chain_fanout;
    std::optional<int> max_requests;

    // A parameter that was set holds whichever way the algorithm was chosen.
    Tuning adjust(const Tuning& tuning) const;
  };

  // Those that a setting can turn off. docs/performance/tricks.md has what each gains.
  struct Optimizations {
    bool few_cpu_rules;
    bool cell_copies;
    bool page_skip;
    bool prefetch;
    bool timed_copies;
  };

  // The `test.topology` setting.
  struct Machine {
    int sockets = 0;
    int caches_per_socket = 0;
    int cores_per_cache = 0;
  };

  // Throws Fault::invalid_setting. `previous` lends its rules if the file's name is the same.
  explicit Policy(Settings settings, const Policy* previous = nullptr);

  const Settings& settings() const { return settings_; }
  const Overrides& overrides(Collective kind) const {
    return overrides_.at(static_cast<std::size_t>(kind));
  }
  // Null without a rules file.
  const Rules* rules() const { return rules_.get(); }
  bool reproducible() const { return reproducible_; }
  const Optimizations& optimizations() const { return optimizations_; }
  const std::optional<Machine>& pretended_machine() const { return pretended_machine_; }
  // Of the settings and the rules, for ranks to compare.
  std::uint64_t digest() const;

 private:
  void adopt(Collective kind, const std::string& key, std::string_view parameter);

  Settings settings_;
  std::array<Overrides, kCollectiveCount> overrides_;
  std::shared_ptr<const Rules> rules_;
  bool reproducible_;
  Optimizations optimizations_;
  std::optional<Machine> pretended_machine_;
};

// The settings that force this choice.
Settings forcing(const Choice& choice);

}  // namespace minimpi
