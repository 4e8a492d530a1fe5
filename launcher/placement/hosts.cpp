#include "launcher/placement/hosts.hpp"

#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <map>

#include "launcher/options/text_file.hpp"
#include "launcher/output/text.hpp"
#include "runtime/error.hpp"
#include "runtime/os/addresses.hpp"

namespace minimpi::launcher {
namespace {

constexpr std::size_t kMaxNameLength = 255;

class HostCollector {
 public:
  void add(const Host& host) {
    check_host_name(host.name);
    if (hosts_.size() == kMaxRanks) fail(Fault::invalid_argument, "over {} hosts", kMaxRanks);
    hosts_.push_back(host);
  }

  Hosts finish(std::string_view origin) {
    if (hosts_.empty()) fail(Fault::invalid_argument, "{} names no host", origin);
    return std::move(hosts_);
  }

 private:
  Hosts hosts_;
};

std::string_view without_user(std::string_view name) { return name.substr(name.find('@') + 1); }

// It may have a user in front and an interface behind.
bool is_ipv6_address(std::string_view text) {
  const std::string address(cut(without_user(text), '%').first);
  in6_addr parsed{};
  return inet_pton(AF_INET6, address.c_str(), &parsed) == 1;
}

// "name" or "name:4". An IPv6 address stands in brackets if a count follows.
Host parse_host(std::string_view text) {
  std::string_view name = text;
  std::string_view count;
  if (const std::size_t end = text.find(']'); text.starts_with('[') && end != text.npos) {
    name = text.substr(1, end - 1);
    count = text.substr(end + 1);
  } else if (const auto colons = std::ranges::count(text, ':'); colons == 1) {
    name = text.substr(0, text.find(':'));
    count = text.substr(name.size());
  }
  const bool has_colon = name.find(':') != name.npos;
  if ((has_colon && !is_ipv6_address(name)) || (!count.empty() && count.front() != ':')) {
    fail(Fault::invalid_argument, "'{}' is neither NAME nor NAME:SLOTS", excerpt(text));
  }
  return {std::string(name), count.empty() ? 1 : parse_count(count.substr(1), "slots"), 0,
          !count.empty()};
}

void add_host_line(HostCollector& hosts, std::string_view line) {
  const std::vector<std::string> words = setting_words(line);
  if (words.empty()) return;
  Host host = parse_host(words.front());
  for (std::size_t i = 1; i < words.size(); ++i) {
    const auto [key, value] = cut(words[i], '=');
    if (is_among(key, "slots cpu count")) {
      host.slots = parse_count(value, key);
      host.has_count = true;
    } else if (key == "max_slots" || key == "max-slots") {
      host.max_slots = parse_count(value, key);
      if (!std::exchange(host.has_count, true)) host.slots = host.max_slots;
    } else if (key == "port") {
      host.port = parse_count(value, key);
    } else if (is_among(key, "user username")) {
      host.name = fmt::format("{}@{}", value, host.name);
    } else if (is_among(key, "ifhn binding")) {
      fail(Fault::invalid_argument, "{}= is not supported; use {}", key,
           key == "ifhn" ? "--set tcp.interface=SUBNET" : "--bind-to or --rankfile");
    } else {
      fail(Fault::invalid_argument, "expected slots=N or port=N after the host name, not '{}'",
           excerpt(words[i]));
    }
  }
  hosts.add(host);
}

// "01-03,7" is 01, 02, 03 and 7.
std::vector<std::string> expand_ranges(std::string_view ranges) {
  const auto number = [&](std::string_view digits) {
    const std::optional<int> value = parse_integer(digits);
    if (!value || *value < 0) fail(Fault::invalid_argument, "bad range '{}'", excerpt(ranges));
    return long{*value};
  };
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ",")) {
    const auto [first, rest] = cut(range, '-');
    const long last = number(range == first ? first : rest);
    for (long value = number(first); value <= last; ++value) {
      if (numbers.size() == kMaxRanks) fail(Fault::invalid_argument, "over {} hosts", kMaxRanks);
      numbers.push_back(fmt::format("{:0{}}", value, std::min(first.size(), kMaxNameLength)));
    }
  }
  return numbers;
}

// Takes one name pattern, such as "rack[1-2]n[1-4]", off the front of the list.
std::vector<std::string> take_node_pattern(std::string_view& list) {
  std::vector<std::string> names = {""};
  while (!list.empty() && list.front() != ',') {
    std::vector<std::string> endings;
    if (list.front() == '[') {
      const std::size_t end = list.find(']');
      if (end == list.npos) fail(Fault::invalid_argument, "no ] in '{}'", excerpt(list));
      endings = expand_ranges(list.substr(1, end - 1));
      list.remove_prefix(end + 1);
    } else {
      endings.emplace_back(list.substr(0, list.find_first_of("[,")));
      list.remove_prefix(endings.front().size());
    }
    if (names.size() * endings.size() > kMaxRanks) {
      fail(Fault::invalid_argument, "over {} hosts", kMaxRanks);
    }
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& ending : endings) check_host_name(longer.emplace_back(name + ending));
    }
    names = std::move(longer);
  }
  if (!list.empty()) list.remove_prefix(1);
  return names;
}

