#pragma once

#include <memory>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// Joins the job that the MINIRUN_* variables describe. Returns null if another process holds this
// rank: the caller is then a program that the rank has started, and no part of the job.
std::unique_ptr<Bootstrap> join_minirun(const TimeLimit& limit);

}  // namespace minimpi
