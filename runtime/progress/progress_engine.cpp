#include "runtime/progress/progress_engine.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace minimpi {
namespace {

using namespace std::chrono_literals;

// How soon a waiting rank notices that a peer has gone.
constexpr Clock::duration kLookInterval = 40ms;
// Short, because a ringer may miss an announcement that it races with: see Doorbell.
constexpr Clock::duration kFirstNap = 200us;
// A sender that has not answered for this long is busy, and its data is better fetched.
constexpr Clock::duration kSenderIsBusy = 100us;

// Without credit nothing is sent eagerly, so every send waits for its receive.
std::size_t credit_window(const Settings& settings, Rank size) {
  return settings.flag("check") ? 0 : settings.integer("unexpected_limit") / size;
}

// Polling a socket costs as much as yielding, so there is little to gain by putting that off.
int spins_for(const PeerTable& placement) {
  if (placement.crowded) return 0;
  return placement.host_count > 1 ? 8 : 4000;  // about 2 and 15 microseconds
}

Clock::duration polling_time(const PeerTable& placement, const Settings& settings) {
  const std::chrono::microseconds wanted(
      std::min<std::uint64_t>(settings.integer("wait.spin_us"), UINT32_MAX));
  return placement.rationed ? std::min(wanted, 50us) : wanted;
}

}  // namespace

ProgressEngine::ProgressEngine(Bootstrap& bootstrap, const Settings& settings, const Log& log)
    : rank_(bootstrap.rank()),
      peers_(build_peer_table(bootstrap, settings, service_, log)),
      doorbell_(peers_.shm ? peers_.shm->doorbell(rank_) : private_doorbell_),
      lock_(doorbell_),
      protocol_(
          bootstrap.size(), credit_window(settings, bootstrap.size()),
          [this](Rank peer) -> Link& { return open_link(peer); },
          [this, &bootstrap](Rank peer) {
            ++job_.deaths;
            bootstrap.report_death(peer);
          }),
      self_link_(protocol_, rank_),
      wait_reporter_(bootstrap, protocol_, lock_,
                     [this] { return tcp_ ? tcp_->traffic() : std::vector<diagnosis::Traffic>(); }),
      spins_before_yielding_(spins_for(peers_)),
      time_before_sleeping_(polling_time(peers_, settings)) {
  job_ = {peers_.crowded, peers_.cpus, peers_.shm.get()};
  if (peers_.host_count > 1) {
    if (settings.text("transport") == "shm") {
      fail(Fault::invalid_setting, "transport is shm, but the ranks are on {} hosts",
           peers_.host_count);
    }
    tcp_ = std::make_unique<tcp::Transport>(
        peers_, settings, tcp::Transport::Surroundings{service_, doorbell_, log, bootstrap});
  }
  if (bootstrap.takes_reports())
    recorder_owner_ = trace::Recorder::from_environment(bootstrap.size());
  job_.recorder = recorder_owner_.get();
  if (job_.recorder != nullptr) {
    protocol_.observe_arrivals(std::bind_front(&trace::Recorder::frame_read, job_.recorder));
  }
  if (bootstrap.control_descriptor() >= 0) {
    service_.watch(bootstrap.control_descriptor(), [&] { return bootstrap.serve_control(); });
  }
  log.write(LogLevel::debug, "on host {} of {}, sharing memory with {} ranks{}", host_of(rank_),
            peers_.host_count, peers_.neighbours.size(), crowded() ? "; more ranks than CPUs" : "");
}

Link& ProgressEngine::open_link(Rank peer) {
  Link& link = transport_link(peer);
  return job_.recorder != nullptr ? job_.recorder->tap(link, peer) : link;
}

Link& ProgressEngine::transport_link(Rank peer) {
  if (peer == rank_) return self_link_;
  if (is_remote(peer)) return tcp_->link(peer);
  return peers_.shm->link(peer);
}

bool ProgressEngine::try_send(Rank peer, const Envelope& envelope, const Payload& payload,
                              SendMode mode) {
  lock_.notify_waiters();
  return Protocol::try_send(protocol_.peer(peer), envelope, payload, mode);
}

