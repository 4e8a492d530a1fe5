#pragma once

#include <string>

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

// What the `check` setting verifies about one send or receive.
class MessageCheck {
 public:
  void begin_send(Operation& send, const TypedBuffer& buffer);
  // Throws if a send's buffer has changed, or a receive has other types than its send.
  void complete(const Operation& operation, const Datatype& type);

 private:
  std::uint64_t checksum_ = 0;  // 0 unless a send is under way
};

}  // namespace minimpi::c
