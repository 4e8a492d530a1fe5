#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "runtime/communicator.hpp"

namespace minimpi::membership {

// A control message between members: a kind and a few numbers.
//
// It travels in the tags of empty messages. A message with a body may have to wait for its
// receiver, but an empty one can be read as soon as its envelope arrives. So notices get through
// even when a failure has left the receiver's buffers full.
struct Notice {
  enum class Kind : std::uint8_t {
    agreement,     // numbers: an Agreement's step, its subject and its flags
    broken,        // numbers: a Fault, then the ranks at fault
    revoked,       // the same
    who_is_there,  // a roll call
    here,          // and its answer
    waiting,       // numbers: a group's context, a collective's number, and its fingerprint
  };

  Kind kind = Kind::here;
  std::vector<std::uint64_t> numbers = {};
  Rank from = 0;  // set on arrival
};

// Sends notices without ever waiting. It must outlive the engine, which may still hold its sends.
class NoticeSender {
 public:
  void send(const Communicator& comm, Rank to, const Notice& notice);
  void send_to_others(const Communicator& comm, const Notice& notice);
  unsigned sent() const { return sent_; }

 private:
  void send_tag(const Communicator& comm, Rank to, Tag tag);

  std::list<Operation> under_way_;
  unsigned sent_ = 0;
};

// Reads the notices of one communicator, which carries nothing else.
class NoticeReader {
 public:
  explicit NoticeReader(Communicator comm) : comm_(std::move(comm)) {}

  const Communicator& comm() const { return comm_; }
  // The next notice that has wholly arrived. It makes no progress.
  std::optional<Notice> take();

 private:
  Communicator comm_;
  std::map<Rank, Notice> unfinished_;  // by sender
};

// The communicator for the notices about a group.
Communicator notices_of(const Communicator& group);

// Throws away every message that has arrived on the communicator.
void discard_arrivals(const Communicator& comm);

}  // namespace minimpi::membership
