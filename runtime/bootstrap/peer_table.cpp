#include "runtime/bootstrap/peer_table.hpp"

#include <poll.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/net/authenticated_listener.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi {

std::string shared_settings(const Settings& settings) {
  std::string list;
  for (const Setting& row : settings.table()) {
    const auto given = settings.given().find(row.key);
    if (row.shared && given != settings.given().end() && given->second.value != row.fallback) {
      list += fmt::format("{}{}={}", list.empty() ? "" : ",", row.key, given->second.value);
    }
  }
  return list.empty() ? "none" : list;
}

namespace {

JobLayout exchange_locations(Bootstrap& bootstrap, const Location& own, const Settings& settings) {
  auto job = control::unpack<JobLayout>(bootstrap.exchange(Round::locations, control::pack(own)));
  job.network_of.check(bootstrap.size());
  if (job.dissenter != 0) {
    fail(Fault::invalid_setting,
         "ranks {} and {} disagree on settings that all ranks must share; rank {} has changed: {}",
         bootstrap.rank(), own.settings_digest == job.settings_digest ? job.dissenter : 0,
         bootstrap.rank(), shared_settings(settings));
  }
  return job;
}

// The ranks that should be able to share memory with `own`, itself included.
std::vector<Rank> likely_sharers(const PeerTable& peers, Rank own, const Settings& settings) {
  if (settings.text("transport") == "tcp") return {own};
  std::vector<Rank> ranks = peers.job.network_of.indices_of(peers.own_network);
  if (const std::uint64_t hosts = settings.integer("test.hosts")) {
    std::erase_if(ranks, [&](Rank rank) { return rank % hosts != own % hosts; });
  }
  if (ranks.size() > shm::kMostRanks) {
    fail(Fault::invalid_count, "{} ranks are on one host, and the limit is {}", ranks.size(),
         shm::kMostRanks);
  }
  return ranks;
}

// Passes a host's memory from the rank that made it to the others, as a descriptor over a Unix
// socket. The socket's name follows from the secret, so no rank needs to be told it.
class MemoryHandover {
 public:
  // Listens at once, since others may call before this rank knows that the memory is its to make.
  MemoryHandover(const Bootstrap::Membership& own, ServiceThread& service)
      : identity_{own.identity.secret, own.identity.rank, /*same_user_only=*/true},
        limit_(own.limit),
        listener_(service, socket_of(identity_.rank)) {}

  // An empty descriptor tells the callers that there is no memory.
  const os::Descriptor& offer(os::Descriptor memory, Rank callers) {
    memory_ = std::move(memory);
    listener_.open(identity_, callers,
                   {[](Rank) { return handshake::Answer::admitted; },
                    [this](Rank, const AuthenticatedSocket& connection) {
                      os::send_descriptor(connection.get(), memory_);
                    }});
    return memory_;
  }

  const os::Descriptor& fetch(Rank owner) {
    const auto overdue = [&] {
      return Error(Fault::deadline, fmt::format("rank {} did not answer in time", owner), owner);
    };
    const DialResult result = dial({{socket_of(owner)}, identity_, owner}, limit_, overdue);
    if (!result.connection) fail(Fault::system, "cannot reach rank {} ({})", owner, result.detail);
    limit_.await(result.connection.get(), POLLIN, overdue);
    memory_ = os::receive_descriptor(result.connection.get());
    return memory_;
  }

  bool has_memory() const { return static_cast<bool>(memory_); }

 private:
  Endpoint socket_of(Rank rank) const {
    const Secret name = derive_secret(identity_.secret, fmt::format("memory of rank {}", rank));
    return {"@minimpi-" + secret_to_text(name).substr(0, 24)};
  }

  Identity identity_;
  TimeLimit limit_;
  os::Descriptor memory_;
  AuthenticatedListener listener_;
};

void judge_crowding(PeerTable& peers, const Location& own, const Settings& settings) {
  const int load = peers.job.load_of[peers.own_network];
  peers.crowded = load != JobLayout::free;
  peers.rationed = load == JobLayout::rationed && own.quota.cpus != 0;
  peers.cpus = peers.job.cpus;
  if (const std::uint64_t pretended = settings.integer("test.cpus")) {
    peers.cpus = static_cast<int>(std::min<std::uint64_t>(pretended, INT_MAX));
    peers.crowded = peers.job.network_of.size() > peers.cpus;
  }
}

}  // namespace

bool PeerTable::on_this_machine(Rank peer) const {
  return !job.guessed && job.machine_of[job.network_of[peer]] == job.machine_of[own_network];
}

bool PeerTable::on_another_network(Rank peer) const {
  return !job.guessed && job.network_of[peer] != own_network;
}

// Without credit nothing is sent eagerly, so every send waits for its receive.
CreditBudget credit_budget(const Settings& settings, Rank job_size) {
  return {settings.flag("check") ? 0 : settings.integer("unexpected_limit"), job_size};
}

PeerTable build_peer_table(Bootstrap& bootstrap, const Settings& settings, ServiceThread& service,
                           const Log& log) {
  PeerTable peers;
  const Rank rank = bootstrap.rank();
  if (bootstrap.size() == 1) {
    // There is nothing to learn, but this tells the launcher that the rank has joined.
    peers.job = exchange_locations(bootstrap, {}, settings);
    peers.host_of.append_counting(0, 1);
    return peers;
  }
  MemoryHandover handover(bootstrap.membership(), service);
  const Location own = Location::of_this_process(digest_of(shared_settings(settings)));
  peers.job = exchange_locations(bootstrap, own, settings);
  peers.own_network = peers.job.network_of[rank];
  judge_crowding(peers, own, settings);

  const std::vector<Rank> sharers = likely_sharers(peers, rank, settings);
  const auto count = static_cast<Rank>(sharers.size());
  const Rank owner = sharers.front();
  if (count > 1) try {
      const os::Descriptor& memory = owner == rank
                                         ? handover.offer(shm::create_host_memory(count), count)
                                         : handover.fetch(owner);
      // An owner that has none says why itself.
      if (memory)
        peers.shm = std::make_unique<shm::Transport>(memory, sharers, rank, settings, service);
    } catch (const Error& error) {
      if (error.fault() == Fault::deadline || error.fault() == Fault::cancelled) throw;
      log.write(LogLevel::warning, "using TCP instead of shared memory: {}", error.what());
      if (owner == rank && !handover.has_memory()) handover.offer({}, count);
    }

  // An owner that could not map its own memory must not be counted with those who could.
  const Rank host_name = peers.shm ? owner : bootstrap.size() + rank;
  auto hosts =
      control::unpack<HostLayout>(bootstrap.exchange(Round::memory, control::pack(host_name)));
  hosts.host_of.check(bootstrap.size());
  peers.host_of = std::move(hosts.host_of);
  peers.host_count = hosts.host_count;
  peers.neighbours = peers.host_of.indices_of(peers.host_of[rank]);
  std::erase(peers.neighbours, rank);
  if (peers.neighbours.empty()) peers.shm.reset();
  return peers;
}

}  // namespace minimpi
