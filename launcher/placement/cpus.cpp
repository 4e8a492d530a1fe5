#include "launcher/placement/cpus.hpp"

#include <algorithm>
#include <map>

#include "launcher/output/text.hpp"
#include "launcher/placement/hosts.hpp"
#include "runtime/error.hpp"

namespace minimpi::launcher {
namespace {

using Cpus = std::vector<Cpu>;
using Mode = Binding::Mode;

void append(Cpus& to, const Cpus& more) { to.insert(to.end(), more.begin(), more.end()); }

// Groups the CPUs by the object that they are part of, in the order in which those first appear.
std::vector<Cpus> objects_of(const Cpus& cpus, Level level) {
  std::vector<Cpus> objects;
  std::map<int, std::size_t> index;
  for (const Cpu& cpu : cpus) {
    if (cpu.in(level) == Cpu::kNowhere) {
      fail(Fault::invalid_argument, "this host has no {}; place ranks by numa or socket",
           name_of(level));
    }
    const auto [entry, is_new] = index.try_emplace(cpu.in(level), objects.size());
    (is_new ? objects.emplace_back() : objects[entry->second]).push_back(cpu);
  }
  return objects;
}

// What PE=, a rank file and a list of CPUs count.
Level counted_level(const Binding& binding) {
  return binding.counts_threads || binding.level == Level::hwthread ? Level::hwthread : Level::core;
}

const Cpus& numbered_object(const std::vector<Cpus>& objects, int number, Level level) {
  if (number >= std::ssize(objects)) {
    fail(Fault::invalid_argument, "there is no {} {} to bind to; the last one to use here is {}",
         name_of(level), number, objects.size() - 1);
  }
  return objects[number];
}

Cpus listed_cpus(const Cpus& cpus, const CpuList& list, Level level) {
  Cpus listed;
  for (const CpuRange& range : list) {
    const Cpus socket =
        range.socket == CpuRange::kAny
            ? cpus
            : numbered_object(objects_of(cpus, Level::socket), range.socket, Level::socket);
    const std::vector<Cpus> objects = objects_of(socket, level);
    const auto last = range.last == CpuRange::kAny ? std::ssize(objects) - 1 : range.last;
    for (int number = range.first; number <= last; ++number) {
      append(listed, numbered_object(objects, number, level));
    }
  }
  return listed;
}

Cpus numbered_cpus(const Cpus& cpus, const CpuList& list) {
  Cpus found;
  for (const CpuRange& range : list) {
    if (range.last == CpuRange::kAny) return cpus;
    for (int number = range.first; number <= range.last; ++number) {
      const auto cpu = std::ranges::find(cpus, number, &Cpu::number);
      if (cpu == cpus.end()) {
        fail(Fault::invalid_argument, "CPU {} is not among those that this job may use", number);
      }
      found.push_back(*cpu);
    }
  }
  return found;
}

Cpus usable_cpus(const Machine& machine, const Binding& binding) {
  return binding.usable.empty() ? machine.cpus
                                : listed_cpus(machine.cpus, binding.usable, counted_level(binding));
}

std::vector<Cpus> domains_of(const Cpus& cpus, const Binding& binding) {
  if (binding.domain == Level::unset) return {cpus};
  // A rank of several cores needs as many in its domain.
  const bool is_one_cpu = binding.domain <= counted_level(binding);
  const std::size_t width = std::max(binding.domain_width, is_one_cpu ? binding.cpus_per_rank : 1);
  const std::vector<Cpus> objects = objects_of(cpus, binding.domain);
  std::vector<Cpus> domains(std::max<std::size_t>(objects.size() / width, 1));
  for (std::size_t each = 0; each < std::min(objects.size(), domains.size() * width); ++each) {
    append(domains[each / width], objects[each]);
  }
  return domains;
}

std::vector<Cpus> deal_objects(const Cpus& cpus, const Binding& binding, std::size_t ranks) {
  const Level level = binding.cpus_per_rank != 0      ? counted_level(binding)
                      : binding.level != Level::unset ? binding.level
                                                      : binding.domain;
  const std::size_t width =
      binding.cpus_per_rank != 0 ? binding.cpus_per_rank : std::max(binding.width, 1);
  // For each domain, the whole objects that reach into it.
  std::vector<std::vector<Cpus>> choices;
  std::map<int, Cpus> whole;
  for (const Cpus& object : objects_of(cpus, level)) whole[object.front().in(level)] = object;
  for (const Cpus& domain : domains_of(cpus, binding)) {
    std::vector<Cpus>& objects = choices.emplace_back(objects_of(domain, level));
    for (Cpus& object : objects) object = whole[object.front().in(level)];
    if (width <= objects.size()) continue;
    fail(Fault::invalid_argument, "each rank is to get {} {}s, but a {} has only {} for this job",
         width, name_of(level), binding.domain == Level::unset ? "host" : name_of(binding.domain),
         objects.size());
  }
  std::vector<Cpus> bound(ranks);
  std::vector<std::size_t> taken(choices.size());
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const std::size_t domain = rank / std::max(binding.ranks_per_domain, 1) % choices.size();
    for (std::size_t each = 0; each < width; ++each) {
      append(bound[rank], choices[domain][taken[domain]++ % choices[domain].size()]);
    }
  }
  return bound;
}

// Whole cores if there are enough of them. `most_threads` cuts each share short, unless it is 0.
std::vector<Cpus> equal_shares(const Cpus& cpus, std::size_t ranks, std::size_t most_threads) {
  std::vector<Cpus> objects = objects_of(cpus, Level::core);
  if (objects.size() < ranks) objects = objects_of(cpus, Level::hwthread);
  std::vector<Cpus> bound(ranks);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const std::size_t first = rank * objects.size() / ranks;
    const std::size_t end = std::max((rank + 1) * objects.size() / ranks, first + 1);
    for (std::size_t each = first; each < end; ++each) append(bound[rank], objects[each]);
    if (most_threads != 0) bound[rank].resize(std::min(bound[rank].size(), most_threads));
  }
  return bound;
}

