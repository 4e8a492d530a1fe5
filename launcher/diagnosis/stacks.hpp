#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runtime/observe/reports.hpp"

// Puts into words where ranks were when a signal came. It runs addr2line, on minirun's host.
namespace minimpi::launcher {

// Throws Fault::protocol if the bytes are not one.
diagnosis::SignalReport to_signal_report(std::string_view bytes);

// A further line for each call up to main(), such as "in fill at ring.c:12".
std::string describe_stack(const os::Stack& stack);

// For each rank, "is in MPI_Test at ring.c:31" or "is busy in fill at ring.c:12".
std::map<Rank, std::string> describe_activities(const std::map<Rank, os::Stack>& stacks);

}  // namespace minimpi::launcher