// "4(x3),2" is 4, 4, 4 and 2.
std::vector<int> expand_task_counts(std::string_view list) {
  std::vector<int> counts;
  for (const std::string_view item : split(list, ",")) {
    const auto [count, repeat] = cut(item, '(');
    const bool repeats = repeat.starts_with('x') && repeat.ends_with(')');
    counts.insert(counts.end(),
                  repeats ? parse_count(repeat.substr(1, repeat.size() - 2), "a repeat count") : 1,
                  parse_count(repeats ? count : item, "a task count"));
    if (counts.size() > kMaxRanks) fail(Fault::invalid_argument, "over {} hosts", kMaxRanks);
  }
  return counts;
}

}  // namespace

Hosts merged(const Hosts& hosts) {
  Hosts once;
  std::map<std::pair<std::string_view, int>, std::size_t> index;
  for (const Host& host : hosts) {
    const auto [entry, is_new] = index.try_emplace({host.name, host.port}, once.size());
    if (is_new) once.push_back({.name = host.name, .slots = 0, .port = host.port, .max_slots = 0});
    Host& sum = once[entry->second];
    sum.slots = std::min(sum.slots + host.slots, kMaxRanks);
    sum.max_slots = std::min(sum.max_slots + host.max_slots, kMaxRanks);
  }
  return once;
}

Hosts chosen_from(const Hosts& file, const Hosts& list) {
  std::map<std::string_view, Hosts> by_name;
  for (const Host& host : file) by_name[without_user(host.name)].push_back(host);
  Hosts chosen;
  for (const Host& host : list) {
    const auto entry = by_name.find(without_user(host.name));
    if (entry == by_name.end()) {
      fail(Fault::invalid_argument, "-H chooses among the host file's hosts, and {} is not in it",
           host.name);
    }
    const Hosts& lines = entry->second;
    if (host.has_count) {
      chosen.push_back(merged(lines).front());
      chosen.back().slots = host.slots;
    } else if (std::ranges::count(chosen, lines.front().name, &Host::name) == 0) {
      chosen.insert(chosen.end(), lines.begin(), lines.end());
    }
  }
  return chosen;
}

void check_host_name(std::string_view name) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-._:@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (name.empty() || name.size() > kMaxNameLength || name.front() == '-' || name.back() == '@' ||
      !std::ranges::all_of(name, allowed)) {
    fail(Fault::invalid_argument, "'{}' is not a host name", excerpt(name));
  }
}

bool is_this_host(const Host& host) {
  const std::string own = own_host_name();
  if (host.name == own || host.name == cut(own, '.').first) return true;
  // A port on this host's address may lead into a container.
  return host.port == 0 && (host.name == "localhost" || os::is_own_address(host.name));
}

std::string own_host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

int parse_count(std::string_view text, std::string_view what) {
  const std::optional<int> count = parse_integer(text);
  if (!count || *count < 1 || *count > kMaxRanks) {
    fail(Fault::invalid_argument, "{} must be a number from 1 to {}, not '{}'", what, kMaxRanks,
         excerpt(text));
  }
  return *count;
}

Hosts parse_host_list(std::string_view list) {
  HostCollector hosts;
  for (const std::string_view item : split(list, ", \t\r\n")) hosts.add(parse_host(item));
  return hosts.finish("the host list");
}

Hosts parse_host_file(std::string_view text, std::string_view path) {
  HostCollector hosts;
  for_each_line(text, path, [&](std::string_view line) { add_host_line(hosts, line); });
  return hosts.finish(path);
}

Hosts read_host_file(const std::string& path) {
  return parse_host_file(read_text_file(path, "host file"), path);
}

Hosts parse_slurm_hosts(std::string_view node_list, std::string_view tasks_per_node) {
  const std::vector<int> counts = expand_task_counts(tasks_per_node);
  HostCollector hosts;
  std::size_t nodes = 0;
  while (!node_list.empty() && nodes <= counts.size()) {
    for (const std::string& name : take_node_pattern(node_list)) {
      if (nodes < counts.size()) hosts.add({name, counts[nodes]});
      ++nodes;
    }
  }
  if (nodes != counts.size()) {
    fail(Fault::invalid_argument, "Slurm's node list does not match its task counts '{}'",
         excerpt(tasks_per_node));
  }
  return hosts.finish("Slurm's node list");
}

Hosts slurm_allocation() {
  const std::string_view nodes = variable("SLURM_JOB_NODELIST");
  if (nodes.empty()) return {};
  // Inside a step the task counts are the step's, and may cover only some of the job's nodes.
  const std::string_view tasks = variable("SLURM_TASKS_PER_NODE");
  const std::string_view cpus = variable("SLURM_JOB_CPUS_PER_NODE");
  const bool partial = expand_task_counts(tasks).size() < expand_task_counts(cpus).size();
  return parse_slurm_hosts(nodes, partial ? cpus : tasks);
}

}  // namespace minimpi::launcher
