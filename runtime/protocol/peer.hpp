#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/protocol/link.hpp"
#include "runtime/protocol/message.hpp"

namespace minimpi {

// The frame that is leaving for a peer.
struct OutgoingFrame {
  bool active = false;
  Frame frame;
  Payload body;
  std::size_t cursor = 0;
  Operation* send = nullptr;          // whose frame it is, if anyone's
  RtsBody rts;                        // the body of an RTS
  std::unique_ptr<std::byte[]> copy;  // the body of a frame whose send was withdrawn
};

// The frame whose body is arriving from a peer. With no receive and no message, it is dropped.
struct IncomingFrame {
  Frame frame;
  std::size_t missing = 0;
  Ticket ticket = 0;
  Operation* receive = nullptr;
  Message* message = nullptr;  // with a receive too, that gets the message when it is whole
};

// A receive that has answered an RTS with a CTS, and waits for the data.
struct ClearedReceive {
  Operation* receive = nullptr;
  RtsBody rts;
};

// The lists that a Peer can be in.
struct InBacklog;   // it has frames to write
struct InTransfer;  // see Peer::in_transfer()

// What the protocol knows about one rank.
struct Peer : Hook<InBacklog>, Hook<InTransfer> {
  bool has_backlog() const { return Hook<InBacklog>::linked(); }
  // Whether a transfer has begun that takes more frames from the peer.
  bool in_transfer() const {
    return !unanswered.empty() || !cleared.empty() || incoming.missing != 0;
  }

  Rank rank = 0;
  Fault fate = Fault::none;
  bool may_exit = false;     // so that its end without a goodbye is no death
  bool went_silent = false;  // its fate is only presumed
  Link* link = nullptr;

  // Towards the peer, most urgent first.
  std::size_t credit = 0;
  bool has_lost_frame = false;  // for want of memory, so the two sides no longer agree
  OutgoingFrame outgoing;
  std::vector<Frame> replies;
  std::size_t replies_written = 0;
  List<Operation> queued;     // sends in order, which is the order that they match in
  List<Operation> streaming;  // sends that have had their CTS
  Ticket tickets_issued = 0;
  std::unordered_map<Ticket, Operation*> unanswered;
  std::size_t our_window = 0;  // see CreditBudget
  std::size_t copied = 0;      // the cost of the sends to it that go on from a copy

  // From the peer.
  bool ran_short = false;  // of credit, before
  std::size_t its_window = 0;
  std::size_t credit_held = 0;   // charged by the peer, and not given back yet
  std::size_t credit_freed = 0;  // the part of that which could be
  IncomingFrame incoming;
  Ticket tickets_seen = 0;
  std::unordered_map<Ticket, ClearedReceive> cleared;
  std::unordered_map<Ticket, Message*> unexpected;  // those that have a ticket, claimed or not
};

}  // namespace minimpi