void ProgressEngine::send(Operation& operation) {
  const Peer& to = protocol_.peer(operation.peer);
  // A rank that only sends would never see the credit that has come back to it.
  if (Protocol::lacks_credit(to, operation.payload.size()) && !to.linked()) {
    poll_transports();
    protocol_.flush();
  }
  protocol_.send(operation);
  lock_.notify_waiters();
}

void ProgressEngine::recv(Operation& operation) {
  protocol_.recv(operation);
  lock_.notify_waiters();
}

void ProgressEngine::recv_claimed(Operation& operation, Arrival& arrival) {
  protocol_.recv_claimed(operation, static_cast<Message&>(arrival));
  lock_.notify_waiters();
}

void ProgressEngine::cancel(Operation& operation) {
  protocol_.cancel(operation);
  lock_.notify_waiters();
}

// Only a connection, or the attempt at one, can tell about a rank on another host.
void ProgressEngine::monitor(Rank peer) {
  if (peer >= 0 && tcp_ && is_remote(peer)) protocol_.peer(peer);
}

inline bool ProgressEngine::poll_transports() {
  bool moved = false;
  if (peers_.shm) moved = peers_.shm->poll(protocol_);
  if (tcp_) moved |= tcp_->poll(protocol_);
  return moved;
}

inline bool ProgressEngine::poll() {
  bool moved = poll_transports();
  moved |= protocol_.serve_requests();
  moved |= protocol_.flush();
  moved |= protocol_.notify_handlers();
  if (!watchers_.empty()) moved |= poll_watchers();
  if (moved) lock_.notify_waiters();
  return moved;
}

bool ProgressEngine::poll_watchers() {
  for (Watcher* each = watchers_.first(); each != nullptr; each = watchers_.after(*each)) {
    if (each->poll()) return true;
  }
  return false;
}

// A program that polls never sleeps, so what sleepers do now and then is done here too.
bool ProgressEngine::progress() {
  if (poll()) return true;
  if (crowded()) std::this_thread::yield();
  constexpr unsigned kPollsBetweenLooks = 64;
  if (++idle_polls_ % kPollsBetweenLooks != 0) return false;
  wait_reporter_.answer(wait_reporter_.question(), /*polling=*/true);
  return look_for_gone_peers();
}

bool ProgressEngine::await_progress(Clock::time_point deadline, const Operation* awaited) {
  if (await_briefly()) return true;
  if (deadline == kBriefly) return false;
  if (awaited != nullptr) monitor(awaited->peer);
  const unsigned notifications = lock_.notifications();
  if (!yield_for_progress(deadline, notifications))
    sleep_for_progress(deadline, notifications, awaited);
  return deadline == kNever || Clock::now() < deadline;
}

inline bool ProgressEngine::spin() {
  int spins = spins_before_yielding_;
  do {
    if (!poll()) continue;
    // Steady progress on other things must not keep out the thread that this one is waiting for.
    if (lock_.contended()) [[unlikely]] {
      yield();
    }
    return true;
  } while (spins-- > 0 && !lock_.contended());
  return false;
}

bool ProgressEngine::await_briefly() {
  const bool flags_only = crowded() && awaits_only_flags();
  if (!flags_only && spin()) return true;
  if (peers_.shm) peers_.shm->note_wait();
  // With more ranks than CPUs, most waits end here.
  const unsigned notifications = lock_.notifications();
  for (int turn = 0; turn < 3; ++turn) {
    yield();
    if ((flags_only && poll_watchers()) || poll() || lock_.notifications() != notifications)
      return true;
  }
  return false;
}

// After a context switch, each lane that is polled costs a miss in the page tables. A collective in
// shared memory needs none of them, so most of its waits look at its flags first.
bool ProgressEngine::awaits_only_flags() {
  constexpr unsigned kWaitsBetweenFullPolls = 16;
  return !watchers_.empty() && !tcp_ && !lock_.enabled() && protocol_.is_idle() &&
         ++flag_waits_ % kWaitsBetweenFullPolls != 0;
}

