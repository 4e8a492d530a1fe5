#include "runtime/core.hpp"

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
int spins_for(const RankPlacement& placement) {
  if (placement.crowded) return 0;
  return placement.host_count > 1 ? 8 : 4000;  // about 2 and 15 microseconds
}

Clock::duration polling_time(const RankPlacement& placement, const Settings& settings) {
  const std::chrono::microseconds wanted(
      std::min<std::uint64_t>(settings.integer("wait.spin_us"), UINT32_MAX));
  return placement.rationed ? std::min(wanted, 50us) : wanted;
}

}  // namespace

Core::Core(Bootstrap& bootstrap, const Settings& settings, const Log& log)
    : rank_(bootstrap.rank()),
      placement_(find_placement(bootstrap, settings, service_, log)),
      doorbell_(placement_.shm ? placement_.shm->doorbell(rank_) : private_doorbell_),
      lock_(doorbell_),
      protocol_(
          bootstrap.size(), credit_window(settings, bootstrap.size()),
          [this](Rank peer) -> Link& { return open_link(peer); },
          [this, &bootstrap](Rank peer) {
            ++deaths_;
            bootstrap.report_death(peer);
          }),
      self_link_(protocol_, rank_),
      informant_(bootstrap, protocol_, lock_,
                 [this] { return tcp_ ? tcp_->traffic() : std::vector<diagnosis::Traffic>(); }),
      spins_before_yielding_(spins_for(placement_)),
      time_before_sleeping_(polling_time(placement_, settings)) {
  if (placement_.host_count > 1) {
    if (settings.text("transport") == "shm") {
      fail(Fault::invalid_setting, "transport is shm, but the ranks are on {} hosts",
           placement_.host_count);
    }
    tcp::Doorstep doorstep =
        tcp::listen(service_, settings, placement_.one_loopback, bootstrap.reachable_address());
    std::vector<std::string> cards = bootstrap.exchange(doorstep.card);
    tcp_ = std::make_unique<tcp::Transport>(
        std::move(doorstep.gate), std::move(cards), Identity{bootstrap.secret(), rank_}, settings,
        tcp::Transport::Surroundings{service_, doorbell_, log, bootstrap,
                                     placement_.on_this_machine, holding_back_});
  }
  if (bootstrap.takes_reports())
    tape_recorder_ = trace::Recorder::from_environment(bootstrap.size());
  recorder_ = tape_recorder_.get();
  if (recorder_ != nullptr) {
    protocol_.observe_arrivals(std::bind_front(&trace::Recorder::frame_read, recorder_));
  }
  if (bootstrap.control_descriptor() >= 0) {
    service_.watch(bootstrap.control_descriptor(), [&] { return bootstrap.serve_control(); });
  }
  log.write(LogLevel::debug, "on host {} of {}, sharing memory with {} ranks{}", host_of(rank_),
            placement_.host_count, placement_.neighbours.size(),
            crowded() ? "; more ranks than CPUs" : "");
}

Link& Core::open_link(Rank peer) {
  Link& link = transport_link(peer);
  return recorder_ != nullptr ? recorder_->tap(link, peer) : link;
}

Link& Core::transport_link(Rank peer) {
  if (peer == rank_) return self_link_;
  if (is_remote(peer)) return tcp_->link(peer);
  return placement_.shm->link(peer);
}

bool Core::try_send(Rank peer, const Envelope& envelope, const Payload& payload) {
  lock_.stir();
  return Protocol::try_send(protocol_.peer(peer), envelope, payload);
}

void Core::send(Operation& operation) {
  const Peer& to = protocol_.peer(operation.peer);
  // A rank that only sends would never see the credit that has come back to it.
  if (Protocol::lacks_credit(to, operation.payload.size()) && !to.linked()) {
    poll_transports();
    protocol_.flush();
  }
  protocol_.send(operation);
  lock_.stir();
}

void Core::recv(Operation& operation) {
  protocol_.recv(operation);
  lock_.stir();
}

void Core::recv_claimed(Operation& operation, Arrival& arrival) {
  protocol_.recv_claimed(operation, static_cast<Message&>(arrival));
  lock_.stir();
}

void Core::cancel(Operation& operation) {
  protocol_.cancel(operation);
  lock_.stir();
}

Fault Core::fate_of(Rank peer) {
  if (peer == kAnySource) return Fault::none;
  // Only a connection, or the attempt at one, can tell about a rank on another host.
  return tcp_ && is_remote(peer) ? protocol_.peer(peer).fate : protocol_.fate_of(peer);
}

inline bool Core::poll_transports() {
  bool moved = false;
  if (placement_.shm) moved = placement_.shm->poll(protocol_);
  if (tcp_) moved |= tcp_->poll(protocol_);
  return moved;
}

inline bool Core::poll() {
  bool moved = poll_transports();
  moved |= protocol_.flush();
  moved |= protocol_.notify_listeners();
  if (!watchers_.empty()) moved |= poll_watchers();
  if (moved) lock_.stir();
  return moved;
}

