#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/c/diagnosis/buffer_check.hpp"
#include "api/c/diagnosis/race_check.hpp"
#include "api/c/diagnosis/watchpoint.hpp"
#include "datatype/datatype.hpp"
#include "runtime/operation.hpp"

namespace minimpi::c {

// Stands for the elements in the first `bytes` of a message of this type. It is 0, which agrees
// with any other, for no elements and for MPI_BYTE and MPI_PACKED.
std::uint64_t signature_of(const Datatype& type, std::size_t bytes);
inline bool signatures_agree(std::uint64_t one, std::uint64_t other) {
  return one == other || one == 0 || other == 0;
}
// "10 MPI_INT", or "24 bytes of a mixed type (1f3a)".
std::string describe_data(std::uint64_t signature, std::size_t bytes);

// What the `check` setting verifies about one send or receive, from its start to its end.
class MessageCheck final : CompletionHandler {
 public:
  // Whether the program runs on while a receive is pending.
  enum class Receive { blocking, nonblocking };

  // The datatype must outlive it.
  MessageCheck(Operation& operation, const TypedBuffer& buffer);

  // These come before posting, and throw if the buffer is too short or in use. The second returns
  // what to receive into.
  void begin_send(SendMode mode);
  Payload begin_receive(const Envelope& pattern, Receive receive);
  // The program learns that it is done. Throws if the program has changed the buffer, or if a
  // receive has other types than its send.
  void complete();
  // The program has freed the request, and will learn in some other way.
  void on_freed();

  Origin origin() const { return origin_; }

 private:
  void on_done(Operation& /*operation*/) override { deliver(); }
  void deliver();
  std::string origin_if_earlier() const;

  Operation& operation_;
  TypedBuffer buffer_;
  Origin origin_ = current_origin();
  std::optional<BufferInUse> in_use_;
  std::optional<std::uint64_t> checksum_;  // of the buffer, while nothing may change it
  std::optional<RaceCheck> race_;          // of any receive
  // A nonblocking receive's message waits here until the program has waited for it. So whatever
  // touches the buffer before then is the program, and sees the old contents on every run.
  std::unique_ptr<std::byte[]> held_;
  std::optional<Watchpoint> watchpoint_;
};

}  // namespace minimpi::c
