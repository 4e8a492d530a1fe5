#pragma once

#include <string>
#include <vector>

#include "datatype/datatype.hpp"

namespace minimpi::rma {
class Window;
}

// What reports of deadlock, the `check` setting and traces know about windows.
namespace minimpi::c {

struct Win;

// A line for each open epoch and each contended lock, on all windows.
std::vector<std::string> describe_open_epochs();
// A line for each window that has not been freed.
std::vector<std::string> describe_unfreed_windows();

// These throw if the two sides of a put or get have different elements, or if ranks give a fence
// different assertions where they must agree. The second is a collective.
void check_signatures(const Datatype& origin, std::size_t origin_bytes, const Datatype& target,
                      std::size_t target_bytes);
void check_fence(rma::Window& window, int assertions);

// `lock` is empty, or words such as "shared lock of ".
void trace_call(const Win& win, int target, const char* lock);
// Gives the trace the window's name, which is final once the window is freed.
void note_end_of(const Win& win);

}  // namespace minimpi::c