void renumber(std::vector<Cpus>& bound, Level level) {
  std::multimap<std::pair<int, int>, Cpus> sorted;  // by round, then by object
  std::map<int, int> rounds;
  for (Cpus& cpus : bound) {
    const int object = cpus.front().in(level);
    sorted.emplace(std::pair(level > Level::core ? rounds[object]++ : 0, object), std::move(cpus));
  }
  bound.clear();
  for (auto& [key, cpus] : sorted) bound.push_back(std::move(cpus));
}

bool implies_objects(const Binding& binding) {
  return binding.domain != Level::unset || binding.cpus_per_rank != 0 ||
         binding.level != Level::unset;
}

std::vector<Cpus> cpus_by_rank(const Cpus& cpus, Binding binding, std::size_t ranks, bool openmp) {
  if (binding.mode == Mode::unset) {
    // As in Open MPI, a mapping alone does not bind ranks that would have to share CPUs.
    const bool fits = binding.cpus_per_rank != 0 || ranks <= cpus.size();
    binding.mode = implies_objects(binding) && fits ? Mode::objects
                   : openmp                         ? Mode::shares
                                                    : Mode::none;
    // OpenMP would put the threads of all the ranks of a domain on the same cores.
    if (openmp && binding.mode == Mode::objects && binding.cpus_per_rank == 0 &&
        binding.domain > Level::core) {
      const std::size_t domains = domains_of(cpus, binding).size();
      const std::size_t in_each =
          std::max<std::size_t>(binding.ranks_per_domain, (ranks + domains - 1) / domains);
      std::size_t cores = cpus.size();
      for (const Cpus& domain : domains_of(cpus, binding)) {
        cores = std::min(cores, objects_of(domain, counted_level(binding)).size());
      }
      binding.cpus_per_rank = static_cast<int>(std::max<std::size_t>(cores / in_each, 1));
    }
  }
  if (binding.mode == Mode::objects) return deal_objects(cpus, binding, ranks);
  if (binding.mode == Mode::shares) return equal_shares(cpus, ranks, binding.width);
  if (binding.mode == Mode::none) return std::vector(binding.usable.empty() ? 0 : ranks, cpus);
  std::vector<Cpus> bound;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const CpuList& place = binding.places.at(rank % binding.places.size());
    bound.push_back(binding.mode == Mode::numbers
                        ? numbered_cpus(cpus, place)
                        : listed_cpus(cpus, place, counted_level(binding)));
  }
  return bound;
}

}  // namespace

bool may_bind(const Binding& binding, bool openmp_pins_threads) {
  if (!binding.usable.empty()) return true;
  return binding.mode == Mode::unset ? implies_objects(binding) || openmp_pins_threads
                                     : binding.mode != Mode::none;
}

std::vector<std::vector<int>> bind_ranks(const Machine& machine, const Binding& binding,
                                         std::size_t ranks, bool openmp_pins_threads) {
  std::vector<Cpus> bound =
      cpus_by_rank(usable_cpus(machine, binding), binding, ranks, openmp_pins_threads);
  if (binding.rank_by != Level::unset && binding.places.empty()) renumber(bound, binding.rank_by);
  std::vector<std::vector<int>> numbers;
  for (const Cpus& cpus : bound) {
    std::vector<int>& own = numbers.emplace_back();
    for (const Cpu& cpu : cpus) own.push_back(cpu.number);
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
  }
  return numbers;
}

int count_places(const Machine& machine, const Binding& binding) {
  std::size_t places = 0;
  for (const Cpus& domain : domains_of(usable_cpus(machine, binding), binding)) {
    places += binding.ranks_per_domain != 0 ? binding.ranks_per_domain
                                            : objects_of(domain, counted_level(binding)).size() /
                                                  std::max(binding.cpus_per_rank, 1);
  }
  // If not even one rank fits, binding it says why.
  return static_cast<int>(std::clamp<std::size_t>(places, 1, kMaxRanks));
}

}  // namespace minimpi::launcher
