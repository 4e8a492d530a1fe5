#include "runtime/bootstrap/card.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <map>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/net/secret.hpp"

namespace minimpi {
namespace {

// Those of RFC 4648 that are safe in URLs. Each stands for 6 bits.
constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// Numbers distinct keys from 0, in the order in which they first come.
template <class Key>
int number_of(std::map<Key, int>& numbers, const Key& key) {
  return numbers.try_emplace(key, static_cast<int>(numbers.size())).first->second;
}

// Some ranks of one machine, and the CPUs that they have between them.
struct CpuUsers {
  void add(const Location& rank) {
    ++ranks;
    if (rank.cpus.size() > cpus.size()) cpus.resize(rank.cpus.size());
    for (std::size_t byte = 0; byte < rank.cpus.size(); ++byte) cpus[byte] |= rank.cpus[byte];
  }
  int cpu_count() const {
    int count = 0;
    for (const char byte : cpus) count += std::popcount(static_cast<unsigned char>(byte));
    return count;
  }

  int ranks = 0;
  std::string cpus;
};

// A quota binds only the ranks of its own control group, such as one container.
struct QuotaGroup : CpuUsers {
  int usable() const { return std::min(quota, cpu_count()); }
  bool rationed() const { return std::min(ranks, cpu_count()) > quota; }

  int quota = INT_MAX;
};

struct MachineUse : CpuUsers {
  int usable() const {
    int sum = 0;
    for (const auto& entry : groups) sum += entry.second.usable();
    return std::min(sum, cpu_count());
  }
  // More ranks could be running than there are CPUs. Those held back by a quota take none.
  bool crowded() const {
    int running = 0;
    for (const auto& [id, group] : groups) running += std::min(group.ranks, group.quota);
    return running > cpu_count();
  }

  std::map<std::uint64_t, QuotaGroup> groups;  // the ranks with no quota are group 0
};

JobLayout lay_out_job(const std::vector<Location>& ranks) {
  JobLayout layout;
  layout.settings_digest = ranks.front().settings_digest;
  std::map<std::uint64_t, int> machine_numbers;
  std::map<std::pair<int, std::uint64_t>, int> network_numbers;
  std::vector<int> network_of;
  std::vector<int> machine_of;
  std::vector<MachineUse> machines;
  for (const Location& rank : ranks) {
    if (layout.dissenter == 0 && rank.settings_digest != layout.settings_digest) {
      layout.dissenter = static_cast<Rank>(network_of.size());
    }
    layout.guessed |= rank.network == 0;
    const int machine = number_of(machine_numbers, rank.machine);
    network_of.push_back(number_of(network_numbers, {machine, rank.network}));
    machine_of.resize(network_numbers.size(), machine);
    machines.resize(machine_numbers.size());
    machines[machine].add(rank);
    QuotaGroup& group = machines[machine].groups[rank.quota.group];
    group.add(rank);
    if (rank.quota.cpus != 0) group.quota = rank.quota.cpus;
  }
  std::vector<bool> crowded;
  for (const MachineUse& machine : machines) {
    layout.cpus += machine.usable();
    crowded.push_back(machine.crowded());
  }
  // Ranks that may share memory must agree on their load, since it selects their collectives.
  std::vector<int> load_of(machine_of.size(), JobLayout::free);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    int& load = load_of[network_of[rank]];
    const int machine = machine_of[network_of[rank]];
    if (crowded[machine]) load = std::max<int>(load, JobLayout::crowded);
    if (machines[machine].groups[ranks[rank].quota.group].rationed()) load = JobLayout::rationed;
  }
  layout.network_of = CompressedSequence(network_of);
  layout.machine_of = CompressedSequence(machine_of);
  layout.load_of = CompressedSequence(load_of);
  return layout;
}

HostLayout lay_out_hosts(const std::vector<Rank>& owners) {
  std::map<Rank, int> host_numbers;
  std::vector<int> host_of;
  for (const Rank owner : owners) host_of.push_back(number_of(host_numbers, owner));
  return {CompressedSequence(host_of), static_cast<int>(host_numbers.size())};
}

template <class Card>
std::vector<Card> unpack_each(std::span<const std::string> cards) {
  std::vector<Card> unpacked;
  for (const std::string& card : cards) unpacked.push_back(control::unpack<Card>(card));
  return unpacked;
}

}  // namespace

Location Location::of_this_process(std::uint64_t settings_digest) {
  Location own{0, os::network_namespace(), settings_digest, os::cpu_quota(), {}};
  std::string machine = os::boot_id();
  if (machine.empty() || own.network == 0) {
    std::array<char, HOST_NAME_MAX + 1> name{};
    ::gethostname(name.data(), HOST_NAME_MAX);
    machine = name.data();
    own.network = 0;
  }
  own.machine = digest_of(machine);
  for (const int cpu : os::allowed_cpu_numbers()) {
    own.cpus.resize(cpu / 8 + 1);
    own.cpus[cpu / 8] |= static_cast<char>(1 << cpu % 8);
  }
  return own;
}

std::string summarize(Round round, std::span<const std::string> cards) {
  if (round == Round::locations) return control::pack(lay_out_job(unpack_each<Location>(cards)));
  if (round == Round::memory) return control::pack(lay_out_hosts(unpack_each<Rank>(cards)));
  return {};
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  unsigned bits = 0;
  int count = 0;  // of the low bits, that are yet to be written
  for (const unsigned char byte : bytes) {
    bits = bits << 8 | byte;
    for (count += 8; count >= 6; count -= 6) text += kBase64Digits[bits >> (count - 6) & 63];
  }
  if (count != 0) text += kBase64Digits[bits << (6 - count) & 63];
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes;
  unsigned bits = 0;
  int count = 0;
  for (const char digit : text) {
    const std::size_t value = kBase64Digits.find(digit);
    if (value == std::string_view::npos) fail(Fault::protocol, "a rank's card is unreadable");
    bits = bits << 6 | value;
    for (count += 6; count >= 8; count -= 8) bytes += static_cast<char>(bits >> (count - 8));
  }
  return bytes;
}

}  // namespace minimpi
