#pragma once

// What command lines written for Open MPI, MPICH and Intel MPI mean here.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "launcher/options.hpp"

namespace minimpi::launcher {

struct GivenOption {
  std::string name;  // without dashes
  std::optional<std::string> value;
};

// Takes the option at the front of `words`, and returns it under minirun's own name. Returns
// nothing for one that needs no more handling, and throws for one that minirun cannot honour.
std::optional<GivenOption> take_option(std::span<const std::string>& words, Settings& settings);

std::string take_value(std::span<const std::string>& words, std::string_view option);

// The values of --map-by and --bind-to.
void apply_mapping(std::string_view policy, Options& options);
void apply_binding(std::string_view unit, Options& options);

}  // namespace minimpi::launcher
