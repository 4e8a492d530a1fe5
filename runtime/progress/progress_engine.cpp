#include "runtime/progress/progress_engine.hpp"

#include <algorithm>

#include "runtime/transport/tcp/transport.hpp"

namespace minimpi {
namespace {

using namespace std::chrono_literals;

// Polling a socket costs as much as yielding, so there is little to gain by putting that off.
int spins_for(const PeerTable& peers) {
  if (peers.crowded) return 0;
  return peers.host_count > 1 ? 8 : 400;  // about 2 and 10 microseconds
}

Clock::duration polling_time(const PeerTable& peers, const Settings& settings) {
  const std::chrono::microseconds wanted(
      std::min<std::uint64_t>(settings.integer("wait.spin_us"), UINT32_MAX));
  return peers.rationed ? std::min(wanted, 50us) : wanted;
}

ServiceThread& logging_failures(ServiceThread& service, const Log& log) {
  service.on_failure([&log](const std::exception& cause) {
    log.write(LogLevel::warning, "the service thread has failed: {}", cause.what());
  });
  return service;
}

}  // namespace

ProgressEngine::ProgressEngine(Bootstrap& bootstrap, const Settings& settings, const Log& log)
    : rank_(bootstrap.rank()),
      launcher_(bootstrap.launcher()),
      peers_(build_peer_table(bootstrap, settings, logging_failures(service_, log), log)),
      presence_(peers_.shm ? peers_.shm->presence() : private_presence_),
      lock_(presence_, [this] { helper_.on_rank_leaving(unfinished_work()); }),
      protocol_(
          credit_budget(settings, bootstrap.size()),
          [this](Rank peer) -> Link& { return open_link(peer); },
          [this, &bootstrap](Rank peer) {
            ++job_.deaths;
            bootstrap.launcher().report_death(peer);
          }),
      connected_(bootstrap, peers_, {settings, service_, presence_, lock_, log}, protocol_,
                 transports_,
                 [this] {
                   spins_before_yielding_ = pretend_ ? 0 : spins_for(peers_);
                   for (const PeerTable* each : connected_.peer_tables()) {
                     spins_before_yielding_ = std::min(spins_before_yielding_, spins_for(*each));
                   }
                 }),
      self_link_(protocol_, rank_),
      wait_reporter_(
          bootstrap.launcher().reports(), protocol_, lock_, [this] { return count_traffic(); },
          [this] { return connected_.ties(); }),
      spins_before_yielding_(spins_for(peers_)),
      polling_budget_(polling_time(peers_, settings), settings.flag("wait.adaptive")),
      helps_peers_(settings.flag("progress.help")),
      helper_(*this, presence_, lock_) {
  job_ = {peers_.crowded, peers_.cpus, peers_.shm.get()};
  job_.size = bootstrap.size();
  if (peers_.shm) {
    peers_.shm->keep_only(peers_.neighbours);
    transports_.push_back(peers_.shm.get());
  }
  if (peers_.host_count > 1) {
    if (settings.text("transport") == "shm") {
      fail(Fault::invalid_setting, "transport is shm, but the ranks are on {} hosts",
           peers_.host_count);
    }
    tcp_ = std::make_unique<tcp::Transport>(
        settings, tcp::Transport::Surroundings{bootstrap, peers_, service_, presence_, lock_, log});
    transports_.push_back(tcp_.get());
  }
  if (bootstrap.launcher().reports() != nullptr) {
    recorder_ = trace::Recorder::from_environment(bootstrap.size());
  }
  if (recorder_) {
    job_.recorder = recorder_.get();
    protocol_.observe_arrivals([this](Rank peer, const Frame& frame) {
      if (peer < job_.size) recorder_->frame_read(peer, frame);
    });
  }
  pretend_if_asked(settings, bootstrap.size(), log);
  bootstrap.launcher().serve_on(service_);
  log.write(LogLevel::debug, "on host {} of {}, sharing memory with {} ranks{}", host_of(rank_),
            peers_.host_count, peers_.neighbours.size(),
            job_.crowded ? "; more ranks than CPUs" : "");
}

Link& ProgressEngine::open_link(Rank peer) {
  const auto reaches = [&](const Transport* transport) { return transport->reaches(peer); };
  Link& link =
      peer == rank_ ? self_link_ : (*std::ranges::find_if(transports_, reaches))->link(peer);
  return recorder_ && peer < job_.size ? recorder_->recording_link(link, peer) : link;
}

std::optional<std::vector<diagnosis::Traffic>> ProgressEngine::count_traffic() {
  std::vector<diagnosis::Traffic> counts;
  for (Transport* transport : transports_) {
    if (!transport->count_traffic(counts)) return std::nullopt;
  }
  return counts;
}

bool ProgressEngine::try_send(Rank peer, const Envelope& envelope, const Payload& payload,
                              SendMode mode) {
  lock_.notify_waiters();
  if (protocol_.is_revoked(envelope.context) ||
      !Protocol::try_send(protocol_.peer(peer), envelope, payload, mode)) {
    return false;
  }
  if (mode != SendMode::request) protocol_.counters.count_send(payload.size());
  return true;
}

void ProgressEngine::send(Operation& operation) {
  const Peer& to = protocol_.peer(operation.peer);
  // A rank that only sends would never see the credit that has come back to it.
  if (Protocol::lacks_credit(to, operation.payload.size()) && !to.has_backlog()) {
    for (Transport* transport : transports_) transport->poll(protocol_);
    protocol_.flush();
  }
  protocol_.send(operation);
  note_change();
}

void ProgressEngine::recv(Operation& operation) {
  protocol_.recv(operation);
  note_change();
}

void ProgressEngine::recv_claimed(Operation& operation, Arrival& arrival) {
  protocol_.recv_claimed(operation, static_cast<Message&>(arrival));
  note_change();
}

void ProgressEngine::cancel(Operation& operation) {
  protocol_.cancel(operation);
  note_change();
}

void ProgressEngine::withdraw(Operation& operation) {
  protocol_.withdraw(operation);
  lock_.note_work();
}

void ProgressEngine::serve(ContextId context, Server* server) {
  protocol_.set_server(context, server);
  lock_.note_work();
}

void ProgressEngine::revoke(ContextId context) {
  protocol_.revoke(context);
  ++job_.revocations;
  note_change();
}

Counters ProgressEngine::counters() const {
  Counters now = protocol_.counters;
  now.posted_length = protocol_.posted_length();
  now.unexpected_length = protocol_.unexpected_length();
  return now;
}

void ProgressEngine::watch(Watcher& watcher) {
  watchers_.push_back(watcher);
  lock_.note_work();
}

Work ProgressEngine::unfinished_work() {
  const bool messages = protocol_.has_work();
  bool unsent = false;
  if (messages || tcp_ || !connected_.empty()) {
    for (Transport* transport : transports_) unsent |= transport->on_leaving(protocol_);
  }
  // The bytes of a send that has returned must leave, whatever the setting.
  Work work = unsent || (messages && helps_peers_) ? kMessageWork : 0;
  if (helps_peers_ && !watchers_.empty()) work |= kCollectiveWork;
  if (!connected_.empty()) connected_.show_work(work);
  return work;
}

void ProgressEngine::allow_exit(bool allowed) {
  for (Transport* transport : transports_) transport->allow_exit(protocol_, allowed);
  const auto delivered = [&](Transport* transport) { return transport->has_delivered(protocol_); };
  // An acknowledgement wakes nobody, so the waits are short.
  while ((allowed && protocol_.has_copied_sends()) ||
         !std::ranges::all_of(transports_, delivered)) {
    await_progress(Clock::now() + 200us);
  }
}

void ProgressEngine::stop_threads() {
  for (Transport* transport : transports_) transport->stop_threads();
  if (pretend_ && peers_.shm) peers_.shm->stop_threads();
  service_.stop();
}

void ProgressEngine::shut_down(Clock::duration patience) {
  helper_.stop();
  const Clock::time_point start = Clock::now();
  const Clock::time_point deadline = start + std::min(patience, kNever - start);
  while (!protocol_.wind_down() && Clock::now() < deadline) await_progress(deadline);
  const auto has_left = [&] {
    bool all = protocol_.wind_down();
    for (Transport* transport : transports_) all &= transport->shut_down(protocol_);
    return all;
  };
  // Nothing rings when a peer's kernel acknowledges our bytes, so this wait looks for itself.
  for (Clock::duration pause = 50us; !has_left() && Clock::now() < deadline;
       pause = std::min<Clock::duration>(2 * pause, 40ms)) {
    await_progress(Clock::now() + pause);
  }
}

}  // namespace minimpi
