#pragma once

#include <chrono>
#include <climits>

#include "runtime/operation.hpp"

namespace minimpi {

class Doorbell;

namespace trace {
class Recorder;
}

using Clock = std::chrono::steady_clock;

// Work that waits on something other than a message, such as a flag in shared memory. The engine
// polls it as part of progress, until it unlinks itself.
class Watcher : public Hook<Watcher> {
 public:
  // Returns whether anything moved. If so, it may have added or removed any watcher.
  virtual bool poll() = 0;

 protected:
  ~Watcher() = default;
};

// An optional capability: memory that the ranks of one host all map. Peers are ranks of the job.
class SharedMemory {
 public:
  // The peer's board: page-aligned, zero at first, and costing memory only where it is touched.
  virtual Bytes board(Rank peer) = 0;
  // To ring after writing something that the peer may be watching.
  virtual Doorbell& doorbell(Rank peer) = 0;

 protected:
  ~SharedMemory() = default;
};

// What communicators run on: the real Runtime, or a simulated network. Peers are ranks of the job.
// Communicator documents the calls that it forwards.
class Engine {
 public:
  virtual bool try_send(Rank peer, const Envelope& envelope, const Payload& payload) = 0;
  virtual void send(Operation& operation) = 0;
  virtual void recv(Operation& operation) = 0;
  virtual Arrival* probe(const Envelope& pattern) = 0;
  virtual void claim(Arrival& arrival) = 0;
  virtual void recv_claimed(Operation& operation, Arrival& arrival) = 0;
  virtual void cancel(Operation& operation) = 0;
  virtual void withdraw(Operation& operation) = 0;

  // Hosts are numbered from 0 in order of their lowest rank. Ranks that share no memory with
  // anyone, as under `transport=tcp`, count as a host each.
  virtual int host_of(Rank peer) const = 0;
  // Whether this machine has more ranks than usable CPUs. All its ranks get the same answer.
  virtual bool crowded() const { return false; }
  // How many CPUs the job may use, on all its machines.
  virtual int cpus() const { return INT_MAX; }
  // Null when this rank is alone on its host.
  virtual SharedMemory* shared_memory() = 0;
  // Fault::none while the peer is believed to be there; else how it went. Everything that it sent
  // or wrote before it went has arrived by then.
  virtual Fault fate_of(Rank peer) = 0;
  // How many peers have died. It is cheap, and await_progress() returns when it grows.
  unsigned deaths() const { return deaths_; }
  virtual void watch(Watcher& watcher) = 0;

  // Moves whatever can move now, without waiting. Returns whether anything did.
  virtual bool progress() = 0;
  // Makes progress until something happens or the deadline passes: it spins, then yields, then
  // sleeps. It may return early, so call it in a loop.
  virtual void await_progress(Clock::time_point deadline) = 0;
  // The start of that, which reads no clock and never sleeps. Returns whether anything happened.
  virtual bool await_briefly() { return progress(); }
  // Brings fate_of() up to date. Waits do so only when idle, so a busy one that must notice a death
  // promptly calls this. It looks every 20 ms at most.
  virtual bool look_for_gone_peers() { return false; }

  // The same, for a call that needs this one operation. A report of deadlock will say so.
  void await_progress_of(const Operation* awaited) {
    awaited_ = awaited;
    await_progress(Clock::time_point::max());
  }

  // Null unless the job is being traced.
  trace::Recorder* recorder() const { return recorder_; }

  // TCP holds back the later sends of a burst, to write them together. They leave at the next
  // progress, or within a millisecond. Call this when a burst is over; it costs one branch.
  void end_burst() {
    if (holding_back_) progress();
  }

  template <class Condition>
  void wait_until(Condition holds) {
    while (!holds()) await_progress(Clock::time_point::max());
    end_burst();
  }

 protected:
  ~Engine() = default;

  const Operation* awaited_ = nullptr;
  trace::Recorder* recorder_ = nullptr;
  bool holding_back_ = false;
  unsigned deaths_ = 0;
};

}  // namespace minimpi
