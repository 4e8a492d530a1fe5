#include "launcher/placement/policy.hpp"

#include <map>
#include <span>

#include "launcher/options/text_file.hpp"
#include "launcher/output/text.hpp"
#include "launcher/placement/hosts.hpp"
#include "runtime/error.hpp"

namespace minimpi::launcher {
namespace {

using Mode = Binding::Mode;

// By Level. The first name of each is minirun's own.
constexpr std::string_view kLevelNames[] = {"",
                                            "hwthread thread",
                                            "core",
                                            "l1cache l1dcache l1ucache cache1",
                                            "l2cache l2dcache l2ucache cache2",
                                            "l3cache l3dcache l3ucache cache3 cache",
                                            "numa",
                                            "socket package",
                                            "node machine board"};
constexpr std::string_view kLevelsShown = "hwthread, core, l1cache to l3cache, numa, socket";

Level level_named(std::string_view name) {
  for (std::size_t level = 0; level < std::size(kLevelNames); ++level) {
    if (is_among(name, kLevelNames[level])) return static_cast<Level>(level);
  }
  return Level::unset;
}

int cpu_number(std::string_view digits, std::string_view list) {
  const std::optional<int> number = parse_integer(digits);
  if (!number || *number < 0) {
    fail(Fault::invalid_argument, "'{}' is no list of CPUs, such as 0,2-3", excerpt(list));
  }
  return *number;
}

// Reads the "PE=4" or "nolocal" in "socket:PE=4:nolocal". Returns false for what it does not know.
bool read_modifier(Placement& placement, std::string_view modifier) {
  const std::string key = lower_case(cut(modifier, '=').first);
  const std::string_view value = cut(modifier, '=').second;
  Binding& binding = placement.binding;
  if (key == "pe") {
    binding.cpus_per_rank = parse_count(value, "PE");
  } else if (key == "pe-list") {
    binding.usable = parse_cpu_list(value);
  } else if (key == "ordered") {
    binding.level = Level::core;
  } else if (key == "file") {
    placement.pinned = read_rank_file(std::string(value));
  } else if (is_among(key, "hwtcpus corecpus")) {
    binding.counts_threads = key == "hwtcpus";
  } else if (is_among(key, "oversubscribe nooversubscribe")) {
    using Excess = Placement::Excess;
    placement.excess = key == "oversubscribe" ? Excess::in_blocks : Excess::refused;
  } else if (key == "listed") {
    placement.in_listed_order = true;
  } else if (key == "nolocal") {
    placement.skips_this_host = true;
  } else if (parse_integer(key)) {
    binding.domain_width = parse_count(key, "--map-by's width");
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::string_view name_of(Level level) {
  return cut(kLevelNames[static_cast<std::size_t>(level)], ' ').first;
}

CpuList parse_cpu_list(std::string_view text) {
  CpuList list;
  for (const std::string_view group : split(text, ";")) {
    int socket = CpuRange::kAny;
    for (std::string_view range : split(group, ",+")) {
      if (const auto [before, after] = cut(range, ':'); before != range) {
        socket = cpu_number(before, text);
        range = after;
      }
      if (range == "*") {
        list.push_back({socket, 0, CpuRange::kAny});
        continue;
      }
      const auto [first, last] = cut(range, '-');
      list.push_back(
          {socket, cpu_number(first, text), cpu_number(first == range ? first : last, text)});
      if (list.back().last < list.back().first) cpu_number(range, text);
    }
  }
  if (list.empty()) cpu_number(text, text);
  return list;
}

int Placement::map_by(std::string_view policy) {
  const std::vector<std::string_view> words = split(policy, ":");
  std::span<const std::string_view> rest = words;
  int count = 0;
  if (rest.size() >= 3 && lower_case(rest[0]) == "ppr") {
    count = parse_count(rest[1], "--map-by ppr");
    rest = rest.subspan(2);
  }
  const std::string unit = rest.empty() ? "" : lower_case(rest.front());
  const Level level = level_named(unit);
  const bool has_unit =
      level != Level::unset || (count == 0 && is_among(unit, "slot seq rankfile"));
  if (has_unit) {
    rest = rest.subspan(1);
    map_by_host = unit == "node" && count == 0;
    in_listed_order |= unit == "seq";
    binding.domain = level == Level::host ? Level::unset : level;
    binding.ranks_per_domain = level == Level::host ? 0 : count;
  }
  bool understood = has_unit || count == 0;
  for (const std::string_view word : rest) {
    // It asks for an even spread over all hosts, which these two give anyway.
    if (lower_case(word) == "span" && (map_by_host || count != 0)) continue;
    // Commas part modifiers too, except in a list or a path.
    const bool is_one = is_among(lower_case(cut(word, '=').first), "pe-list file");
    for (const std::string_view modifier : is_one ? std::vector{word} : split(word, ",")) {
      understood &= read_modifier(*this, modifier);
    }
  }
  if (!understood || (unit == "rankfile" && pinned.empty())) {
    fail(Fault::invalid_argument,
         "--map-by takes [ppr:N:]LEVEL[:PE=N], where LEVEL is slot, node, {}; not '{}'",
         kLevelsShown, excerpt(policy));
  }
  return level == Level::host ? count : 0;
}

void Placement::rank_by(std::string_view policy) {
  const std::string lower = lower_case(policy);
  const auto [unit, modifier] = cut(lower, ':');
  const Level level = unit == "fill" ? Level::core : level_named(unit);
  if ((level == Level::unset && unit != "slot") || !(modifier.empty() || modifier == "fill")) {
    fail(Fault::invalid_argument, "--rank-by takes slot, node, fill, {}; not '{}'", kLevelsShown,
         excerpt(policy));
  }
  numbering = level == Level::host ? Numbering::round_the_hosts : Numbering::host_by_host;
  binding.rank_by = level == Level::host ? Level::unset : modifier.empty() ? level : Level::core;
}

void Placement::bind_to(std::string_view policy) {
  const std::string lower = lower_case(policy);
  const auto [unit, rest] = cut(lower, ':');
  if (unit == "user") {
    binding.mode = Binding::Mode::numbers;
    binding.places.clear();
    for (const std::string_view place : split(rest, ",")) {
      binding.places.push_back(parse_cpu_list(place));
    }
    if (!binding.places.empty()) return;
  }
  binding.level = is_among(unit, "cpu-list cpulist") ? Level::host : level_named(unit);
  binding.mode = unit == "none"    ? Binding::Mode::none
                 : unit == "share" ? Binding::Mode::shares
                                   : Binding::Mode::objects;
  binding.width = 0;
  bool understood = binding.level != Level::unset || binding.mode != Binding::Mode::objects;
  for (const std::string_view modifier : split(rest, ":,")) {
    if (modifier == "ordered") {
      binding.level = Level::core;
    } else if (modifier == "omp") {
      binding.width = Binding::kOpenMpWidth;
    } else if (parse_integer(modifier)) {
      binding.width = parse_count(modifier, "--bind-to's width");
    } else {
      understood &= is_among(modifier, "overload-allowed if-supported");
    }
  }
  if (!understood) {
    fail(Fault::invalid_argument,
         "--bind-to takes none, share[:N], user:CPUS,... or LEVEL[:N], where LEVEL is {}; not '{}'",
         kLevelsShown, excerpt(policy));
  }
}

std::vector<PinnedRank> parse_rank_file(std::string_view text, std::string_view path) {
  std::map<int, PinnedRank> by_rank;
  for_each_line(text, path, [&](std::string_view line) {
    const std::vector<std::string> words = setting_words(line);
    if (words.empty()) return;
    const auto [number, host] = cut(words.size() > 2 ? words[1] : std::string_view(), '=');
    const int rank = parse_integer(number).value_or(-1);
    if (rank < 0 || rank >= kMaxRanks || lower_case(words[0]) != "rank" ||
        !is_among(lower_case(cut(words[2], '=').first), "slot slots")) {
      fail(Fault::invalid_argument, "expected a line like 'rank 0=a slot=1:0-2', not '{}'",
           excerpt(line));
    }
    if (!host.starts_with("+n") || !parse_integer(host.substr(2))) check_host_name(host);
    std::string cores(cut(words[2], '=').second);
    for (std::size_t word = 3; word < words.size(); ++word) {
      cores += (cores.ends_with(',') ? "" : " ") + words[word];
    }
    if (!by_rank.try_emplace(rank, PinnedRank{std::string(host), parse_cpu_list(cores)}).second) {
      fail(Fault::invalid_argument, "rank {} is placed twice", rank);
    }
  });
  std::vector<PinnedRank> ranks;
  for (auto& [rank, pinned] : by_rank) {
    if (rank == std::ssize(ranks)) ranks.push_back(std::move(pinned));
  }
  if (ranks.empty() || ranks.size() < by_rank.size()) {
    fail(Fault::invalid_argument, "{} does not place rank {}", path, ranks.size());
  }
  return ranks;
}

std::vector<PinnedRank> read_rank_file(const std::string& path) {
  return parse_rank_file(read_text_file(path, "rank file"), path);
}

}  // namespace minimpi::launcher
