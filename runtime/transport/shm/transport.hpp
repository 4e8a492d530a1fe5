#pragma once

#include <memory>
#include <vector>

#include "runtime/net/service_thread.hpp"
#include "runtime/settings/settings.hpp"
#include "runtime/transport/shm/queue_pair.hpp"
#include "runtime/transport/shm/spreader.hpp"
#include "runtime/transport/transport.hpp"

namespace minimpi::shm {

// The file that so many ranks share. One makes it, and hands it to the others.
os::Descriptor create_host_memory(int ranks);

// Carries frames between the ranks of one host.
class Transport final : public minimpi::Transport, public SharedMemory {
 public:
  // `neighbours` are the ranks that `memory` has a place for, in ascending order. The service
  // thread holds this rank's lifeline, and so must outlive the transport.
  Transport(const os::Descriptor& memory, std::vector<Rank> neighbours, Rank own,
            const Settings& settings, ServiceThread& service);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport() override { Transport::stop_threads(); }

  // Narrows the peers to those of `ranks`, which did map the memory, that `numbers` contains.
  void keep_only(std::span<const Rank> ranks, const PeerNumbers& numbers = {});
  Presence& presence() const { return mailbox_.presence; }
  // Call when a wait is about to yield the CPU for the first time.
  void note_wait() {
    if (spreader_) spreader_->note_wait();
  }

  bool reaches(Rank peer) const override;
  QueuePair& link(Rank peer) override;
  bool poll(Protocol& protocol) override;
  void prepare_to_sleep(Protocol& protocol) override { on_leaving(protocol); }
  bool look_for_gone_peers(Protocol& protocol, std::span<const Stall::Awaited> awaited) override;
  bool shut_down(Protocol& protocol) override;
  void stop_threads() override;
  void allow_exit(Protocol& /*protocol*/, bool allowed) override { mailbox_.may_exit = allowed; }
  bool unblock(Protocol& protocol, const Stall& stall) override;
  bool on_leaving(Protocol& protocol) override;

  Bytes board(Rank peer, std::size_t offset, std::size_t size) override;
  std::unique_ptr<SharedBlock> allocate(std::size_t size) override { return heap_.allocate(size); }
  os::Mapping map(std::uint64_t offset, std::size_t size) override {
    return {segment_.file(), size, offset};
  }
  bool is_alive(Rank peer) override { return mailbox_of(peer).lifeline.is_held(); }
  Doorbell& doorbell(Rank peer) override { return mailbox_of(peer).presence.doorbell; }

 private:
  // A peer whose queue we poll. It is dropped after two sweeps that find it idle.
  struct ActiveWriter {
    QueuePair* queues;
    Peer* peer;
    int idle_sweeps;
  };

  std::size_t place_of(Rank peer) const;
  Mailbox& mailbox_of(Rank peer) const {
    return segment_.mailbox(static_cast<int>(place_of(peer)));
  }
  void activate_new_writers(Protocol& protocol);
  void sweep_idle_writers();
  void drain(Peer& peer, Protocol& protocol);
  void check_lifeline(Rank peer);
  void publish_fate(Mailbox& mailbox, Fault fate);

  std::vector<Rank> ranks_;      // by place in the segment
  std::vector<bool> reachable_;  // by place
  Segment segment_;
  Heap heap_;
  Mailbox& mailbox_;
  QueuePair::Common common_;
  ServiceThread& service_;
  bool holds_lifeline_ = true;
  std::optional<Spreader> spreader_;
  std::size_t eager_limit_;
  std::map<std::size_t, os::Mapping> board_parts_;

  std::vector<std::unique_ptr<QueuePair>> queues_;  // by place
  std::vector<ActiveWriter> active_;
  std::vector<bool> is_active_;  // by place
  std::size_t effort_since_sweep_ = 0;

  std::size_t next_to_check_ = 0;
  std::uint32_t departures_seen_ = 0;
};

}  // namespace minimpi::shm
