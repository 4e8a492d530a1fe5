#include "launcher/diagnosis/stacks.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <span>

#include "runtime/error.hpp"
#include "runtime/os/call_site.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::launcher {
namespace {

using StackFrame = os::Stack::Frame;

std::span<const StackFrame> frames_of(const os::Stack& stack) {
  return std::span(stack.frames).first(std::min(stack.depth, stack.frames.size()));
}

std::string file_name(const StackFrame& frame) {
  return std::filesystem::path(frame.object.view()).filename();
}

bool is_in_shared_library(const StackFrame& frame) {
  return file_name(frame).find(".so") != std::string::npos;
}

// "MPI_Recv" for the frame of an MPI call; empty for any other.
std::string_view mpi_call_of(const StackFrame& frame) {
  std::string_view symbol = frame.symbol.view();
  if (symbol.starts_with("PMPI_")) symbol.remove_prefix(1);
  return symbol.starts_with("MPI_") && os::is_mpi_library(frame.object.view()) ? symbol : "";
}

// The source lines of some frames, at one run of addr2line for each file.
class SourceLines {
 public:
  explicit SourceLines(const std::vector<const StackFrame*>& frames) {
    std::map<std::string, std::vector<std::uint64_t>> offsets;
    for (const StackFrame* frame : frames) {
      offsets[std::string(frame->object.view())].push_back(frame->offset);
    }
    for (const auto& [object, some] : offsets) {
      const std::vector<os::SourceLine> found = os::source_lines_in(object, some);
      for (std::size_t i = 0; i < some.size(); ++i) lines_[{object, some[i]}] = found[i];
    }
  }

  const os::SourceLine& of(const StackFrame& frame) const {
    return lines_.at({std::string(frame.object.view()), frame.offset});
  }

  std::string place(const StackFrame& frame) const {
    const std::string& line = of(frame).line;
    return !line.empty() ? line : fmt::format("{}+{:#x}", file_name(frame), frame.offset);
  }

  std::string function_and_place(const StackFrame& frame) const {
    const auto& [function, line] = of(frame);
    if (line.empty() && is_in_shared_library(frame)) {
      // In a stripped library addr2line takes the nearest exported name, which may be another's.
      const std::string_view symbol = frame.symbol.view();
      return symbol.empty() ? file_name(frame) : fmt::format("{}, of {}", symbol, file_name(frame));
    }
    return function.empty() ? place(frame) : fmt::format("{} at {}", function, place(frame));
  }

 private:
  std::map<std::pair<std::string, std::uint64_t>, os::SourceLine> lines_;
};

}  // namespace

diagnosis::SignalReport to_signal_report(std::string_view bytes) {
  diagnosis::SignalReport report{};
  if (bytes.size() != sizeof report) fail(Fault::protocol, "a stack has {} bytes", bytes.size());
  std::memcpy(&report, bytes.data(), sizeof report);
  return report;
}

std::string describe_stack(const os::Stack& stack) {
  // Of the frames inside MPI, the innermost and the call itself are enough.
  std::vector<const StackFrame*> shown;
  bool inside = false;
  for (const StackFrame& frame : frames_of(stack)) {
    const bool was_inside = std::exchange(inside, os::is_mpi_library(frame.object.view()));
    if (!was_inside || !inside || !mpi_call_of(frame).empty()) shown.push_back(&frame);
  }
  const SourceLines lines(shown);
  std::vector<std::pair<std::string, int>> calls;  // and how often each is repeated
  for (const StackFrame* frame : shown) {
    const std::string_view mpi_call = mpi_call_of(*frame);
    std::string call = mpi_call.empty() ? lines.function_and_place(*frame) : std::string(mpi_call);
    if (calls.empty() || calls.back().first != call) calls.emplace_back(std::move(call), 0);
    ++calls.back().second;
    if (lines.of(*frame).function == "main") break;
  }
  std::string text;
  for (const auto& [call, times] : calls) {
    text += "\n  in " + printable(call) + (times > 1 ? fmt::format(" ({} frames)", times) : "");
  }
  return text;
}

std::map<Rank, std::string> describe_activities(const std::map<Rank, os::Stack>& stacks) {
  std::map<Rank, std::pair<std::string_view, const StackFrame*>> calls;
  std::vector<const StackFrame*> callers;
  for (const auto& [rank, stack] : stacks) {
    // The innermost frame of the program itself, and the MPI call that it is making, if any.
    std::string_view mpi_call;
    for (const StackFrame& frame : frames_of(stack)) {
      if (!mpi_call_of(frame).empty()) mpi_call = mpi_call_of(frame);
      if (is_in_shared_library(frame)) continue;
      calls[rank] = {mpi_call, callers.emplace_back(&frame)};
      break;
    }
  }
  const SourceLines lines(callers);
  std::map<Rank, std::string> activities;
  for (const auto& [rank, call] : calls) {
    const auto& [mpi_call, caller] = call;
    activities[rank] = mpi_call.empty()
                           ? "is busy in " + lines.function_and_place(*caller)
                           : fmt::format("is in {} at {}", mpi_call, lines.place(*caller));
  }
  return activities;
}

}  // namespace minimpi::launcher
