#include "runtime/transport/tcp/frame_reader.hpp"

#include <algorithm>

#include "runtime/transport/tcp/frame_writer.hpp"

namespace minimpi::tcp {

std::optional<bool> FrameReader::read(ByteStream& stream, Protocol& protocol, Peer& peer,
                                      Bytes scratch) {
  // A read for which we know no place yet. More would mean copying more of a long body.
  constexpr std::size_t kBlindRead = 17 << 10;
  const Bytes place = Protocol::body_destination(peer);
  const bool in_place = place.size() >= kShortBody / 4 && leftover_.empty();
  const bool unpacking = peer.incoming.missing != 0 && place.empty();
  const Bytes room = scratch.first(unpacking ? scratch.size() : kBlindRead);

  std::size_t count = 0;
  if (!interrupted_) {
    const auto outcome = stream.read_some(in_place ? place : room.subspan(leftover_.size()));
    if (!outcome) return std::nullopt;
    if (*outcome == 0) return false;
    bytes_read_ += count = *outcome;
  }
  if (in_place) {
    protocol.on_body_placed(peer, count);
    return true;
  }

  std::ranges::copy(leftover_, scratch.begin());
  ConstBytes rest = scratch.first(leftover_.size() + count);
  const auto keep_rest = [&] {
    try {
      leftover_.assign(rest.begin(), rest.end());
    } catch (const std::bad_alloc&) {
      protocol.on_gone(peer, Fault::out_of_memory);
    }
  };
  try {
    interrupted_ = false;
    parse(protocol, peer, rest);
  } catch (const std::bad_alloc&) {
    interrupted_ = true;
    keep_rest();
    throw;
  }
  keep_rest();
  return true;
}

// Hands on all that it can, and leaves the rest in `bytes`.
void FrameReader::parse(Protocol& protocol, Peer& peer, ConstBytes& bytes) {
  const auto piece_of = [](ConstBytes from, std::size_t missing, std::size_t granule) {
    return from.first(from.size() >= missing ? missing : from.size() / granule * granule);
  };
  while (peer.fate == Fault::none) {
    if (peer.incoming.missing != 0) {
      const bool plain = !Protocol::body_destination(peer).empty();
      const ConstBytes piece = piece_of(bytes, peer.incoming.missing, plain ? 1 : kPieceGranule);
      if (piece.empty()) return;
      bytes = bytes.subspan(piece.size());
      protocol.on_body(peer, piece);
      continue;
    }
    Frame frame;
    if (bytes.size() < sizeof frame) return;
    std::memcpy(&frame, bytes.data(), sizeof frame);
    if (frame.size > kMaxFrameBody) return protocol.on_gone(peer, Fault::protocol);
    if (bytes.size() < sizeof frame + std::min<std::size_t>(frame.size, kPieceGranule)) return;
    const ConstBytes piece = piece_of(bytes.subspan(sizeof frame), frame.size, kPieceGranule);
    if (frame.kind == FrameKind::setup && frame.size == 0) {
      setup_ = frame;
    } else {
      protocol.on_frame(peer, frame, piece);
    }
    more_may_follow_ = (frame.flags & kMoreMayFollow) != 0;
    bytes = bytes.subspan(sizeof frame + piece.size());
  }
  bytes = {};
}

}  // namespace minimpi::tcp
