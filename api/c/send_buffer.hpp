#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>

#include "api/c/ref.hpp"
#include "runtime/communicator.hpp"

namespace minimpi::c {

// The buffer that the program attached for MPI_Bsend, and the messages that count against it. Only
// its size is used, as a limit. The copies are on the heap, so the buffer never fragments.
class SendBuffer : public Counted {
 public:
  // `memory` may be MPI_BUFFER_AUTOMATIC, which has no limit.
  SendBuffer(void* memory, std::size_t size) : memory_(memory), size_(size) {}

  void* memory() const { return memory_; }
  std::size_t size() const { return size_; }

  // Returns without waiting for the receiver.
  void send(const Communicator& peers, const Payload& payload, Rank to, Tag tag);

  // Messages are numbered from 0 as they are sent.
  std::uint64_t next_number() const { return next_number_; }
  bool flushed(std::uint64_t before_number) const;
  // Throws, once, if a message could not be delivered.
  void check();
  // Waits until the messages sent so far have left, and checks.
  void flush();

 private:
  struct Message;

  bool fits(std::size_t size) const;
  void retire(Message& message);

  void* memory_;
  std::size_t size_;
  std::size_t used_ = 0;
  std::uint64_t next_number_ = 0;
  List<Message> unsent_;
  std::exception_ptr failure_;
};

// Flushes what MPI_Buffer_attach attached, if anything.
void flush_process_buffer();

}  // namespace minimpi::c
