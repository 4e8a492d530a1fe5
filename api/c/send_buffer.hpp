#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>

#include "api/c/ref.hpp"
#include "runtime/communicator.hpp"

namespace minimpi::c {

// Memory that the program attached for buffered sends, and the messages that are leaving it.
class SendBuffer : public Counted {
 public:
  // `memory` may be MPI_BUFFER_AUTOMATIC.
  SendBuffer(void* memory, std::size_t size);
  ~SendBuffer() override;

  void* memory() const { return memory_; }
  std::size_t size() const { return size_; }

  // Copies the payload and starts sending the copy.
  void send(const Communicator& peers, const Payload& payload, Rank to, Tag tag);

  // Messages are numbered from 0 as they are sent.
  std::uint64_t next_number() const { return next_number_; }
  bool flushed(std::uint64_t before_number) const;
  // Waits until every message has left.
  void flush();
  // Throws, once, if a message could not be delivered.
  void check();

 private:
  struct Message;

  bool automatic() const;
  bool fits(std::size_t size) const;
  void retire(Message& message);

  void* memory_;
  std::size_t size_;
  std::size_t used_ = 0;
  std::uint64_t next_number_ = 0;
  List<Message> leaving_;
  std::exception_ptr failure_;
};

}  // namespace minimpi::c
