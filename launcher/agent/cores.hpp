#pragma once

#include <vector>

namespace minimpi::launcher {

// The cores that this process may use, neighbours first, each as its allowed hardware threads.
std::vector<std::vector<int>> allowed_cores();

}  // namespace minimpi::launcher
