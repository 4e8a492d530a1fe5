#include "launcher/placement/slots.hpp"

#include <algorithm>
#include <map>

#include "launcher/output/text.hpp"
#include "launcher/placement/cpus.hpp"
#include "launcher/placement/survey.hpp"
#include "runtime/error.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi::launcher {
namespace {

// Places in `hosts`: each host's slots together, or one of each in turn.
std::vector<std::size_t> slot_order(const Hosts& hosts, bool round_the_hosts) {
  std::vector<std::pair<std::size_t, int>> left;
  for (const Host& host : hosts) left.emplace_back(left.size(), host.slots);
  std::vector<std::size_t> order;
  // One slot past the limit is enough to tell that a job is too large.
  while (!left.empty() && order.size() <= kMaxRanks) {
    for (auto& [host, slots] : left) {
      const int taken = round_the_hosts ? 1 : slots;
      if (order.size() <= kMaxRanks) order.insert(order.end(), taken, host);
      slots -= taken;
    }
    std::erase_if(left, [](const auto& each) { return each.second == 0; });
  }
  return order;
}

// A slot often stands for one core. Ranks of several cores then fill a host before its slots end.
bool slots_may_lack_cores(const Hosts& hosts, const Binding& binding) {
  const Hosts distinct = merged(hosts);
  return binding.cpus_per_rank > 1 && may_bind(binding, false) && distinct.size() > 1 &&
         std::ranges::any_of(distinct, [](const Host& host) { return host.slots > 1; });
}

bool names_this_host(const Host& host) {
  return is_this_host(host) || cut(host.name, '.').first == own_host_name();
}

}  // namespace

Slots::Slots(const Hosts& hosts, const Options& options) : placement_(options.placement) {
  if (!placement_.pinned.empty()) {
    follow_rank_file(merged(hosts));
    return;
  }
  const bool keeps_repeats =
      placement_.in_listed_order && !placement_.map_by_host && options.ranks_per_host == 0 &&
      placement_.binding.ranks_per_domain == 0 && !slots_may_lack_cores(hosts, placement_.binding);
  hosts_ = keeps_repeats ? hosts : merged(hosts);
  if (hosts_.empty()) {
    const int cpus = static_cast<int>(os::allowed_cpus().count());
    hosts_ = {{own_host_name(), std::max(cpus / std::max(placement_.binding.cpus_per_rank, 1), 1)}};
  }
  if (placement_.skips_this_host) std::erase_if(hosts_, names_this_host);
  if (hosts_.empty())
    fail(Fault::invalid_argument, "--nolocal leaves no host; name others with -H");
  count_slots(options);
  order_ = slot_order(hosts_, placement_.map_by_host);
}

void Slots::follow_rank_file(const Hosts& hosts) {
  std::map<std::string_view, int> ports;
  for (const Host& host : hosts) ports.emplace(host.name, host.port);
  for (const PinnedRank& rank : placement_.pinned) {
    order_.push_back(hosts_.size());
    if (!rank.host.starts_with('+')) {
      hosts_.push_back({rank.host, 1, ports[rank.host]});
      continue;
    }
    const std::size_t place = parse_integer(rank.host.substr(2)).value_or(-1);
    if (place >= std::max<std::size_t>(hosts.size(), 1)) {
      fail(Fault::invalid_argument, "the rank file names host {}, but the job has only {}",
           rank.host, std::max<std::size_t>(hosts.size(), 1));
    }
    hosts_.push_back(hosts.empty() ? Host{own_host_name()} : hosts[place]);
  }
}

void Slots::count_slots(const Options& options) {
  if (options.ranks_per_host != 0) {
    for (Host& host : hosts_) host.slots = options.ranks_per_host;
  } else if (placement_.binding.ranks_per_domain != 0 ||
             slots_may_lack_cores(hosts_, placement_.binding)) {
    const std::vector<int> places = survey_places(options, hosts_);
    for (std::size_t host = 0; host < hosts_.size(); ++host) {
      int& slots = hosts_[host].slots;
      slots =
          placement_.binding.ranks_per_domain != 0 ? places[host] : std::min(slots, places[host]);
    }
  }
}

std::vector<const Host*> Slots::take(std::size_t& next, std::size_t count) const {
  const bool is_pinned = !placement_.pinned.empty();
  const bool exceeds = next + count > size();
  if (exceeds && (is_pinned || placement_.excess == Placement::Excess::refused)) {
    fail(Fault::invalid_argument, "the job has {} ranks, but {} only {}", next + count,
         is_pinned ? "the rank file places" : "may not oversubscribe, and its slots are", size());
  }
  std::vector<const Host*> taken;
  while (taken.size() < count) taken.push_back(&hosts_[order_[next++ % size()]]);
  const bool in_blocks =
      exceeds && placement_.excess == Placement::Excess::in_blocks && !placement_.map_by_host;
  if (is_pinned || (placement_.numbering == Placement::Numbering::as_mapped && !in_blocks)) {
    return taken;
  }

  // Each host keeps as many ranks, but they get other numbers.
  Hosts shares;
  std::map<std::pair<std::string_view, int>, const Host*> by_name;
  for (const Host* host : taken) {
    shares.push_back({host->name, 1, host->port});
    by_name.emplace(std::pair<std::string_view, int>(host->name, host->port), host);
  }
  shares = merged(shares);
  taken.clear();
  const bool round = placement_.numbering == Placement::Numbering::round_the_hosts;
  for (const std::size_t host : slot_order(shares, round)) {
    taken.push_back(by_name.at({shares[host].name, shares[host].port}));
  }
  return taken;
}

}  // namespace minimpi::launcher