bool Core::poll_watchers() {
  for (Watcher* each = watchers_.first(); each != nullptr; each = watchers_.after(*each)) {
    if (each->poll()) return true;
  }
  return false;
}

// A program that polls never sleeps, so what sleepers do now and then is done here too.
bool Core::progress() {
  if (poll()) return true;
  if (crowded()) std::this_thread::yield();
  constexpr unsigned kPollsBetweenLooks = 64;
  if (++idle_polls_ % kPollsBetweenLooks != 0) return false;
  informant_.answer(informant_.question(), /*polling=*/true);
  return look_for_gone_peers();
}

void Core::await_progress(Clock::time_point deadline) {
  const Operation* awaited = std::exchange(awaited_, nullptr);
  if (await_briefly()) return;
  const unsigned stirs = lock_.stirs();
  if (!yield_for_progress(deadline, stirs)) sleep_for_progress(deadline, stirs, awaited);
}

inline bool Core::spin() {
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

bool Core::await_briefly() {
  const bool flags_only = crowded() && awaits_only_flags();
  if (!flags_only && spin()) return true;
  if (placement_.shm) placement_.shm->note_wait();
  // With more ranks than CPUs, most waits end here.
  const unsigned stirs = lock_.stirs();
  for (int turn = 0; turn < 3; ++turn) {
    yield();
    if ((flags_only && poll_watchers()) || poll() || lock_.stirs() != stirs) return true;
  }
  return false;
}

// After a context switch, each lane that is polled costs a miss in the page tables. A collective in
// shared memory needs none of them, so most of its waits look at its flags first.
bool Core::awaits_only_flags() {
  constexpr unsigned kWaitsBetweenFullPolls = 16;
  return !watchers_.empty() && !tcp_ && !lock_.enabled() && protocol_.is_idle() &&
         ++flag_waits_ % kWaitsBetweenFullPolls != 0;
}

void Core::yield() {
  const ProgressLock::Pause pause(lock_);
  std::this_thread::yield();
}

// Returns false if nothing has happened, and it is time to sleep.
bool Core::yield_for_progress(Clock::time_point deadline, unsigned stirs) {
  const Clock::time_point start = Clock::now();
  bool may_fetch = !crowded();  // if crowded, the sender is only waiting for its turn
  for (Clock::time_point now = start; now - start < time_before_sleeping_; now = Clock::now()) {
    if (now - start > kSenderIsBusy && std::exchange(may_fetch, false) && fetch_stalled())
      return true;
    if (now >= deadline) return true;
    yield();
    if (poll() || lock_.stirs() != stirs) return true;
  }
  return false;
}

void Core::sleep_for_progress(Clock::time_point deadline, unsigned stirs,
                              const Operation* awaited) {
  const diagnosis::Informant::Sleeper sleeper(informant_, awaited,
                                              deadline != Clock::time_point::max(), stirs);
  std::uint32_t last_announcement = 0;
  for (Clock::time_point now = Clock::now(); now < deadline; now = Clock::now()) {
    const diagnosis::Question question = informant_.question();
    if (fetch_stalled() || look_for_gone_peers()) return;
    const std::uint32_t announcement = doorbell_.announce();
    if (poll()) return;
    informant_.answer(question, /*polling=*/false);
    if (tcp_) tcp_->prepare_to_sleep();
    const bool renewed = std::exchange(last_announcement, announcement) == announcement;
    {
      const ProgressLock::Pause pause(lock_);
      doorbell_.sleep(announcement, std::min(renewed ? kLookInterval : kFirstNap, deadline - now));
    }
    if (poll() || lock_.stirs() != stirs) return;
  }
}

bool Core::fetch_stalled() {
  const bool moved = placement_.shm && protocol_.fetch_stalled([&](Rank sender) {
    placement_.shm->drain(sender, protocol_);
  });
  if (!moved) return false;
  protocol_.flush();
  lock_.stir();
  return true;
}

bool Core::look_for_gone_peers() {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kLookInterval / 2;
  if (tcp_) {
    const List<Operation>& posted = protocol_.posted();
    for (Operation* each = posted.first(); each != nullptr; each = posted.after(*each)) {
      fate_of(each->peer);
    }
  }
  if (!placement_.shm) return false;
  const auto gone = placement_.shm->newly_gone(placement_.neighbours, protocol_);
  for (const auto& [peer, fate] : gone) {
    placement_.shm->drain(peer, protocol_);
    protocol_.on_gone(protocol_.peer(peer), fate);
  }
  if (!gone.empty()) lock_.stir();
  return !gone.empty();
}

void Core::shut_down(Clock::duration patience) {
  const Clock::time_point start = Clock::now();
  const Clock::time_point deadline = start + std::min(patience, Clock::time_point::max() - start);
  while (!(protocol_.wind_down() && (!tcp_ || tcp_->settled())) && Clock::now() < deadline) {
    await_progress(deadline);
  }
  if (placement_.shm) placement_.shm->note_orderly_leave();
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
