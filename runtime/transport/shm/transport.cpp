#include "runtime/transport/shm/transport.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/os/channels.hpp"

namespace minimpi::shm {

os::Descriptor create_host_memory(int ranks) {
  return os::create_nameless_memory(Segment::file_size(ranks));
}

Transport::Transport(const os::Descriptor& memory, std::vector<Rank> neighbours, Rank own,
                     const Settings& settings, ServiceThread& service)
    : ranks_(std::move(neighbours)),
      reachable_(ranks_.size()),
      segment_(os::duplicate(memory.get()), static_cast<int>(ranks_.size())),
      heap_(segment_.file(), segment_.heap_start(), segment_.header().heap_claimed),
      mailbox_(mailbox_of(own)),
      common_{segment_,
              static_cast<int>(place_of(own)),
              {segment_, static_cast<int>(place_of(own))},
              {segment_, heap_, mailbox_, settings.flag("shm.cross_copy")},
              Copier(settings.flag("shm.timed_copies")),
              settings.flag("shm.reply_buffers"),
              settings.flag("shm.prefetch")},
      service_(service),
      eager_limit_(std::min(kMaxFrameBody, settings.integer("shm.eager_limit"))),
      queues_(ranks_.size()),
      is_active_(ranks_.size()),
      next_to_check_(place_of(own)) {
  active_.reserve(ranks_.size());
  if (settings.flag("wait.spread")) spreader_.emplace(segment_, common_.own);
  service_.call([&] { mailbox_.lifeline.hold(); });
}

// Only the thread that holds the lifeline can let it go.
void Transport::stop_threads() {
  if (std::exchange(holds_lifeline_, false)) service_.call([&] { mailbox_.lifeline.let_go(); });
}

std::size_t Transport::place_of(Rank peer) const {
  // A host's ranks are usually consecutive.
  const auto guess = static_cast<std::size_t>(peer - ranks_.front());
  if (guess < ranks_.size() && ranks_[guess] == peer) return guess;
  return std::ranges::lower_bound(ranks_, peer) - ranks_.begin();
}

void Transport::keep_only(std::span<const Rank> ranks, const PeerNumbers& numbers) {
  for (const Rank rank : ranks)
    reachable_[place_of(rank)] = numbers.contains(rank + numbers.offset);
  for (Rank& rank : ranks_) rank += numbers.offset;
}

bool Transport::reaches(Rank peer) const {
  const std::size_t place = place_of(peer);
  return place < ranks_.size() && ranks_[place] == peer && reachable_[place];
}

QueuePair& Transport::link(Rank peer) {
  const std::size_t place = place_of(peer);
  std::unique_ptr<QueuePair>& queues = queues_[place];
  if (!queues) {
    queues = std::make_unique<QueuePair>(common_, static_cast<int>(place));
    queues->eager_limit = eager_limit_;
  }
  return *queues;
}

bool Transport::poll(Protocol& protocol) {
  // In looks at a queue. That many take long enough for any store to have left its writer's core.
  constexpr std::size_t kEffortBetweenSweeps = 1 << 16;
  constexpr std::size_t kEffortOfReading = 64;
  constexpr std::size_t kAlwaysPolled = 2;
  if (mailbox_.writers_summary.load(std::memory_order_relaxed) != 0) [[unlikely]] {
    activate_new_writers(protocol);
  }
  common_.pool.allow_retry();
  bool moved = false;
  for (ActiveWriter& writer : active_) {
    if (!writer.queues->has_news()) continue;
    // A writer that keeps up with us must not starve the others.
    int budget = 512;
    do {
      writer.queues->read(protocol, *writer.peer);
    } while (protocol.expecting(*writer.peer) && --budget != 0 && writer.queues->has_news());
    if (std::exchange(writer.idle_sweeps, 0) == 2) writer.queues->set_polled(true);
    moved = true;
  }
  if (active_.size() > kAlwaysPolled) {
    effort_since_sweep_ += active_.size() + (moved ? kEffortOfReading : 0);
    if (effort_since_sweep_ > kEffortBetweenSweeps) sweep_idle_writers();
  }
  return moved;
}

// Making a peer's records may throw, so a bit is cleared only once that is done.
void Transport::activate_new_writers(Protocol& protocol) {
  for (std::uint32_t summary = mailbox_.writers_summary; summary != 0; summary &= summary - 1) {
    const int word = std::countr_zero(summary);
    for (std::uint64_t bits = mailbox_.writers[word]; bits != 0; bits &= bits - 1) {
      const std::size_t place = word * 64 + std::countr_zero(bits);
      if (!is_active_[place]) {
        active_.push_back({&link(ranks_[place]), &protocol.peer(ranks_[place]), 0});
        active_.back().queues->set_polled(true);
        is_active_[place] = true;
      }
      mailbox_.writers[word].fetch_and(~(bits & -bits));
    }
    mailbox_.writers_summary.fetch_and(~(1U << word));
    if (mailbox_.writers[word] != 0) mailbox_.writers_summary.fetch_or(1U << word);
  }
}

void Transport::sweep_idle_writers() {
  effort_since_sweep_ = 0;
  std::erase_if(active_, [&](const ActiveWriter& writer) {
    if (writer.idle_sweeps < 2 || writer.queues->has_news()) return false;
    if (writer.queues->peer_is_blocked() && writer.peer->fate == Fault::none) return false;
    is_active_[place_of(writer.peer->rank)] = false;
    return true;
  });
  for (ActiveWriter& writer : active_) {
    if (writer.idle_sweeps < 2 && ++writer.idle_sweeps == 2) writer.queues->set_polled(false);
  }
}

// Delivers everything that the peer has written so far, which is at most both rings and a reply.
void Transport::drain(Peer& peer, Protocol& protocol) {
  constexpr int kMostSlots = (sizeof(Queue::ring) + sizeof(BusyPair::rings[0])) / sizeof(Slot) + 1;
  QueuePair& queues = link(peer.rank);
  for (int left = kMostSlots; left != 0 && queues.has_news(); --left) queues.read(protocol, peer);
}

bool Transport::on_leaving(Protocol& protocol) {
  const List<Peer, InBacklog>& backlog = protocol.backlog();
  for (const Peer* peer = backlog.first(); peer != nullptr; peer = backlog.after(*peer)) {
    if (reaches(peer->rank)) link(peer->rank).note_blocked();
  }
  return false;
}

bool Transport::unblock(Protocol& protocol, const Stall& stall) {
  using namespace std::chrono_literals;
  // With more ranks than CPUs, a silent peer is usually just waiting for its turn.
  if (stall.crowded && stall.length < 200us && !stall.going_to_sleep) return false;
  const auto call = [&](Presence& presence, Work needed) {
    if (stall.going_to_sleep) return presence.call_helper_when_needed(needed);
    presence.call_helper(needed);
  };
  for (const auto [rank, for_collective] : stall.awaited) {
    if (!reaches(rank) || protocol.is_gone(rank)) continue;
    Presence& presence = mailbox_of(rank).presence;
    if (for_collective) call(presence, kCollectiveWork);
    if (queues_[place_of(rank)] == nullptr) continue;
    // Reading a message ourselves takes no time from a sender that is computing.
    Peer& peer = protocol.peer(rank);
    if (!peer.cleared.empty() && (stall.going_to_sleep || presence.left_behind != 0) &&
        protocol.read_from_busy_sender(peer, [&] { drain(peer, protocol); })) {
      return true;
    }
    const QueuePair& queues = link(rank);
    if (peer.has_backlog() ? !queues.peer_has_read_all() : queues.peer_owes_answer()) {
      call(presence, kMessageWork);
    }
  }
  for (const ActiveWriter& writer : active_) {
    if (writer.queues->peer_is_blocked())
      call(writer.queues->peer_mailbox().presence, kMessageWork);
  }
  return false;
}

void Transport::publish_fate(Mailbox& mailbox, Fault fate) {
  Fault present = Fault::none;
  mailbox.fate.compare_exchange_strong(present, fate);
  ++segment_.header().departures;
}

void Transport::check_lifeline(Rank peer) {
  Mailbox& theirs = mailbox_of(peer);
  if (theirs.fate != Fault::none || theirs.lifeline.is_held()) return;
  publish_fate(theirs, theirs.may_exit ? Fault::peer_left : Fault::peer_died);
  // A rank that is computing may have to act on it, as when the dead one held a lock in its window.
  for (const Rank rank : ranks_) {
    mailbox_of(rank).presence.call_helper(kAnyWork);
    mailbox_of(rank).presence.doorbell.ring();
  }
}

// Each rank checks those that it waits for and a few others in turn, and tells all what it finds.
bool Transport::look_for_gone_peers(Protocol& protocol, std::span<const Stall::Awaited> awaited) {
  constexpr std::size_t kCheckedInTurn = 16;
  for (const Stall::Awaited& each : awaited) {
    if (reaches(each.peer)) check_lifeline(each.peer);
  }
  for (std::size_t left = std::min(kCheckedInTurn, ranks_.size()); left != 0; --left) {
    next_to_check_ = (next_to_check_ + 1) % ranks_.size();
    if (reachable_[next_to_check_]) check_lifeline(ranks_[next_to_check_]);
  }
  const std::uint32_t departures = segment_.header().departures;
  if (departures == departures_seen_) return false;
  for (const Rank rank : ranks_) {
    const int place = static_cast<int>(place_of(rank));
    const Mailbox& theirs = segment_.mailbox(place);
    const bool cut_us_off = theirs.has_cut_a_queue && segment_.queue(place, common_.own).cut;
    const Fault fate = cut_us_off ? Fault::peer_died : theirs.fate.load();
    if (fate == Fault::none || !reaches(rank) || protocol.is_gone(rank)) continue;
    drain(protocol.peer(rank), protocol);
    protocol.on_gone(protocol.peer(rank), fate);
    link(rank).on_peer_gone();
  }
  departures_seen_ = departures;
  return true;
}

// What this rank has written stays in the file for as long as any reader maps it.
bool Transport::shut_down(Protocol& /*protocol*/) {
  if (mailbox_.fate == Fault::none) publish_fate(mailbox_, Fault::peer_left);
  return true;
}

Bytes Transport::board(Rank peer, std::size_t offset, std::size_t size) {
  os::Mapping& part = board_parts_[offset];
  if (part.size() == 0)
    part = map(segment_.boards_start() + offset * ranks_.size(), size * ranks_.size());
  return {part.data() + place_of(peer) * size, size};
}

}  // namespace minimpi::shm
