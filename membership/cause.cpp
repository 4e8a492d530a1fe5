#include "membership/cause.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace minimpi::membership {

std::string Cause::text() const {
  const std::string who = !rank ? "a member"
                          : others.empty()
                              ? fmt::format("rank {}", *rank)
                              : fmt::format("ranks {}, {}", *rank, fmt::join(others, ", "));
  switch (fault) {
    case Fault::none:
      return "success";
    case Fault::truncated:
      return "the message from " + who + " is longer than the buffer for it";
    case Fault::cancelled:
      return "the operation was cancelled";
    case Fault::withdrawn:
      return who + " gave up its part of an operation";
    case Fault::peer_left:
      return who + " has left the group";
    case Fault::peer_died:
      return who + " died or cannot be reached";
    case Fault::deadline:
      return rank ? who + " did not answer by the deadline" : "the deadline has passed";
    case Fault::revoked:
      return who + " has revoked the group";
    case Fault::expelled:
      return "the other members have gone on without this one";
    case Fault::minority:
      return "the members that answer are no majority, so they cannot go on without the rest";
    case Fault::mismatch:
      return (others.empty() ? who + " and another" : who) +
             " disagree on a collective's call, form, root, operation, element size or length";
    case Fault::protocol:
      return who + " sent a malformed frame";
    case Fault::invalid_op:
      return "the function of a reduction threw an exception";
    case Fault::system:
      return "an operation failed inside " + who;
    case Fault::out_of_memory:
      return who + " ran out of memory";
    default:
      return "the members' arguments do not fit together";
  }
}

}  // namespace minimpi::membership
