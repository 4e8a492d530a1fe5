#pragma once

#include <memory>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// The bootstrap of whatever launched this process; with no launcher, a job of one rank.
std::unique_ptr<Bootstrap> bootstrap_from_environment();

}  // namespace minimpi
