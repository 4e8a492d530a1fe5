#include "runtime/connect/connected_jobs.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace minimpi {
namespace {

// Halved, so that adding a rank cannot wrap.
ProcessId first_id_of_job(const Secret& secret) {
  return digest_of(secret_to_text(derive_secret(secret, "process ids"))) / 2;
}

}  // namespace

ConnectedJobs::ConnectedJobs(Bootstrap& own, const PeerTable& own_peers,
                             const JobConnection::Surroundings& around, Protocol& protocol,
                             std::vector<Transport*>& transports, Callback on_change)
    : first_id_(first_id_of_job(own.membership().identity.secret)),
      job_size_(own.size()),
      family_(own.launcher().family()),
      own_peers_(own_peers),
      around_(around),
      protocol_(protocol),
      transports_(transports),
      on_change_(std::move(on_change)),
      next_host_(own.size()) {}  // above any host of this job, pretended ones too

ConnectedJobs::Entries::const_iterator ConnectedJobs::entry_of(Rank peer) const {
  auto entry = entries_.upper_bound(peer);
  if (entry == entries_.begin() || peer - (--entry)->first >= std::ssize(entry->second.processes)) {
    fail(Fault::invalid_rank, "the group has a process that is no longer connected");
  }
  return entry;
}

ProcessInfo ConnectedJobs::process(Rank peer) const {
  if (peer < job_size_)
    return {first_id_ + peer, peer, first_id_ + own_peers_.host_of[peer], family_};
  const auto entry = entry_of(peer);
  return entry->second.processes[peer - entry->first];
}

bool ConnectedJobs::is_of_this_job(const ProcessInfo& process) const {
  return process.id - first_id_ < static_cast<ProcessId>(job_size_);
}

int ConnectedJobs::host_of(Rank peer) const {
  const auto entry = entry_of(peer);
  return entry->second.hosts[peer - entry->first];
}

Members ConnectedJobs::make_members(std::vector<Rank> peers) const {
  struct LeasedMembers {
    std::vector<Rank> peers;
    std::set<std::shared_ptr<const void>> leases;
  };
  const auto members = std::make_shared<LeasedMembers>();
  for (const Rank peer : peers) {
    if (peer >= job_size_) members->leases.insert(entry_of(peer)->second.lease.lock());
  }
  members->peers = std::move(peers);
  return {members, &members->peers};
}

Rank ConnectedJobs::find_free_numbers(Rank count) const {
  Rank first = job_size_;
  for (const auto& [taken, entry] : entries_) {
    if (taken - first >= count) break;
    first = taken + static_cast<Rank>(entry.processes.size());
  }
  return first;
}

std::vector<int> ConnectedJobs::number_hosts(const std::vector<ProcessInfo>& processes) {
  std::unordered_map<std::uint64_t, int> numbers;
  for (const auto& [first, entry] : entries_) {
    for (std::size_t i = 0; i < entry.hosts.size(); ++i) {
      numbers.emplace(entry.processes[i].host, entry.hosts[i]);
    }
  }
  std::vector<int> hosts;
  for (const ProcessInfo& each : processes) {
    const auto [number, is_new] = numbers.try_emplace(each.host, next_host_);
    if (is_new) ++next_host_;
    hosts.push_back(number->second);
  }
  return hosts;
}

// No launcher tells of a death in another job, so over TCP only an open connection does. A job that
// is not fault-tolerant dies as a whole, and then a few connections are enough. Both ends of each
// call, so neither can leave before it is made: at one of these, a closed port means a death.
void ConnectedJobs::watch_peers(Rank first, Entry& entry, Rank local_rank, Rank local_count) {
  const auto count = static_cast<Rank>(entry.processes.size());
  const bool dies_as_a_whole = !around_.settings.flag("fault_tolerant");
  const Rank step = dies_as_a_whole ? std::min(count, local_count) : 1;
  entry.watched = local_rank % step;
  for (Rank i = entry.watched; i < count; i += step) {
    if (!is_of_this_job(entry.processes[i])) protocol_.peer(first + i);
  }
  if (dies_as_a_whole) entry.connection->presume_departures();
}

