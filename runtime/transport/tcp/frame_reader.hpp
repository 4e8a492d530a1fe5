#pragma once

#include <vector>

#include "runtime/protocol/protocol.hpp"
#include "runtime/transport/tcp/byte_stream.hpp"

namespace minimpi::tcp {

// Cuts a byte stream into frames, and hands them to the protocol.
class FrameReader {
 public:
  // Reads once, into place or through `scratch`. Returns whether anything came, or nothing if the
  // stream is over. If the protocol throws, the next call offers it the same frame again.
  std::optional<bool> read(ByteStream& stream, Protocol& protocol, Peer& peer, Bytes scratch);

  // The transport's own first frame; of no kind until that has come.
  const Frame& setup() const { return setup_; }
  bool more_may_follow() const { return more_may_follow_; }
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  void parse(Protocol& protocol, Peer& peer, ConstBytes& bytes);

  // What was read but not handed on: usually part of a header, or of a granule of a body.
  std::vector<std::byte> leftover_;
  bool interrupted_ = false;
  bool more_may_follow_ = false;
  std::uint64_t bytes_read_ = 0;
  Frame setup_;
};

}  // namespace minimpi::tcp
