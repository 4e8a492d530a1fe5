#pragma once

#include <memory>
#include <vector>

#include "runtime/engine.hpp"

namespace minimpi {

// The minimal communicator: some ranks, and a context that keeps their messages apart from all
// others. It moves bytes, and trusts its arguments. Messages from one sender match in the order
// sent. Operations refer only to the engine, so they may outlive the communicator.
class MINIMPI_PUBLIC Communicator {
 public:
  // `rank` is the source that our messages carry: our index in `members`, unless they are the far
  // side of an intercommunicator.
  Communicator(Engine& engine, Members members, Rank rank, ContextId context)
      : engine_(&engine),
        members_(std::move(members)),
        job_ranks_(*members_),
        rank_(rank),
        context_(context) {}

  Rank rank() const { return rank_; }
  Rank size() const { return static_cast<Rank>(job_ranks_.size()); }
  ContextId context() const { return context_; }
  Engine& engine() const { return *engine_; }
  const Members& members() const { return members_; }
  Rank job_rank(Rank rank) const { return job_ranks_[static_cast<std::size_t>(rank)]; }
  // Ranks with the same host share memory.
  int host_of(Rank rank) const { return engine_->host_of(job_rank(rank)); }
  // The host of each rank, numbered in order of appearance, so that ranks of different jobs agree.
  std::vector<int> hosts() const;
  // Whether some member belongs to another job.
  bool spans_jobs() const;

  // Sends at once, with no Operation, or returns false having done nothing. A synchronous send
  // always needs an Operation.
  bool try_send(const Payload& payload, Rank to, Tag tag,
                SendMode mode = SendMode::standard) const {
    return engine_->try_send(job_rank(to), {context_, rank_, tag}, payload, mode);
  }

  void post_send(Operation& operation, const Payload& payload, Rank to, Tag tag,
                 SendMode mode = SendMode::standard) const {
    prepare(operation, payload, job_rank(to), {context_, rank_, tag});
    operation.mode = mode;
    engine_->send(operation);
  }

  // `from` may be kAnySource and `tag` kAnyTag.
  void post_recv(Operation& operation, const Payload& payload, Rank from, Tag tag) const {
    prepare(operation, payload, from == kAnySource ? from : job_rank(from), {context_, from, tag});
    engine_->recv(operation);
  }

  // The message that such a receive would get now, or null. It makes no progress, and the pointer
  // holds until the next call that does, unless the message is claimed.
  Arrival* probe(Rank from, Tag tag) const { return engine_->probe({context_, from, tag}); }
  // Hides a probed message from all other receives and probes.
  void claim(Arrival& arrival) const { engine_->claim(arrival); }
  void post_recv(Operation& operation, const Payload& payload, Arrival& claimed) const {
    prepare(operation, payload, kAnySource, claimed.envelope);
    engine_->recv_claimed(operation, claimed);
  }

  // Either the operation ends as Fault::cancelled and the peer never sees it, or it completes as
  // usual. A send that has left needs the peer's answer to tell which.
  void cancel(Operation& operation) const { engine_->cancel(operation); }
  // Ends the operation now, whatever the peer does; its payload is never touched again and its
  // handler is not told. A peer that had matched it may get Fault::withdrawn.
  void withdraw(Operation& operation) const { engine_->withdraw(operation); }

  // See Engine::revoke().
  bool is_revoked() const {
    return engine_->job().revocations != 0 && engine_->is_revoked(context_);
  }

  // Has `server` take the requests that come under this context; null ends that.
  void serve(Server* server) const { engine_->serve(context_, server); }

  bool progress() const { return engine_->progress(); }
  void wait(const Operation& operation) const {
    engine_->wait_until([&] { return operation.done(); });
  }

  // The same ranks under another context.
  Communicator view(ContextId context) const { return {*engine_, members_, rank_, context}; }
  // Some of our ranks, this one among them, renumbered in the order given.
  Communicator view(std::span<const Rank> ranks, ContextId context) const;

 private:
  static void prepare(Operation& operation, const Payload& payload, Rank peer,
                      const Envelope& envelope) {
    operation.envelope = envelope;
    operation.bytes = 0;
    operation.fault = Fault::none;
    operation.peer = peer;
    operation.payload = payload;
    operation.handler = nullptr;
    operation.moved = 0;
  }

  Engine* engine_;
  Members members_;
  std::span<const Rank> job_ranks_;
  Rank rank_;
  ContextId context_;
};

}  // namespace minimpi
