#pragma once

#include <deque>

#include "datatype/datatype.hpp"
#include "rma/served/wire.hpp"
#include "runtime/communicator.hpp"
#include "runtime/support/pool.hpp"

namespace minimpi::rma {

// A batch or a reply that is being written. It holds memory only until it is sent.
class Packet {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t room() const { return kMaxRequest - size_; }
  Bytes bytes() const { return {memory_.get(), size_}; }

  // Adds `size` bytes, for which it must have room, for the caller to fill.
  Bytes extend(Pool& pool, std::size_t size) {
    if (!memory_) memory_ = take_bytes(pool, kMaxRequest);
    size_ += size;
    return bytes().last(size);
  }

 private:
  PooledBytes memory_;
  std::size_t size_ = 0;
};

// The messages to and from one peer that nobody waits for at once. It keeps what they need alive.
class Transfers {
 public:
  Transfers(const Communicator& comm, Rank peer) : comm_(comm), peer_(peer) {}
  ~Transfers();

  // Sends the packet to the peer's server, and leaves it empty.
  void send_request(Packet& packet, Tag tag);
  // `type` lays out the payload.
  void send(const Payload& payload, const Datatype& type, Tag tag);
  void receive(const Payload& payload, const Datatype& type, Tag tag);

  // Forgets the oldest ones that have ended, and returns whether there were any.
  bool reap();
  bool idle() const { return running_.empty(); }
  // They are numbered in order. All up to finished() have been reaped.
  std::uint64_t started() const { return finished_ + running_.size(); }
  std::uint64_t finished() const { return finished_; }

 private:
  struct Transfer {
    Operation operation;
    TypeRef type;
    Packet packet;
  };

  const Communicator& comm_;
  Rank peer_;
  std::deque<Transfer> running_;
  std::uint64_t finished_ = 0;
};

}  // namespace minimpi::rma
