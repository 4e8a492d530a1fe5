#pragma once

#include <string_view>

#include "api/c/diagnosis/origins.hpp"
#include "runtime/operation.hpp"

namespace minimpi::c {

// Warns of a receive from any source that could as well have taken another sender's message.
//
// That message is a rival unless it was sent because this receive had matched. Its sender can have
// learnt so only from this rank. So a fitting message is a rival if it arrives, or is received,
// before this rank has made any call that could tell another rank anything.
class RaceCheck {
 public:
  static void note_call(std::string_view name);

  // For any receive, as it is posted. It may be the one that takes a rival.
  RaceCheck(const Envelope& pattern, Origin origin);
  // A synchronous sender learns of the match, which then is no secret.
  void complete(const Operation& receive, bool was_synchronous) const;

 private:
  Envelope pattern_;
  Origin origin_;
  std::uint64_t number_;  // in the order of posting
};

}  // namespace minimpi::c
