#pragma once

#include <string_view>

#include "runtime/pretend/model.hpp"

namespace minimpi::command {

// A preset; or, for "tcp" and "shm", what that transport measures on this machine.
NetworkModel network_named(std::string_view name);

}  // namespace minimpi::command
