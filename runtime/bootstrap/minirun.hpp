#pragma once

#include <memory>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// What an agent is called in a handshake.
inline constexpr Rank kAgent = -1;

// Joins the job that the MINIRUN_* variables describe. Returns null if another process holds this
// rank: the caller is then a program that the rank has started, and no part of the job.
std::unique_ptr<Bootstrap> join_minirun();

}  // namespace minimpi
