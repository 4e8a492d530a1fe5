#include "runtime/transport/tcp/connection.hpp"

#include <algorithm>

#include "runtime/os/socket.hpp"
#include "runtime/transport/tcp/transport.hpp"

namespace minimpi::tcp {

bool Connection::try_write(const Frame& frame, const Payload& body, bool urgent) {
  if (closed_ || !writer.try_write(frame, body, urgent, transport_.polls())) return false;
  note_written(frame);
  return true;
}

bool Connection::write(const Frame& frame, const Payload& body, std::size_t& cursor) {
  if (closed_) return false;
  const bool finished = writer.write(frame, body, cursor);
  note_written(frame);
  return finished;
}

void Connection::cut() {
  if (stream) os::hang_up(stream->socket());
}

void Connection::note_written(const Frame& frame) {
  if (needs_answer(frame.kind)) last_help_call_ = {};
  has_sent_request_ |= frame.kind == FrameKind::request;
  has_taken_message |= frame.kind == FrameKind::eager || frame.kind == FrameKind::request;
  if (writer.has_unsent() || writer.blocked()) transport_.note_unsent(*this);
}

// The setup frame gives our address for calls for help, and our `tcp.timeout`.
void Connection::open(std::unique_ptr<ByteStream> opened,
                      std::unique_ptr<HelpCalls::Route> help_route, std::chrono::seconds timeout) {
  stream = std::move(opened);
  help_route_ = std::move(help_route);
  round_trip_ = os::tcp_statistics(stream->socket()).shortest_round_trip;
  last_heard_ = Clock::now();
  const HelpCalls::Address own = help_route_ ? help_route_->own_address() : HelpCalls::Address();
  const Frame setup =
      Frame::of(FrameKind::setup, {own.token, own.port, static_cast<Tag>(timeout.count())}, 0);
  writer.attach(*stream, setup);
  note_written(setup);
}

void Connection::close() {
  closed_ = true;
  writer.detach();
  stream.reset();
  if (Hook<WithUnsentBytes>::linked()) Hook<WithUnsentBytes>::unlink();
  if (Hook<WithMoreToCome>::linked()) Hook<WithMoreToCome>::unlink();
}

void Connection::call_helper(const Peer& peer, const Stall& stall, bool for_collective) {
  using namespace std::chrono_literals;
  const Envelope& theirs = reader.setup().envelope;
  if (!stream || !help_route_ || theirs.source == 0) return;
  // With more ranks than CPUs, a silent peer is usually just waiting for its turn.
  const Clock::duration patience = (stall.crowded ? 1000us : 40us) + 2 * round_trip_;
  if (stall.length < patience && !stall.going_to_sleep) return;
  const bool holds_us_up = peer.in_transfer() || peer.has_backlog() || writer.blocked() ||
                           has_sent_request_ || reader.more_may_follow();
  if (!holds_us_up && !for_collective) return;
  // One call lasts until the peer is back in the library, so they come ever more seldom.
  const Clock::time_point now = Clock::now();
  if (now - last_help_call_ < std::max(4 * patience, stall.length / 2)) return;
  last_help_call_ = now;
  has_sent_request_ = false;
  help_route_->call({theirs.context, static_cast<std::uint16_t>(theirs.source)},
                    holds_us_up ? kAnyWork : kCollectiveWork);
}

// A live host's kernel sends something within half its timeout, even if its rank is stopped: an
// answer to what we send or probe, or else a probe of its own. The exception is when it has data
// that we have not read: then both sides may probe ever more seldom.
bool Connection::host_is_lost(std::chrono::seconds timeout) {
  using std::chrono::seconds;
  const os::TcpStatistics statistics = os::tcp_statistics(stream->socket());
  const Clock::time_point now = Clock::now();
  if (std::exchange(segments_seen_, statistics.segments_received) != statistics.segments_received ||
      statistics.segments_received == 0 || statistics.has_unread_bytes) {
    last_heard_ = now;
  }
  return now - last_heard_ > std::max({timeout, seconds(reader.setup().envelope.tag), seconds(2)});
}

}  // namespace minimpi::tcp
