#pragma once

#include <memory>
#include <vector>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

// A job whose ranks are threads of this process: one bootstrap for each. Size 1 is a lone rank.
std::vector<std::unique_ptr<Bootstrap>> thread_bootstraps(Rank size);

}  // namespace minimpi
