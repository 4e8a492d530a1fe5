#include "runtime/transport/tcp/connection.hpp"

#include <algorithm>
#include <utility>

#include "runtime/os/socket.hpp"
#include "runtime/transport/tcp/transport.hpp"

namespace minimpi::tcp {
namespace {

// Up to this size a body is copied, which lets it share a system call with others.
constexpr std::size_t kShortBody = 16 << 10;
// A write is worth making once it has this much.
constexpr std::size_t kFullOutbox = 60 << 10;
constexpr std::size_t kPackedPiece = 60 << 10;
// A read for which we know no place yet. More would mean copying more of a long body.
constexpr std::size_t kBlindRead = 17 << 10;

}  // namespace

Bytes Outbox::extend(std::size_t size) {
  if (end_ + size > storage_.size()) {
    std::copy(storage_.data() + start_, storage_.data() + end_, storage_.data());
    end_ -= std::exchange(start_, 0);
    storage_.resize(std::max(storage_.size(), end_ + size));
  }
  end_ += size;
  return {storage_.data() + end_ - size, size};
}

void Outbox::consume(std::size_t size) {
  start_ += size;
  if (empty()) start_ = end_ = 0;
}

Connection::Connection(Transport& transport, Rank peer) : rank(peer), transport_(transport) {
  whole_limit = kShortBody;
}

bool Connection::write(const Frame& frame, const Payload& body, std::size_t& cursor) {
  const std::lock_guard lock(transport_.mutex());
  if (state == State::closed) return false;
  const bool finished =
      body.size() <= kShortBody ? write_short(frame, body) : write_long(frame, body, cursor);
  if (!outbox.empty() || blocked) transport_.note_unsent(*this);
  return finished;
}

bool Connection::write_short(const Frame& frame, const Payload& body) {
  if (outbox.bytes().size() >= kFullOutbox) flush();
  if (outbox.bytes().size() >= kFullOutbox) return false;
  const Bytes room = outbox.extend(sizeof frame + body.size());
  std::memcpy(room.data(), &frame, sizeof frame);
  body.read(0, room.subspan(sizeof frame));
  if (!continues_burst() || outbox.bytes().size() >= kFullOutbox) {
    flush();
    if (burst_length_ > 1) last_write_ = Clock::now();
  }
  return true;
}

// A burst is frames in quick succession with no progress between. Its first two leave at once.
bool Connection::continues_burst() {
  constexpr std::chrono::microseconds kLongestGap{20};
  if (std::exchange(burst_poll_, transport_.polls()) != transport_.polls()) burst_length_ = 0;
  if (++burst_length_ <= 2) return false;
  return !outbox.empty() || Clock::now() - last_write_ < kLongestGap;
}

// The cursor counts the header and the body's bytes that have left or are in the outbox.
bool Connection::write_long(const Frame& frame, const Payload& body, std::size_t& cursor) {
  if (cursor == 0) {
    std::memcpy(outbox.extend(sizeof frame).data(), &frame, sizeof frame);
    cursor = sizeof frame;
  }
  const auto sent = [&] { return cursor - sizeof frame; };
  if (body.contiguous()) {
    cursor += flush({body.data() + sent(), body.size() - sent()});
    return sent() == body.size();
  }
  do {
    if (outbox.bytes().size() < kShortBody) {
      const Bytes piece = outbox.extend(std::min(kPackedPiece, body.size() - sent()));
      body.read(sent(), piece);
      cursor += piece.size();
    }
    flush();
  } while (outbox.empty() && sent() < body.size());
  return sent() == body.size();
}

std::size_t Connection::flush(ConstBytes more) {
  const ConstBytes waiting = outbox.bytes();
  if (state != State::open || waiting.size() + more.size() == 0) return 0;
  // If the stream has broken, the reading side finds out, after what the peer sent before.
  const std::size_t taken = os::send_some(socket.get(), waiting, more).value_or(0);
  bytes_written += taken;
  blocked = taken < waiting.size() + more.size();
  const std::size_t from_outbox = std::min(taken, waiting.size());
  outbox.consume(from_outbox);
  return taken - from_outbox;
}

std::optional<std::size_t> Connection::read(Protocol& protocol, Bytes scratch) {
  Peer& peer = protocol.peer(rank);
  const Bytes window = Protocol::body_window(peer);
  if (window.size() >= kShortBody / 4 && leftover_size_ == 0) {
    const std::optional<std::size_t> count = os::receive_some(socket.get(), window);
    if (count.value_or(0) != 0) protocol.on_body_placed(peer, *count);
    return count;
  }

  const bool unpacking = peer.incoming.missing != 0 && window.empty();
  const Bytes room = scratch.first(unpacking ? scratch.size() : kBlindRead);
  const std::optional<std::size_t> count =
      os::receive_some(socket.get(), room.subspan(leftover_size_));
  if (count.value_or(0) == 0) return count;
  std::copy_n(leftover_.begin(), leftover_size_, room.begin());
  const ConstBytes rest = parse(protocol, peer, room.first(leftover_size_ + *count));
  std::copy(rest.begin(), rest.end(), leftover_.begin());
  leftover_size_ = rest.size();
  return count;
}

// Hands on all that it can, and returns the rest.
ConstBytes Connection::parse(Protocol& protocol, Peer& peer, ConstBytes bytes) {
  const auto take_piece = [&](std::size_t missing, std::size_t granule) {
    const std::size_t size = bytes.size() >= missing ? missing : bytes.size() / granule * granule;
    return std::exchange(bytes, bytes.subspan(size)).first(size);
  };
  while (peer.fate == Fault::none) {
    if (peer.incoming.missing != 0) {
      const bool plain = !Protocol::body_window(peer).empty();
      const ConstBytes piece = take_piece(peer.incoming.missing, plain ? 1 : kPieceGranule);
      if (piece.empty()) return bytes;
      protocol.on_body(peer, piece);
      continue;
    }
    Frame frame;
    if (bytes.size() < sizeof frame) return bytes;
    std::memcpy(&frame, bytes.data(), sizeof frame);
    if (frame.size > kMaxFrameBody) {
      protocol.on_gone(peer, Fault::protocol);
    } else if (bytes.size() < sizeof frame + std::min<std::size_t>(frame.size, kPieceGranule)) {
      return bytes;
    } else {
      bytes = bytes.subspan(sizeof frame);
      protocol.on_frame(peer, frame, take_piece(frame.size, kPieceGranule));
    }
  }
  return {};
}

}  // namespace minimpi::tcp
