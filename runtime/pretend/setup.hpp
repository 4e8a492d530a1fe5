#pragma once

#include <chrono>
#include <optional>

#include "runtime/pretend/injection.hpp"
#include "runtime/pretend/model.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi::pretend {

// What the settings ask of a job's pretend network. `--shuffle` alone needs one too: on virtual
// time, only the seed decides which message comes first.
struct Setup {
  // Nothing for an ordinary job. Throws Fault::invalid_setting.
  static std::optional<Setup> from(const Settings& settings, Rank size);

  // The model's link, and any injected slowdown.
  LinkModel link(Rank from, Rank to) const;

  NetworkModel model;
  Injections injections;
  std::optional<int> seed;        // of the random delays
  bool shows_time = false;        // in MPI_Wtime and in traces
  bool counts_computing = false;  // which differs from run to run
  std::chrono::seconds patience{};
};

}  // namespace minimpi::pretend
