#include "launcher/hosts.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>

#include "launcher/text.hpp"
#include "runtime/error.hpp"

namespace minimpi::launcher {
namespace {

constexpr std::size_t kMaxHostFileBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxNameLength = 255;

// A name goes onto ssh's command line, where it must not pass for an option or shell syntax.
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

class HostCollector {
 public:
  void add(const Host& host) {
    check_host_name(host.name);
    const auto [entry, is_new] = index_.try_emplace(host.name, hosts_.size());
    if (is_new) hosts_.push_back({host.name, 0});
    if (hosts_.size() > kMaxRanks) fail(Fault::invalid_argument, "over {} hosts", kMaxRanks);
    int& slots = hosts_[entry->second].slots;
    slots = std::min(slots + host.slots, kMaxRanks);
  }

  Hosts finish(std::string_view origin) {
    if (hosts_.empty()) fail(Fault::invalid_argument, "{} names no host", origin);
    return std::move(hosts_);
  }

 private:
  Hosts hosts_;
  std::map<std::string, std::size_t> index_;
};

// It may have a user in front and an interface behind.
bool is_ipv6_address(std::string_view text) {
  const std::string address(cut(text.substr(text.find('@') + 1), '%').first);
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
  return {std::string(name), count.empty() ? 1 : parse_count(count.substr(1), "slots")};
}

// Spaces around : and = carry no meaning.
std::vector<std::string> host_line_words(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view word : split(line, " \t")) {
    const bool continues = !words.empty() && !words.back().ends_with("::") &&
                           (words.back().ends_with('=') || words.back().ends_with(':') ||
                            word.starts_with('=') || word.starts_with(':'));
    (continues ? words.back() : words.emplace_back()) += word;
  }
  return words;
}

void add_host_line(HostCollector& hosts, std::string_view line) {
  const std::vector<std::string> words = host_line_words(line.substr(0, line.find('#')));
  if (words.empty()) return;
  Host host = parse_host(words.front());
  bool has_slots = words.front() != host.name && !words.front().ends_with(']');
  for (std::size_t i = 1; i < words.size(); ++i) {
    const auto [key, value] = cut(words[i], '=');
    if (key == "slots" || key == "cpu") {
      host.slots = parse_count(value, key);
      has_slots = true;
    } else if (key == "max_slots" || key == "max-slots") {
      const int most = parse_count(value, key);
      if (!has_slots) host.slots = most;
    } else {
      fail(Fault::invalid_argument, "expected slots=N after the host name, not '{}'",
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
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != text.npos) {
    fail(Fault::invalid_argument, "{} is not plain text; if it is UTF-16, save it as UTF-8", path);
  }
  HostCollector hosts;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
    try {
      add_host_line(hosts, line);
    } catch (const Error& error) {
      fail(Fault::invalid_argument, "{}, line {}: {}", path, number, error.what());
    }
  }
  return hosts.finish(path);
}

Hosts read_host_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char letter = 0; text.size() <= kMaxHostFileBytes && file.get(letter);) text += letter;
  if (text.size() > kMaxHostFileBytes) {
    fail(Fault::invalid_argument, "host file {} is over {} MiB", path, kMaxHostFileBytes >> 20);
  }
  if (!file.eof()) {
    fail(Fault::invalid_argument, "cannot read host file {}: {}", path, std::strerror(errno));
  }
  return parse_host_file(text, path);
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
