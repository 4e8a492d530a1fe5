#pragma once

// What the command lines and variables written for other launchers mean here: those of Open MPI,
// MPICH's Hydra, Intel MPI and HPE's PALS. One that changes where ranks run, or how they connect,
// is translated, refused or warned of, and never dropped in silence.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace minimpi::launcher {

struct GivenOption {
  std::string name;  // minirun's own, without dashes
  std::optional<std::string> value;
  std::string origin = {};  // what the user wrote, if that was a parameter or a variable
};
using GivenOptions = std::vector<GivenOption>;

// Takes the option at the front of `words`, and returns what it means, which may be nothing. It
// leaves the value of one of minirun's own options in `words`. Throws for what cannot be honoured.
GivenOptions take_option(std::span<const std::string>& words);

// What other launchers' variables in this process's environment mean.
GivenOptions options_from_environment();

std::string take_value(std::span<const std::string>& words, std::string_view option);

}  // namespace minimpi::launcher
