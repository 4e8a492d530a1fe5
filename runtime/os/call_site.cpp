#include "runtime/os/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/wait.h>
#include <unwind.h>

#include <sstream>

#include "runtime/os/channels.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::os {
namespace {

std::string last_component(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_binding(const void* address) {
  Dl_info where{};
  return ::dladdr(address, &where) != 0 && is_mpi_library(where.dli_fname);
}

bool is_in_this_library(const void* address) {
  Dl_info library{};
  Dl_info where{};
  ::dladdr(reinterpret_cast<void*>(&is_binding), &library);
  return ::dladdr(address, &where) != 0 && where.dli_fbase == library.dli_fbase;
}

// Two lines for each offset; empty if addr2line is not installed.
std::string run_addr2line(const std::string& object,
                          const std::vector<std::uint64_t>& offsets) try {
  Ends output = make_pipe();
  const Descriptor nothing = open_null_device();
  Command command{{"addr2line", "--functions", "--demangle", "-e", object},
                  Environment::inherited()};
  for (const std::uint64_t offset : offsets) {
    command.arguments.push_back(fmt::format("{:#x}", offset));
  }
  command.stdio = {nothing.get(), output.far.get(), nothing.get()};
  const pid_t child = spawn(command).pid;
  if (child == 0) return {};
  output.far.reset();
  std::string text = read_to_end(output.near.get());
  ::waitpid(child, nullptr, 0);
  return text;
} catch (const std::exception&) {
  return {};  // the error that is being reported may be that descriptors have run out
}

}  // namespace

std::optional<CodeAddress> instruction_before(const void* return_address) {
  Dl_info where{};
  link_map* object = nullptr;
  if (::dladdr1(return_address, &where, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) {
    return std::nullopt;
  }
  // One byte before the return address is still in the calling line.
  return CodeAddress{*object->l_name != '\0' ? object->l_name : executable_path(),
                     reinterpret_cast<std::uintptr_t>(return_address) - 1 - object->l_addr};
}

std::vector<SourceLine> source_lines_in(const std::string& object,
                                        const std::vector<std::uint64_t>& offsets) {
  std::istringstream output(run_addr2line(object, offsets));
  std::vector<SourceLine> lines(offsets.size());
  for (auto& [function, line] : lines) {
    std::getline(output, function);
    if (function == "??") function.clear();
    std::getline(output, line);
    line = last_component(line.substr(0, line.find(" (discriminator")));
    if (line.starts_with("??") || line.ends_with('?') || line.ends_with(":0")) line.clear();
  }
  return lines;
}

std::vector<std::string> places_in(const std::string& object,
                                   const std::vector<std::uint64_t>& offsets) {
  std::vector<std::string> places;
  places.reserve(offsets.size());
  for (const SourceLine& source : source_lines_in(object, offsets)) {
    const std::uint64_t offset = offsets[places.size()];
    places.push_back(source.line.empty() ? fmt::format("{}+{:#x}", last_component(object), offset)
                                         : source.line);
  }
  return places;
}

std::string place_of(const CodeAddress* address) {
  if (address == nullptr) return "an unknown place";
  return places_in(address->object, {address->offset}).front();
}

std::string_view advice_on_places(std::string_view report) {
  if (report.find("+0x") == std::string_view::npos) return {};
  if (report.find('\n') == std::string_view::npos) {
    return "; for source lines, compile with -g and install addr2line";
  }
  return "\n  For source lines, compile with -g and install addr2line.";
}

bool is_mpi_library(std::string_view path) {
  return path.substr(path.rfind('/') + 1).starts_with("libmpi");
}

const CodeAddress* CallerFinder::find() {
  struct Search {
    CallerFinder* finder;
    const CodeAddress* found;
  };
  const auto visit = [](_Unwind_Context* frame, void* state) {
    Search& search = *static_cast<Search*>(state);
    search.found = search.finder->caller_at(_Unwind_GetIP(frame));
    return search.found != nullptr ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  Search search{this, nullptr};
  _Unwind_Backtrace(visit, &search);
  return search.found;
}

const CodeAddress* CallerFinder::caller_at(std::uintptr_t return_address) {
  const auto [entry, fresh] = known_.try_emplace(return_address);
  std::optional<CodeAddress>& caller = entry->second;
  const auto* address = reinterpret_cast<const void*>(return_address);
  if (fresh && !is_in_this_library(address) && !is_binding(address)) {
    caller = instruction_before(address);
  }
  return caller ? &*caller : nullptr;
}

CallSite CallSite::of_this_thread() {
  CallSite site;
  site.depth_ = ::backtrace(site.frames_.data(), static_cast<int>(site.frames_.size()));
  return site;
}

int CallSite::entry_frame() const {
  bool inside = false;  // a sanitizer puts a frame of its own first
  for (int frame = 0; frame < depth_; ++frame) {
    const bool ours = is_in_this_library(frames_[frame]);
    if (inside && !ours) return frame - 1;
    inside = ours;
  }
  return -1;
}

std::string CallSite::function() const {
  const int frame = entry_frame();
  Dl_info where{};
  if (frame >= 0) ::dladdr(frames_[frame], &where);
  return where.dli_sname != nullptr ? where.dli_sname : "";
}

std::string CallSite::place() const try {
  int frame = entry_frame();
  while (frame >= 0 && frame + 2 < depth_ && is_binding(frames_[frame + 1])) ++frame;
  const std::optional<CodeAddress> call =
      frame >= 0 ? instruction_before(frames_[frame + 1]) : std::nullopt;
  return place_of(call ? &*call : nullptr);
} catch (const std::exception&) {
  return place_of(nullptr);  // without /proc, or without memory
}

}  // namespace minimpi::os