void ConnectedJobs::keep_watching() {
  for (auto& [first, entry] : entries_) {
    if (!entry.connection || entry.lease.expired()) continue;
    const auto count = static_cast<Rank>(entry.processes.size());
    for (; entry.gone < count; ++entry.gone) {
      const Rank i = (entry.watched + entry.gone) % count;
      if (!is_of_this_job(entry.processes[i]) && protocol_.peer(first + i).fate == Fault::none)
        break;
    }
  }
}

diagnosis::Ties ConnectedJobs::ties() const {
  diagnosis::Ties ties = diagnosis::Ties::none;
  for (const auto& [first, entry] : entries_) {
    for (Rank i = 0; i < std::ssize(entry.processes); ++i) {
      const ProcessInfo& each = entry.processes[i];
      if (is_of_this_job(each) || protocol_.is_gone(first + i)) continue;
      if (family_ == 0 || each.family != family_) return diagnosis::Ties::outside_family;
      ties = diagnosis::Ties::within_family;
    }
  }
  return ties;
}

Members ConnectedJobs::connect(std::unique_ptr<Bootstrap> bootstrap, Rank remote_start,
                               const std::vector<ProcessInfo>& remote) {
  close_unused();
  const auto count = static_cast<Rank>(remote.size());
  const Rank first = find_free_numbers(count);
  const auto lease = std::make_shared<const bool>();
  if (bootstrap) {
    const Rank local_count = bootstrap->size() - count;
    const Rank local_rank = bootstrap->rank() - (remote_start == 0 ? count : 0);
    // Should connecting fail, the lease ends here, and close_unused() frees the numbers.
    Entry& entry =
        entries_.emplace(first, Entry{remote, number_hosts(remote), lease, nullptr}).first->second;
    entry.connection = std::make_unique<JobConnection>(
        std::move(bootstrap), PeerNumbers{first - remote_start, first, first + count}, around_);
    transports_.insert(transports_.begin(), entry.connection.get());
    if (entry.connection->peers().host_count > 1)
      watch_peers(first, entry, local_rank, local_count);
    on_change_();
    around_.lock.notify_waiters();  // a thread that sleeps has not asked this connection to ring
  }
  std::vector<Rank> peers;
  for (Rank i = 0; i < count; ++i) {
    peers.push_back(is_of_this_job(remote[i]) ? static_cast<Rank>(remote[i].id - first_id_)
                                              : first + i);
  }
  return make_members(std::move(peers));
}

bool ConnectedJobs::is_unused(Rank first, const Entry& entry) const {
  if (!entry.lease.expired()) return false;
  for (Rank i = 0; i < std::ssize(entry.processes); ++i) {
    if (!protocol_.is_idle(first + i)) return false;
  }
  return true;
}

bool ConnectedJobs::try_to_close(Rank first, const Entry& entry) {
  if (!entry.connection) return true;
  if (!entry.connection->shut_down(protocol_)) return false;
  for (Rank i = 0; i < std::ssize(entry.processes); ++i) protocol_.forget(first + i);
  std::erase(transports_, entry.connection.get());
  return true;
}

bool ConnectedJobs::close_unused() {
  bool tried = false;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (!is_unused(entry->first, entry->second)) continue;
    tried = true;
    if (try_to_close(entry->first, entry->second)) entries_.erase(entry);
  }
  if (tried) on_change_();
  return tried;
}

std::vector<const PeerTable*> ConnectedJobs::peer_tables() const {
  std::vector<const PeerTable*> tables;
  for (const auto& [first, entry] : entries_) {
    if (entry.connection) tables.push_back(&entry.connection->peers());
  }
  return tables;
}

void ConnectedJobs::note_wait() const {
  for (const auto& [first, entry] : entries_) {
    if (entry.connection) entry.connection->note_wait();
  }
}

void ConnectedJobs::show_work(Work work) const {
  for (const auto& [first, entry] : entries_) {
    if (entry.connection) entry.connection->show_work(work);
  }
}

}  // namespace minimpi
