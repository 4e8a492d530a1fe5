#include "runtime/bootstrap/peer_table.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <utility>

#include "runtime/bootstrap/card.hpp"
#include "runtime/net/authenticated_listener.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi {
namespace {

// The ranks that should be able to share memory with `own`, itself included.
std::vector<Rank> likely_neighbours(const std::vector<Card>& cards, Rank own,
                                    Rank pretended_hosts) {
  std::vector<Rank> ranks;
  for (Rank rank = 0; std::cmp_less(rank, cards.size()); ++rank) {
    const bool kept_apart = pretended_hosts != 0 && (rank - own) % pretended_hosts != 0;
    if (cards[rank].shares_loopback_with(cards[own]) && !kept_apart) ranks.push_back(rank);
  }
  if (ranks.size() > shm::kMostRanks) {
    fail(Fault::invalid_count, "{} ranks are on one host, and the limit is {}", ranks.size(),
         shm::kMostRanks);
  }
  return ranks;
}

void judge_crowding(const std::vector<Card>& cards, const Card& own, PeerTable& placement) {
  struct Machine {
    std::size_t ranks = 0;
    std::size_t quota = SIZE_MAX;
    os::CpuSet cpus;

    std::size_t usable() const { return std::min(quota, cpus.count()); }
  };
  std::map<std::uint64_t, Machine> machines;
  for (const Card& card : cards) {
    Machine& machine = machines[card.machine];
    ++machine.ranks;
    machine.cpus |= card.cpus;
    if (card.cpu_quota != 0) machine.quota = std::min<std::size_t>(machine.quota, card.cpu_quota);
  }
  placement.cpus = 0;
  for (const auto& entry : machines) placement.cpus += static_cast<int>(entry.second.usable());
  const Machine& ours = machines[own.machine];
  placement.crowded = ours.ranks > ours.usable();
  placement.rationed = std::min(ours.ranks, ours.cpus.count()) > ours.quota;
}

void offer_memory(AuthenticatedListener& gate, const Identity& identity,
                  const os::Descriptor& memory) {
  gate.open(identity, {[](Rank) { return true; },
                       [&memory](Rank, const os::Descriptor& connection) {
                         if (!os::is_same_user(connection.get())) return;
                         os::send_descriptor(connection.get(), memory);
                       }});
}

os::Descriptor fetch_memory(ServiceThread& service, const Identity& identity, Rank owner,
                            const std::string& socket, std::optional<Clock::time_point> deadline) {
  const auto promise = std::make_shared<std::promise<DialResult>>();
  std::future<DialResult> answer = promise->get_future();
  dial(service, {{socket}}, identity, owner, std::chrono::seconds(30),
       [promise](DialResult result) { promise->set_value(std::move(result)); });
  if (deadline && answer.wait_until(*deadline) == std::future_status::timeout) {
    fail(Fault::deadline, "rank {} did not answer in time", owner);
  }
  const DialResult result = answer.get();
  if (!result.connection) fail(Fault::system, "{}", result.detail);
  os::Descriptor memory = os::receive_descriptor(result.connection.get(), deadline);
  if (!memory) fail(Fault::system, "rank {} would not hand its memory over", owner);
  return memory;
}

// Each card names the rank whose memory its sender maps, or is "-".
void number_hosts(const std::vector<std::string>& cards, Rank own, PeerTable& placement) {
  std::map<std::string_view, int> host_by_owner;
  placement.host_count = 0;
  for (const std::string& owner : cards) {
    const int fresh = placement.host_count;
    const int host = owner == "-" ? fresh : host_by_owner.try_emplace(owner, fresh).first->second;
    placement.host_of.push_back(host);
    if (host == fresh) ++placement.host_count;
  }
  for (Rank rank = 0; std::cmp_less(rank, cards.size()); ++rank) {
    if (rank != own && placement.host_of[rank] == placement.host_of[own]) {
      placement.neighbours.push_back(rank);
    }
  }
}

}  // namespace

PeerTable build_peer_table(Bootstrap& bootstrap, const Settings& settings, ServiceThread& service,
                           const Log& log) {
  PeerTable placement;
  if (bootstrap.size() == 1) {
    bootstrap.exchange("-");  // which tells the launcher that this rank has joined
    placement.host_of = {0};
    return placement;
  }
  const Identity identity{bootstrap.secret(), bootstrap.rank()};
  const Card own = Card::of_this_rank(settings);
  os::Descriptor memory;
  AuthenticatedListener gate(service, {own.socket()});
  const std::vector<Card> cards = exchange_cards(bootstrap, own, settings);
  judge_crowding(cards, own, placement);
  if (const std::uint64_t pretended = settings.integer("test.cpus")) {
    placement.cpus = static_cast<int>(std::min<std::uint64_t>(pretended, INT_MAX));
    placement.crowded = cards.size() > pretended;
  }
  for (const Card& card : cards) placement.on_this_machine.push_back(card.machine == own.machine);
  placement.one_loopback =
      std::ranges::all_of(cards, [&](const Card& card) { return card.shares_loopback_with(own); });

  const std::uint64_t apart =
      settings.text("transport") == "tcp" ? cards.size() : settings.integer("test.hosts");
  const std::vector<Rank> sharers =
      likely_neighbours(cards, identity.rank, static_cast<Rank>(std::min(apart, cards.size())));
  const Rank owner = sharers.front();
  try {
    if (sharers.size() > 1 && owner == identity.rank) {
      offer_memory(gate, identity,
                   memory = shm::create_host_memory(static_cast<int>(sharers.size())));
    } else if (sharers.size() > 1) {
      memory = fetch_memory(service, identity, owner, cards[owner].socket(), bootstrap.deadline());
    }
    if (memory) {
      placement.shm =
          std::make_unique<shm::Transport>(memory, sharers, identity.rank, settings, service);
    }
  } catch (const Error& error) {
    log.write(LogLevel::warning, "using TCP instead of shared memory: {}", error.what());
    // Those who are asking for our memory must hear that there is none.
    if (!memory) offer_memory(gate, identity, memory);
  }

  number_hosts(bootstrap.exchange(placement.shm ? std::to_string(owner) : "-"), identity.rank,
               placement);
  if (placement.neighbours.empty()) placement.shm.reset();
  return placement;
}

}  // namespace minimpi
