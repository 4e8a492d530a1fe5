#pragma once

#include <memory>
#include <vector>

#include "runtime/engine.hpp"
#include "runtime/net/service_thread.hpp"
#include "runtime/settings/settings.hpp"
#include "runtime/transport/shm/channel.hpp"
#include "runtime/transport/shm/heap.hpp"
#include "runtime/transport/shm/spreader.hpp"

namespace minimpi::shm {

// The file that so many ranks share. One makes it, and hands it to the others.
os::Descriptor create_host_memory(int ranks);

// Carries frames between the ranks of one host.
class Transport final : public SharedMemory {
 public:
  // `neighbours` are the ranks that `memory` has a place for, in ascending order. The service
  // thread holds this rank's lifeline, and so must outlive the transport.
  Transport(const os::Descriptor& memory, std::vector<Rank> neighbours, Rank own,
            const Settings& settings, ServiceThread& service);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  Bytes board(Rank peer, std::size_t offset, std::size_t size) override;
  std::unique_ptr<SharedBlock> allocate(std::size_t size) override { return heap_.allocate(size); }
  os::Mapping map(std::uint64_t offset, std::size_t size) override { return {file_, size, offset}; }
  bool is_alive(Rank peer) override { return segment_.mailbox(place_of(peer)).lifeline.is_held(); }
  Doorbell& doorbell(Rank peer) override { return segment_.mailbox(place_of(peer)).doorbell; }

  // Call when a wait is about to yield the CPU for the first time.
  void note_wait() {
    if (spreader_) spreader_->note_wait();
  }
  Channel& link(Rank peer);

  // Delivers what has arrived. Returns whether anything had.
  bool poll(Protocol& protocol) {
    if (mailbox_.caller_count.load(std::memory_order_acquire) != caller_count_) [[unlikely]] {
      greet_callers(protocol);
    }
    bool moved = false;
    for (const Caller& caller : callers_) {
      if (!caller.channel->has_news()) continue;
      read_from(caller, protocol);
      moved = true;
    }
    return moved;
  }

  // Delivers everything that the peer has written so far.
  void drain(Rank peer, Protocol& protocol);
  // Those of `peers` that have left or died, and that the protocol still believes in.
  std::vector<std::pair<Rank, Fault>> newly_gone(std::span<const Rank> peers,
                                                 const Protocol& protocol);
  void note_orderly_leave() { mailbox_.left_in_order = true; }

 private:
  struct Caller {
    Channel* channel;
    Peer* peer;
  };

  int place_of(Rank peer) const { return places_[static_cast<std::size_t>(peer - neighbours_[0])]; }
  void greet_callers(Protocol& protocol);
  void read_from(const Caller& caller, Protocol& protocol) const;

  std::vector<Rank> neighbours_;
  std::vector<int> places_;  // by rank, from the first neighbour on
  os::Descriptor file_;
  Segment segment_;
  Heap heap_;
  std::map<std::size_t, os::Mapping> board_parts_;
  int own_place_;
  Mailbox& mailbox_;
  ServiceThread& service_;
  std::optional<Spreader> spreader_;
  std::size_t eager_limit_;
  bool cross_copy_;
  std::uint64_t token_ = 0;

  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<Caller> callers_;
  std::vector<bool> greeted_;
  std::uint32_t caller_count_ = 0;
};

}  // namespace minimpi::shm
