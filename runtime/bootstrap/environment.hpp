#pragma once

#include <memory>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// If a wrapper has removed every sign of a launcher, gets minirun's variables back. They hold the
// job's settings too, so this comes before those are read.
void restore_launch_environment();

// The bootstrap of whatever launched this process; with no launcher, a job of one rank. Throws if a
// launcher that minimpi cannot talk to may have started several copies: each would take itself for
// the whole job, and compute a wrong result without a sign.
std::unique_ptr<Bootstrap> bootstrap_from_environment(const TimeLimit& limit = {});

}  // namespace minimpi
