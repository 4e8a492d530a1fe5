#include "api/c/diagnosis/origins.hpp"

#include <map>
#include <set>
#include <tuple>

#include "api/c/datatype.hpp"
#include "api/c/diagnosis/race_check.hpp"
#include "runtime/os/call_site.hpp"
#include "runtime/runtime.hpp"
#include "runtime/support/lasting.hpp"
#include "runtime/support/printable.hpp"

namespace minimpi::c {
namespace {

struct NotedHandle {
  HandleKind kind;
  const void* handle;
  const char* call;
  Origin origin;
  std::function<bool()> is_live;
};

struct Origins {
  os::CallerFinder finder;
  std::map<Origin, std::string> lines;
  std::set<Origin> warned_of;
  std::map<std::uintptr_t, NotedHandle> handles;  // by slot_of()
};

Origins& origins() {
  return lasting([] { return Origins(); });
}

constinit thread_local const char* checked_call_name = nullptr;

// Leaves out the generation, so that a new handle replaces the note of a freed one.
std::uintptr_t slot_of(const void* handle) {
  return (number_of(handle) >> 56 << 32) | static_cast<std::uint32_t>(handle_to_int(handle));
}

// The Fortran library keeps some datatypes for array sections, and gives them this name.
bool is_made_by_binding(const void* handle) {
  const TypeObject* type = datatypes.find(handle_from<MPI_Datatype>(number_of(handle)));
  return type != nullptr && type->notes && type->notes->name == "minimpi array section";
}

}  // namespace

void note_checked_call(const char* name) {
  checked_call_name = name;
  RaceCheck::note_call(name);
}

Origin current_origin() { return origins().finder.find(); }

const std::string& line_of(Origin origin) {
  const auto [entry, fresh] = origins().lines.try_emplace(origin);
  if (fresh) entry->second = os::place_of(origin);
  return entry->second;
}

PortableOrigin PortableOrigin::of(Origin origin) {
  if (origin == nullptr) return {};
  return {std::hash<std::string>{}(origin->object), origin->offset};
}

std::string PortableOrigin::at_line(Origin own) const {
  if (own == nullptr || of(own).object_hash != object_hash) return {};
  return " at " + os::places_in(own->object, {offset}).front();
}

void warn_about(Origin origin, const std::function<std::string()>& describe) {
  const Log& log = process.runtime->log();
  if (!log.enabled(LogLevel::warning) || !origins().warned_of.insert(origin).second) return;
  const std::string text = printable(describe());
  log.write(LogLevel::warning, "{}{}", text, os::advice_on_places(text));
}

void note_handle(const HandleKind& kind, const void* handle, std::function<bool()> is_live) {
  if (checked_call_name == nullptr) return;  // MPI_Init has made it
  origins().handles[slot_of(handle)] = {kind, handle, checked_call_name, current_origin(),
                                        std::move(is_live)};
}

std::string describe_origin_of(const void* handle) {
  const auto noted = origins().handles.find(slot_of(handle));
  if (noted == origins().handles.end()) return {};
  return fmt::format(" (from {} at {})", noted->second.call, line_of(noted->second.origin));
}

std::vector<std::string> describe_leaks() {
  constexpr std::size_t kMostLines = 8;
  std::map<std::tuple<std::string_view, std::string_view, Origin>, int> counts;
  for (const auto& [slot, noted] : std::exchange(origins().handles, {})) {
    if (!noted.is_live() || noted.kind.error == MPI_ERR_WIN || is_made_by_binding(noted.handle)) {
      continue;
    }
    ++counts[{noted.kind.noun, noted.call, noted.origin}];
  }
  std::vector<std::string> lines;
  for (const auto& [key, count] : counts) {
    const auto& [noun, call, origin] = key;
    lines.push_back(fmt::format("never freed {} {}{} from {} at {}", count, noun,
                                count == 1 ? "" : "s", call, line_of(origin)));
    if (lines.size() == kMostLines) break;
  }
  return lines;
}

}  // namespace minimpi::c
