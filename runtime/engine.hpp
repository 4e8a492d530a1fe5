#pragma once

#include <chrono>
#include <climits>
#include <memory>
#include <vector>

#include "runtime/operation.hpp"

namespace minimpi {

class Server;
class SharedMemory;

namespace pretend {
class Transport;
}
namespace trace {
class Recorder;
}

using Clock = std::chrono::steady_clock;

// Peers, in a communicator's order. Shared, so that copying a communicator is cheap.
using Members = std::shared_ptr<const std::vector<Rank>>;

// Names a process among all jobs: a random number for its job, plus its rank there.
using ProcessId = std::uint64_t;

// Deadlines for a wait: none at all, and one that allows only a spin and a few yields.
inline constexpr Clock::time_point kNever = Clock::time_point::max();
inline constexpr Clock::time_point kBriefly = Clock::time_point::min();

// Work that waits on something other than a message, such as a flag in shared memory. The engine
// polls it as part of progress, until it unlinks itself.
class Watcher : public Hook<Watcher> {
 public:
  // Returns whether anything moved. If so, it may have added or removed any watcher.
  virtual bool poll() = 0;
  // The rank of the job that must act next, if one is known. If that rank is computing, the engine
  // asks its helper thread to act for it.
  virtual Rank awaited_peer() const { return kAnySource; }
  // Whether it waits only for a thread of this rank, as for a disk. The rank is then not blocked.
  virtual bool is_working() const { return false; }
  // The engine has announced that it will sleep, and polls once more. This is the time to ask a
  // peer to ring the doorbell.
  virtual void prepare_to_sleep() {}

 protected:
  ~Watcher() = default;
};

// What a rank knows about the job that it runs in.
struct JobInfo {
  // This machine has more ranks than usable CPUs. All its ranks agree on that.
  bool crowded = false;
  int cpus = INT_MAX;                     // that the job may use, on all its machines
  SharedMemory* shared_memory = nullptr;  // null when this rank is alone on its host
  trace::Recorder* recorder = nullptr;    // null unless the job is being traced
  unsigned deaths = 0;                    // of peers so far; a wait returns when it grows
  unsigned revocations = 0;               // of contexts so far; the same holds
  Rank size = INT_MAX;                    // higher peers belong to other jobs
  pretend::Transport* pretend = nullptr;  // null unless the job runs on a pretend network

  // Grows whenever a waiting operation may have a new reason to fail.
  unsigned failures() const { return deaths + revocations; }
};

// What communicators run on: the real runtime, or a simulated network. Peers are ranks of the job.
// The processes of connected jobs follow, under numbers that mean nothing to any other rank.
class Engine {
 public:
  // Communicator forwards these, and documents them.
  virtual bool try_send(Rank peer, const Envelope& envelope, const Payload& payload,
                        SendMode mode) = 0;
  virtual void send(Operation& operation) = 0;
  virtual void recv(Operation& operation) = 0;
  virtual Arrival* probe(const Envelope& pattern) = 0;
  virtual void claim(Arrival& arrival) = 0;
  virtual void recv_claimed(Operation& operation, Arrival& arrival) = 0;
  virtual void cancel(Operation& operation) = 0;
  virtual void withdraw(Operation& operation) = 0;
  virtual void serve(ContextId context, Server* server) = 0;

  // Hosts are numbered from 0 in order of their lowest rank. Ranks that share no memory with
  // anyone, as under `transport=tcp`, count as a host each.
  virtual int host_of(Rank peer) const = 0;
  // Fault::none while the peer is believed to be there; else how it went. Everything that it sent
  // or wrote before it went has arrived by then.
  virtual Fault fate_of(Rank peer) const = 0;
  // Sees to it that fate_of() will tell of this peer although no operation names it. That may open
  // a connection.
  virtual void monitor(Rank /*peer*/) {}
  // Whether the program may have a thread that can call the engine, besides the caller. If so, the
  // end of the last such thread counts as progress.
  virtual bool monitor_other_threads() { return false; }
  // For a peer that counts as dead: whether it has only stopped answering, and so may live on
  // beyond a cut in the network.
  virtual bool went_silent(Rank /*peer*/) const { return false; }
  // From now on, sends and receives of this context that have not met end as Fault::revoked. It
  // holds for this rank only. A simulated network revokes nothing.
  virtual void revoke(ContextId /*context*/) {}
  virtual bool is_revoked(ContextId /*context*/) const { return false; }
  const JobInfo& job() const { return job_; }
  // Unlike a peer's number, this is the same for every rank that asks.
  virtual ProcessId process_id(Rank peer) const { return peer; }
  // A connection to another job lasts as long as a list that is made here names one of its peers.
  virtual Members make_members(std::vector<Rank> peers) {
    return std::make_shared<const std::vector<Rank>>(std::move(peers));
  }

  virtual void watch(Watcher& watcher) = 0;
  // Moves whatever can move now, without waiting. Returns whether anything did.
  virtual bool progress() = 0;
  // Makes progress until something happens or the deadline passes, and returns false if it was the
  // deadline. It spins, then yields, then sleeps. Call it in a loop. `awaited` is the one operation
  // that the caller needs, if there is one: a report of deadlock names it.
  virtual bool await_progress(Clock::time_point deadline, const Operation* awaited = nullptr) = 0;
  // Whether this progress is being made by the helper thread, which must not run the program's
  // code.
  bool helping() const { return helping_; }

  template <class Condition>
  void wait_until(Condition holds) {
    while (!holds()) await_progress(kNever);
  }

 protected:
  ~Engine() = default;

  JobInfo job_;
  bool helping_ = false;
};

}  // namespace minimpi
