#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/protocol/link.hpp"
#include "runtime/protocol/message.hpp"

namespace minimpi {

// The frame that is leaving for a peer.
struct Outgoing {
  bool active = false;
  Frame frame;
  Payload body;
  std::size_t cursor = 0;
  Operation* send = nullptr;          // whose frame it is, if anyone's
  RtsBody offer;                      // the body of an offer
  std::unique_ptr<std::byte[]> copy;  // the body of a frame whose send was withdrawn
};

// The frame whose body is arriving from a peer. With no receive and no message, it is dropped.
struct IncomingMessage {
  Frame frame;
  std::size_t missing = 0;
  Ticket ticket = 0;
  Operation* receive = nullptr;
  Message* message = nullptr;  // with a receive too, that gets the message when it is whole
};

// A receive that has accepted an offer.
struct Acceptance {
  Operation* receive = nullptr;
  RtsBody offer;
};

// What the protocol knows about one rank. It is in the backlog while it has frames to write.
struct Peer : Hook<Peer> {
  Rank rank = 0;
  Link* link = nullptr;
  Fault fate = Fault::none;
  bool went_silent = false;  // its death is only presumed

  // Towards the peer, most urgent first.
  std::size_t credit = 0;
  Outgoing outgoing;
  std::vector<Frame> replies;
  std::size_t replies_written = 0;
  List<Operation> queued;     // sends in order, which is the order that they match in
  List<Operation> streaming;  // accepted sends
  Ticket tickets_issued = 0;
  std::unordered_map<Ticket, Operation*> unanswered;

  // From the peer.
  std::size_t credit_held = 0;   // charged by the peer, and not given back yet
  std::size_t credit_freed = 0;  // the part of that which could be
  IncomingMessage incoming;
  Ticket tickets_seen = 0;
  std::unordered_map<Ticket, Acceptance> accepted;
};

}  // namespace minimpi
