#pragma once

#include "api/c/datatype.hpp"
#include "api/c/diagnosis/message_observer.hpp"
#include "api/c/fault_tolerance.hpp"
#include "api/c/request.hpp"
#include "api/c/status.hpp"

namespace minimpi::c {

// The checked arguments of one send or receive.
struct MessageArguments {
  Comm& comm;
  TypedBuffer buffer;
  Rank peer;  // may be MPI_PROC_NULL
  Tag tag;
};

inline Rank to_destination(const Comm& comm, int rank) {
  const Rank size = comm.peers.size();
  if (static_cast<unsigned>(rank) >= static_cast<unsigned>(size) && rank != MPI_PROC_NULL) {
    reject(MPI_ERR_RANK, "there is no rank {} in a communicator of size {}", +rank, +size);
  }
  return rank;
}

inline Rank to_source(const Comm& comm, int rank) {
  return rank == MPI_ANY_SOURCE ? kAnySource : to_destination(comm, rank);
}

// An empty message needs no datatype.
inline TypedBuffer to_message_buffer(const void* buf, MPI_Count count, MPI_Datatype type) {
  if (type == MPI_DATATYPE_NULL && count == 0) [[unlikely]] {
    return {};
  }
  return to_buffer(buf, count, type);
}

inline Tag to_send_tag(int tag) {
  if (tag < 0) reject(MPI_ERR_TAG, "the tag {} is negative", +tag);
  return tag;
}

inline Tag to_receive_tag(int tag) { return tag == MPI_ANY_TAG ? kAnyTag : to_send_tag(tag); }

[[gnu::always_inline]] inline MessageArguments outgoing(const void* buf, MPI_Count count,
                                                        MPI_Datatype type, int dest, int tag,
                                                        MPI_Comm handle) {
  Comm& comm = to_comm(handle);
  return {comm, to_message_buffer(buf, count, type), to_destination(comm, dest), to_send_tag(tag)};
}

[[gnu::always_inline]] inline MessageArguments incoming(void* buf, MPI_Count count,
                                                        MPI_Datatype type, int source, int tag,
                                                        MPI_Comm handle) {
  Comm& comm = to_comm(handle);
  return {comm, to_message_buffer(buf, count, type), to_source(comm, source), to_receive_tag(tag)};
}

// One step of a blocking call that waits for `awaited`, which may be a receive from any source.
inline void await_on(Comm* comm, const Operation* awaited) {
  if (awaits_anyone(comm, awaited)) refuse_hopeless_wait(*comm, MPIX_ERR_PROC_FAILED);
  process.engine->await_progress(kNever, awaited);
}

// A posted send or receive. It keeps its datatype alive, and is withdrawn if it is destroyed before
// it is done.
class Posting {
 public:
  explicit Posting(const Datatype& type) : type_(type) {}
  ~Posting() {
    if (!done()) process.engine->withdraw(operation_);
  }

  void send(const MessageArguments& arguments, SendMode mode) {
    if (arguments.peer == MPI_PROC_NULL) return skip_on(arguments.comm);
    // A rank that only sends comes here whenever its credit runs out, and so hears of revocations.
    if (process.fault_tolerant) poll();
    if (process.observing) [[unlikely]] {
      return observe().send(arguments, mode);
    }
    arguments.comm.peers.post_send(operation_, arguments.buffer.payload(), arguments.peer,
                                   arguments.tag, mode);
  }
  void receive(const MessageArguments& arguments,
               MessageCheck::Receive receive = MessageCheck::Receive::blocking) {
    if (arguments.peer == MPI_PROC_NULL) return skip_on(arguments.comm);
    if (process.observing) [[unlikely]] {
      return observe().receive(arguments, receive);
    }
    arguments.comm.peers.post_recv(operation_, arguments.buffer.payload(), arguments.peer,
                                   arguments.tag);
  }
  void receive(const Comm& comm, const TypedBuffer& buffer, Arrival& claimed) {
    if (process.observing) return observe().receive(comm, buffer, claimed);
    comm.peers.post_recv(operation_, buffer.payload(), claimed);
  }
  // Ends it as a send or receive with MPI_PROC_NULL does.
  void skip() {
    operation_.envelope = {0, MPI_PROC_NULL, MPI_ANY_TAG};
    operation_.bytes = 0;
    operation_.fault = Fault::none;
  }

  bool done() const { return operation_.done(); }
  bool unmatched() const { return operation_.stage == Operation::Stage::posted; }
  bool peer_left() const { return operation_.fault == Fault::peer_left; }
  bool lost_peer() const { return done() && (peer_left() || operation_.fault == Fault::peer_died); }

  void wait() const {
    while (!done()) process.engine->await_progress(kNever, &operation_);
  }
  void cancel() {
    if (!done() || peer_left()) process.engine->cancel(operation_);
  }

  // As Request::report().
  void report(MPI_Status* status) const {
    const bool cancelled = operation_.fault == Fault::cancelled;
    set_status(status, operation_.envelope.source, operation_.envelope.tag, operation_.bytes,
               cancelled);
    if (observer_) [[unlikely]] {
      observer_->complete();
    }
    if (operation_.fault != Fault::none && !cancelled) throw_failure(operation_);
    if (!operation_.payload.contiguous()) [[unlikely]] {
      check_whole_elements();
    }
  }
  const Operation& operation() const { return operation_; }
  // As those of Request.
  Origin origin() const;
  void on_freed();

 private:
  // A revoked communicator refuses even MPI_PROC_NULL.
  void skip_on(const Comm& comm) {
    skip();
    if (comm.peers.is_revoked()) operation_.fault = Fault::revoked;
  }
  void check_whole_elements() const;
  MessageObserver& observe();

  TypeRef type_;
  Operation operation_;
  std::unique_ptr<MessageObserver> observer_;  // null unless it is checked or traced
};

// The request of one send or receive.
class MessageRequest : public Request {
 public:
  MessageRequest(Comm* comm, const Datatype& type, Life initial = Life::once)
      : Request(comm, initial), posting(type) {}

  bool done() const override { return posting.done(); }
  bool peer_left() const override { return posting.peer_left(); }
  const Operation* awaited() const override { return &posting.operation(); }
  bool unmatched() const override { return posting.unmatched(); }
  void report(MPI_Status* status) override { posting.report(status); }
  void cancel() override { posting.cancel(); }
  Origin origin() const override { return posting.origin(); }
  void on_freed() override { posting.on_freed(); }

  Posting posting;
};

// Sends a small message at once, with no Posting, or returns false having done nothing.
[[gnu::always_inline]] inline bool try_send(const MessageArguments& arguments) {
  if (arguments.peer == MPI_PROC_NULL) return !arguments.comm.peers.is_revoked();
  if (process.observing) [[unlikely]] {
    return try_send_observed(arguments);
  }
  return arguments.comm.peers.try_send(arguments.buffer.payload(), arguments.peer, arguments.tag);
}

// Sends through the buffer attached to the communicator, else its session, else the process.
void send_buffered(const MessageArguments& arguments);

}  // namespace minimpi::c
