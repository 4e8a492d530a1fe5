#pragma once

#include <array>
#include <optional>
#include <vector>

#include "runtime/engine.hpp"
#include "runtime/os/descriptor.hpp"
#include "runtime/protocol/protocol.hpp"

namespace minimpi::tcp {

class Transport;

// Bytes that are waiting for a socket to take them.
class Outbox {
 public:
  ConstBytes bytes() const { return {storage_.data() + start_, end_ - start_}; }
  bool empty() const { return start_ == end_; }
  // Room for the caller to fill.
  Bytes extend(std::size_t size);
  void consume(std::size_t size);

 private:
  std::vector<std::byte> storage_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

// The byte stream to one rank: frames back to back, each a Frame and then its body.
//
// The rank's own thread reads and writes the socket. The service thread makes the connection, and
// writes what was left in the outbox while the rank computes; the transport's mutex guards all that
// they share.
class Connection final : public Link, public Hook<Connection> {
 public:
  enum class State : std::uint8_t { idle, dialling, open, closed };

  Connection(Transport& transport, Rank rank);

  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override;

  // Writes the outbox, and as much of `more` as the socket takes. Returns how much of `more` that
  // was. Hold the mutex.
  std::size_t flush(ConstBytes more = {});

  // Reads once, into place or through `scratch`, and hands on what came. Returns how many bytes
  // did, or nothing if the stream is over.
  std::optional<std::size_t> read(Protocol& protocol, Bytes scratch);

  const Rank rank;
  State state = State::idle;
  os::Descriptor socket;
  Outbox outbox;
  std::uint64_t bytes_written = 0;  // to the socket
  std::uint64_t bytes_read = 0;
  bool blocked = false;  // the socket would not take all of the last write

 private:
  bool write_short(const Frame& frame, const Payload& body);
  bool write_long(const Frame& frame, const Payload& body, std::size_t& cursor);
  bool continues_burst();
  static ConstBytes parse(Protocol& protocol, Peer& peer, ConstBytes bytes);

  Transport& transport_;
  std::uint64_t burst_poll_ = 0;
  unsigned burst_length_ = 0;
  Clock::time_point last_write_;

  // What was read but is too short to hand on: part of a header, or of a granule of a body.
  std::array<std::byte, sizeof(Frame) + kPieceGranule> leftover_{};
  std::size_t leftover_size_ = 0;
};

}  // namespace minimpi::tcp
