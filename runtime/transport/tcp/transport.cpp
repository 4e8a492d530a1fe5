#include "runtime/transport/tcp/transport.hpp"

#include <algorithm>
#include <utility>

#include "runtime/os/socket.hpp"

namespace minimpi::tcp {
namespace {

// With more connections than this, asking which are ready beats trying each.
constexpr std::size_t kFewConnections = 2;

}  // namespace

Transport::Transport(const Settings& settings, const Surroundings& surroundings)
    : around_(surroundings),
      eager_limit_(std::min(kMaxFrameBody, settings.integer("tcp.eager_limit"))),
      batches_sends_(settings.flag("tcp.batch_sends")),
      timeout_(std::clamp<std::uint64_t>(settings.integer("tcp.timeout"), 1, 30000)),
      loop_(around_.presence.doorbell),
      help_calls_(around_.service, around_.presence) {
  connector_.emplace(around_.bootstrap, around_.peers, settings, around_.service, around_.log);
  connector_->start([this](Rank rank, AuthenticatedSocket socket, Fault fate, bool is_presumed) {
    const Rank peer = rank + around_.numbers.offset;
    if (!around_.numbers.contains(peer)) return;
    const auto kind = socket ? Event::Kind::connected : Event::Kind::unreachable;
    post({kind, peer, std::move(socket), fate, is_presumed});
    around_.lock.request_progress();
  });
}

Transport::~Transport() {
  connector_.reset();
  loop_.stop();
}

Connection& Transport::connection_to(Rank peer) {
  const auto index = static_cast<std::size_t>(peer);
  if (index >= connections_.size()) connections_.resize(index + 1);
  if (!connections_[index]) {
    connections_[index] = std::make_unique<Connection>(*this, peer, batches_sends_);
    connections_[index]->eager_limit = eager_limit_;
  }
  return *connections_[index];
}

Connection* Transport::open_connection(Rank peer) const {
  const auto index = static_cast<std::size_t>(peer);
  Connection* connection = index < connections_.size() ? connections_[index].get() : nullptr;
  return connection != nullptr && connection->stream ? connection : nullptr;
}

Connection& Transport::link(Rank peer) {
  Connection& connection = connection_to(peer);
  connector_->connect(peer - around_.numbers.offset, presumes_departures_);
  return connection;
}

void Transport::note_unsent(Connection& connection) {
  if (!connection.Hook<WithUnsentBytes>::linked()) unsent_.push_back(connection);
  around_.lock.note_work();
}

bool Transport::poll(Protocol& protocol) {
  constexpr std::uint64_t kPollsBetweenFullOnes = 8;
  ++polls_;
  bool moved = !unsent_.empty() && flush_unsent();
  if (open_.size() <= kFewConnections) {
    // Backwards, since reading may drop a connection.
    for (std::size_t i = open_.size(); i-- > 0;) moved |= read_from(*open_[i], protocol);
  } else {
    const bool found = read_expected(protocol);
    moved |= found;
    if (!found || polls_ % kPollsBetweenFullOnes == 0) {
      await_readable();
      loop_.poll();
    }
  }
  if (has_events_.load(std::memory_order_relaxed) || !events_.empty())
    moved |= take_events(protocol);
  return moved;
}

// Trying the socket that the oldest receive waits for usually spares asking which is ready.
bool Transport::read_expected(Protocol& protocol) {
  const Operation* oldest = protocol.posted().first();
  Connection* connection = oldest != nullptr ? open_connection(oldest->peer) : nullptr;
  return connection != nullptr && read_from(*connection, protocol);
}

bool Transport::read_from(Connection& connection, Protocol& protocol) {
  Peer& peer = protocol.peer(connection.rank);
  std::optional<bool> came;
  try {
    // What has left the socket but is still in the stream would wake nobody.
    do {
      came = connection.reader.read(*connection.stream, protocol, peer, *scratch_);
    } while (came && peer.fate == Fault::none && connection.stream->has_unread());
  } catch (const std::bad_alloc&) {
    post({Event::Kind::readable, connection.rank});  // the socket itself may have no more
    throw;
  }
  if (!came || peer.fate != Fault::none) {
    // Our own kernel may have ended the stream, having had no answer.
    peer.went_silent = os::tcp_statistics(connection.stream->socket()).was_asking_in_vain;
    if (connection.stream->was_altered()) report_altered(peer);
    drop(connection, protocol, Fault::peer_died);
    return true;
  }
  if (connection.reader.more_may_follow() != connection.Hook<WithMoreToCome>::linked()) {
    connection.reader.more_may_follow() ? more_to_come_.push_back(connection)
                                        : connection.Hook<WithMoreToCome>::unlink();
  }
  return *came;
}

// The peer is out of reach from now on, but may well be alive.
void Transport::report_altered(Peer& peer) {
  constexpr std::string_view kCause = "the encrypted stream was altered";
  peer.went_silent = true;
  if (peer.rank >= around_.bootstrap.size() ||
      !around_.bootstrap.launcher().report_unreachable(peer.rank, kCause)) {
    around_.log.write(LogLevel::warning, "lost rank {}: {}", peer.rank, kCause);
  }
}

bool Transport::flush_unsent() {
  bool moved = false;
  for (Connection* next = unsent_.first(); next != nullptr;) {
    Connection& connection = *std::exchange(next, unsent_.after(*next));
    moved |= connection.writer.flush();
    if (!connection.writer.has_unsent()) connection.Hook<WithUnsentBytes>::unlink();
  }
  return moved;
}

void Transport::await_readable() {
  for (; !unwatched_.empty(); unwatched_.pop_back()) {
    Connection& connection = *unwatched_.back();
    if (!connection.stream) continue;
    connection.stream->when_readable([this, peer = connection.rank] {
      post({Event::Kind::readable, peer});
    });
    connection.awaits_readable = true;
  }
}

void Transport::prepare_to_sleep(Protocol& /*protocol*/) {
  await_readable();
  for (Connection* each = unsent_.first(); each != nullptr; each = unsent_.after(*each)) {
    if (!each->writer.blocked() || each->awaits_writable) continue;
    each->stream->when_writable([this, peer = each->rank] { post({Event::Kind::writable, peer}); });
    each->awaits_writable = true;
  }
  loop_.ring_at_next_event();
}

void Transport::post(Event event) {
  const std::lock_guard lock(events_mutex_);
  posted_events_.push_back(std::move(event));
  has_events_ = true;
}

bool Transport::take_events(Protocol& protocol) {
  if (events_.empty()) {
    const std::lock_guard lock(events_mutex_);
    std::swap(events_, posted_events_);
    has_events_ = false;
  }
  while (!events_.empty()) {
    Event event = std::move(events_.back());
    events_.pop_back();
    handle(event, protocol);
  }
  return true;
}

void Transport::handle(Event& event, Protocol& protocol) {
  Connection& connection = connection_to(event.peer);
  switch (event.kind) {
    case Event::Kind::connected:
      try {
        auto help_route = help_calls_.route_beside(event.socket.get());
        connection.open(loop_.adopt(std::move(event.socket)), std::move(help_route), timeout_);
        open_.push_back(&connection);
        unwatched_.push_back(&connection);
        if (connection.stream->has_unread()) post({Event::Kind::readable, event.peer});
      } catch (const std::exception&) {
        drop(connection, protocol, Fault::out_of_memory);
      }
      return;
    case Event::Kind::unreachable:
      return on_unreachable(event, protocol);
    case Event::Kind::readable:
      if (std::exchange(connection.awaits_readable, false)) unwatched_.push_back(&connection);
      if (connection.stream) read_from(connection, protocol);
      return;
    case Event::Kind::writable:
      connection.awaits_writable = false;
  }
}

// A departure is not presumed if that would lose a message in silence, or if the peer's job is
// dying. A send that still waits for an answer is not lost so: it fails, or is cancelled.
void Transport::on_unreachable(const Event& event, Protocol& protocol) {
  Connection& connection = connection_to(event.peer);
  const bool is_doubtful = event.is_presumed && (connection.has_taken_message || has_seen_death_);
  protocol.peer(event.peer).went_silent = event.is_presumed || event.fate != Fault::peer_left;
  drop(connection, protocol, is_doubtful ? Fault::peer_died : event.fate);
}

void Transport::drop(Connection& connection, Protocol& protocol, Fault fate) {
  protocol.on_gone(protocol.peer(connection.rank), fate);
  has_seen_death_ |= protocol.fate_of(connection.rank) == Fault::peer_died;
  connection.close();
  std::erase(open_, &connection);
}

bool Transport::on_leaving(Protocol& protocol) {
  bool has_unsent = false;
  for (Connection* each = unsent_.first(); each != nullptr; each = unsent_.after(*each)) {
    if (!each->writer.has_unsent()) continue;
    has_unsent = true;
    // The peer cannot tell that these frames exist, so it would not call for them.
    if (each->writer.blocked()) around_.presence.wanted |= kMessageWork;
  }
  if (has_unsent || protocol.has_work()) help_calls_.set_timer(has_unsent);
  return has_unsent;
}

bool Transport::unblock(Protocol& protocol, const Stall& stall) {
  for (const auto [peer, for_collective] : stall.awaited) {
    if (Connection* connection = open_connection(peer)) {
      connection->call_helper(protocol.peer(peer), stall, for_collective);
    }
  }
  for (Connection* each = more_to_come_.first(); each != nullptr;
       each = more_to_come_.after(*each)) {
    each->call_helper(protocol.peer(each->rank), stall, false);
  }
  return false;
}

bool Transport::look_for_gone_peers(Protocol& protocol, std::span<const Stall::Awaited> awaited) {
  // Only a connection, or the attempt at one, can tell about a rank on another host.
  for (const Stall::Awaited& each : awaited) protocol.peer(each.peer);
  if (Clock::now() < next_silence_check_) return false;
  next_silence_check_ = Clock::now() + std::chrono::milliseconds(500);
  const std::size_t before = open_.size();
  for (std::size_t i = open_.size(); i-- > 0;) {
    if (!open_[i]->host_is_lost(timeout_)) continue;
    around_.log.write(LogLevel::info, "the host of rank {} has not answered for {} s",
                      open_[i]->rank, timeout_.count());
    protocol.peer(open_[i]->rank).went_silent = true;
    // Should the cut heal, an orderly end of the stream would tell the peer that we have died.
    os::discard_on_close(open_[i]->stream->socket());
    drop(*open_[i], protocol, Fault::peer_died);
  }
  return open_.size() != before;
}

bool Transport::count_traffic(std::vector<diagnosis::Traffic>& counts) {
  if (!connector_->settled() || has_events_) return false;
  for (const Connection* each : open_) {
    counts.push_back({each->rank, each->writer.bytes_accepted(), each->reader.bytes_read()});
  }
  return true;
}

// Closing before the peer's kernel has everything could lose data: a socket that is sent anything
// after it has closed answers with a reset, and forgets what it had yet to deliver.
bool Transport::shut_down(Protocol& protocol) {
  if (!said_goodbye_) {
    if (!connector_->settled()) return false;
    connector_->stop_listening();
    while (has_events_ || !events_.empty()) take_events(protocol);
    for (const Connection* connection : open_) protocol.say_goodbye(connection->rank);
    said_goodbye_ = true;
  }
  return has_delivered(protocol);
}

void Transport::allow_exit(Protocol& protocol, bool allowed) {
  for (const Connection* connection : open_) protocol.allow_exit(connection->rank, allowed);
}

bool Transport::has_delivered(Protocol& protocol) {
  protocol.flush();
  return protocol.backlog().empty() && std::ranges::all_of(open_, [](const Connection* each) {
           return !each->writer.has_unsent() && os::all_acknowledged(each->stream->socket());
         });
}

}  // namespace minimpi::tcp