void ProgressEngine::yield() {
  const ProgressLock::Pause pause(lock_);
  std::this_thread::yield();
}

// Returns false if nothing has happened, and it is time to sleep.
bool ProgressEngine::yield_for_progress(Clock::time_point deadline, unsigned notifications) {
  const Clock::time_point start = Clock::now();
  bool may_fetch = !crowded();  // if crowded, the sender is only waiting for its turn
  for (Clock::time_point now = start; now - start < time_before_sleeping_; now = Clock::now()) {
    if (now - start > kSenderIsBusy && std::exchange(may_fetch, false) && fetch_stalled())
      return true;
    if (now >= deadline) return true;
    yield();
    if (poll() || lock_.notifications() != notifications) return true;
  }
  return false;
}

void ProgressEngine::sleep_for_progress(Clock::time_point deadline, unsigned notifications,
                                        const Operation* awaited) {
  bool wakes_by_itself = deadline != kNever;
  for (Watcher* each = watchers_.first(); each != nullptr; each = watchers_.after(*each)) {
    wakes_by_itself |= each->is_working();
  }
  const diagnosis::WaitReporter::Sleeper sleeper(wait_reporter_, awaited, wakes_by_itself,
                                                 notifications);
  std::uint32_t last_announcement = 0;
  for (Clock::time_point now = Clock::now(); now < deadline; now = Clock::now()) {
    const diagnosis::Question question = wait_reporter_.question();
    if (fetch_stalled() || look_for_gone_peers()) return;
    const std::uint32_t announcement = doorbell_.announce();
    for (Watcher* each = watchers_.first(); each != nullptr; each = watchers_.after(*each)) {
      each->prepare_to_sleep();
    }
    if (poll()) return;
    wait_reporter_.answer(question, /*polling=*/false);
    if (tcp_) tcp_->prepare_to_sleep();
    const bool renewed = std::exchange(last_announcement, announcement) == announcement;
    {
      const ProgressLock::Pause pause(lock_);
      doorbell_.sleep(announcement, std::min(renewed ? kLookInterval : kFirstNap, deadline - now));
    }
    if (poll() || lock_.notifications() != notifications) return;
  }
}

bool ProgressEngine::fetch_stalled() {
  const bool moved = peers_.shm && protocol_.fetch_stalled(
                                       [&](Rank sender) { peers_.shm->drain(sender, protocol_); });
  if (!moved) return false;
  protocol_.flush();
  lock_.notify_waiters();
  return true;
}

bool ProgressEngine::look_for_gone_peers() {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kLookInterval / 2;
  if (tcp_) {
    const List<Operation>& posted = protocol_.posted();
    for (Operation* each = posted.first(); each != nullptr; each = posted.after(*each)) {
      monitor(each->peer);
    }
  }
  if (!peers_.shm) return false;
  const auto gone = peers_.shm->newly_gone(peers_.neighbours, protocol_);
  for (const auto& [peer, fate] : gone) {
    peers_.shm->drain(peer, protocol_);
    protocol_.on_gone(protocol_.peer(peer), fate);
  }
  if (!gone.empty()) lock_.notify_waiters();
  return !gone.empty();
}

void ProgressEngine::shut_down(Clock::duration patience) {
  const Clock::time_point start = Clock::now();
  const Clock::time_point deadline = start + std::min(patience, Clock::time_point::max() - start);
  while (!(protocol_.wind_down() && (!tcp_ || tcp_->settled())) && Clock::now() < deadline) {
    await_progress(deadline);
  }
  if (peers_.shm) peers_.shm->note_orderly_leave();
  if (!tcp_) return;
  tcp_->say_goodbye(protocol_);
  // Nothing rings when a peer's kernel acknowledges our bytes, so this wait looks for itself.
  for (Clock::duration pause = 50us;
       !(protocol_.wind_down() && tcp_->delivered()) && Clock::now() < deadline;
       pause = std::min(2 * pause, kLookInterval)) {
    await_progress(Clock::now() + pause);
  }
}

}  // namespace minimpi
