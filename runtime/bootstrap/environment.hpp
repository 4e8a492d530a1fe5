#pragma once

#include <memory>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// The bootstrap of whatever launched this process; with no launcher, a job of one rank. Throws if a
// launcher that minimpi cannot talk to may have started several copies: each would take itself for
// the whole job, and compute a wrong result without a sign.
std::unique_ptr<Bootstrap> bootstrap_from_environment(const TimeLimit& limit = {});

}  // namespace minimpi
