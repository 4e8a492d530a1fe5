#pragma once

#include <string_view>

#include "runtime/os/descriptor.hpp"

namespace minimpi::launcher {

inline constexpr std::string_view kRelayOption = "--serve-as-relay";

// Runs an inner node of the tree in agent_tree.hpp. It starts the agents of its branch, its own
// host's among them, and passes messages up and down. `in` and `out` are the link toward minirun.
// It has nothing to clean up: once it is gone, its agents notice and end their ranks.
void serve_as_relay(os::Descriptor in, os::Descriptor out);

}  // namespace minimpi::launcher
