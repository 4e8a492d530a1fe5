#pragma once

#include <cstdint>

#include "datatype/predefined.hpp"
#include "runtime/server.hpp"

// What an origin and a target say to each other about memory that the origin cannot map.
//
// The origin gathers commands into a batch, and sends that as one request. The target runs each
// origin's commands in order. If the batch asks for a reply, that comes once everything so far is
// complete, and brings what the batch fetched. So a whole epoch can be one round trip:
//
//   origin   | lock | put, its data | get | unlock |  ->
//            <-  | Reply | the get's outcome, its data |   target
//
// The data of a long access travels as an ordinary message, straight between the two buffers.
namespace minimpi::rma {

enum WireTag : Tag { kBatch, kBatchWantingReply, kReply, kDataToTarget, kDataToOrigin };

enum class Verb : std::uint8_t {
  // These access the window. What follows the command, and what the reply brings:
  put,               // data
  get,               //                     data
  long_put,          //
  long_get,          //
  accumulate,        // operand
  long_accumulate,   //
  fetch_and_update,  // operand, if any     old data
  compare_and_swap,  // expected, desired   old data
  // A datatype's description follows. `count` tells its whole length, in case it comes in pieces.
  define_type,
  // Later commands wait until the origin has the lock, or the target has posted.
  lock,
  start,
  // These wait until the origin's long accesses have ended.
  unlock,
  complete,
  fence,
};

// How many datatypes a target remembers for each origin. The origin decides which.
inline constexpr std::uint8_t kTypeSlots = 8;
inline constexpr std::uint8_t kPlainBytes = kTypeSlots;

struct Command {
  Verb verb;
  std::uint8_t argument = 0;  // an Update or a LockMode
  Kind kind = Kind::byte;     // of an accumulate's elements
  std::uint8_t type_slot = kPlainBytes;
  // The access is to `count` instances of that type, at `offset` in the window. This command does
  // `size` bytes of it, from packed byte number `first`.
  std::uint32_t size = 0;
  std::int64_t offset = 0;
  std::int64_t count = 0;
  std::uint64_t first = 0;
};

// Why a target did not carry out a command.
enum class Refusal : std::uint8_t { none, out_of_range, holder_gone, no_memory, malformed };

// For each command that fetches, a Refusal follows it, and the data unless it was refused.
struct Reply {
  std::uint64_t batches = 0;  // how many the target has finished
  // The first refusal since the last reply, and the address or the rank that it concerns.
  std::int64_t subject = 0;
  Refusal refusal = Refusal::none;
  std::uint8_t unused[7] = {};
};

// The most data that one command carries or fetches, other than in an ordinary message.
inline constexpr std::size_t kLongestInline = kMaxRequest - 4 * sizeof(Command);

}  // namespace minimpi::rma
