#include "runtime/transport/tcp/transport.hpp"

#include <algorithm>
#include <utility>

#include "runtime/os/socket.hpp"

namespace minimpi::tcp {
namespace {

using State = Connection::State;

constexpr std::chrono::microseconds kFlushDelay{500};
constexpr std::chrono::seconds kCutCheckInterval{2};
// With more connections than this, asking which are ready beats trying each.
constexpr std::size_t kFewConnections = 2;

}  // namespace

// Wraps work for the service thread, which runs with the mutex held and not at all once we are
// gone.
template <class Work>
auto Transport::while_open(Work work) {
  return [this, closed = closed_, work](auto... arguments) {
    if (*closed) return false;
    const std::lock_guard lock(mutex_);
    work(std::move(arguments)...);
    return true;
  };
}

Transport::Transport(const PeerTable& peers, const Settings& settings, Surroundings surroundings)
    : connector_(std::in_place, surroundings.bootstrap, peers, settings, surroundings.service,
                 surroundings.log),
      eager_limit_(std::min(kMaxFrameBody, settings.integer("tcp.eager_limit"))),
      patience_(std::clamp<std::uint64_t>(settings.integer("tcp.timeout"), 1, 30000)),
      around_(surroundings),
      connections_(surroundings.bootstrap.size()),
      scratch_(128 << 10) {
  around_.service.watch(alarms_.descriptor(), while_open([this] { on_alarm(); }));
  around_.service.after(kCutCheckInterval, while_open([this] { check_for_cuts(); }));
  connector_->start(while_open([this](Rank peer, os::Descriptor socket, Fault fate) {
    if (socket) return adopt(connection_to(peer), std::move(socket));
    connection_to(peer).state = State::closed;
    report(connection_to(peer), fate);
  }));
}

Connection& Transport::connection_to(Rank peer) {
  std::unique_ptr<Connection>& connection = connections_[peer];
  if (!connection) {
    connection = std::make_unique<Connection>(*this, peer);
    connection->eager_limit = eager_limit_;
  }
  return *connection;
}

Connection& Transport::link(Rank peer) {
  connector_->connect(peer);
  const std::lock_guard lock(mutex_);
  return connection_to(peer);
}

void Transport::adopt(Connection& connection, os::Descriptor socket) {
  connection.socket = std::move(socket);
  connection.state = State::open;
  connection.flush();
  watch_blocked();
  report(connection, Fault::none);
}

void Transport::report(Connection& connection, Fault fault) {
  news_.push_back({&connection, fault});
  has_news_ = true;
  around_.doorbell.ring();
}

void Transport::note_unsent(Connection& connection) {
  if (!connection.linked()) unsent_.push_back(connection);
  holding_back_ = true;
  if (connection.outbox.empty() || connection.state != State::open) return;
  flush_timer_wanted_ = true;
  if (!std::exchange(flush_timer_runs_, true)) {
    around_.service.after(kFlushDelay, while_open([this] { on_flush_timer(); }));
  }
}

bool Transport::flush_unsent() {
  bool moved = false;
  for (Connection* connection = unsent_.first(); connection != nullptr;) {
    Connection& current = *std::exchange(connection, unsent_.after(*connection));
    const std::size_t before = current.outbox.bytes().size();
    current.flush();
    moved |= current.outbox.bytes().size() != before;
    if (current.outbox.empty() && !current.blocked) List<Connection>::remove(current);
  }
  return moved;
}

void Transport::watch_blocked() {
  for (Connection* each = unsent_.first(); each != nullptr; each = unsent_.after(*each)) {
    if (each->blocked) alarms_.watch_one_write(each->socket.get());
  }
}

// It keeps ticking while bursts keep coming, since starting it means waking this thread.
void Transport::on_flush_timer() {
  if (flush_unsent()) around_.doorbell.ring();
  watch_blocked();
  flush_timer_runs_ = std::exchange(flush_timer_wanted_, false);
  if (flush_timer_runs_) {
    around_.service.after(kFlushDelay, while_open([this] { on_flush_timer(); }));
  }
}

void Transport::on_alarm() {
  alarms_.ready();
  if (flush_unsent()) watch_blocked();
  around_.doorbell.ring();
}

void Transport::check_for_cuts() {
  for (const auto& connection : connections_) {
    if (!connection || connection->state != State::open) continue;
    if (!os::unanswered_for(connection->socket.get(), patience_)) continue;
    around_.log.write(LogLevel::info, "the host of rank {} has not answered for {} s",
                      connection->rank, patience_.count());
    os::hang_up(connection->socket.get());
  }
  around_.service.after(kCutCheckInterval, while_open([this] { check_for_cuts(); }));
}

bool Transport::poll(Protocol& protocol) {
  ++polls_;
  bool moved = has_news_.load(std::memory_order_relaxed) && take_news(protocol);
  if (holding_back_) {
    const std::lock_guard lock(mutex_);
    moved |= flush_unsent();
    holding_back_ = !unsent_.empty();
  }
  if (open_.size() <= kFewConnections) {
    // Backwards, since reading may drop a connection.
    for (std::size_t i = open_.size(); i-- > 0;) moved |= read_from(*open_[i], protocol);
  } else {
    watch_reads();
    for (void* ready : readable_.ready()) {
      moved |= read_from(*static_cast<Connection*>(ready), protocol);
    }
  }
  return moved;
}

bool Transport::take_news(Protocol& protocol) {
  std::unique_lock lock(mutex_);
  const std::vector<News> news = std::exchange(news_, {});
  has_news_ = false;
  lock.unlock();
  for (const auto [connection, fault] : news) {
    if (fault == Fault::none) {
      open_.push_back(connection);
    } else {
      protocol.peer(connection->rank).went_silent = true;
      protocol.on_gone(protocol.peer(connection->rank), fault);
      drop(*connection);
    }
  }
  return true;
}

bool Transport::read_from(Connection& connection, Protocol& protocol) {
  const std::optional<std::size_t> count = connection.read(protocol, scratch_);
  if (count == 0) return false;
  connection.bytes_read += count.value_or(0);
  Peer& peer = protocol.peer(connection.rank);
  if (!count) {
    peer.went_silent = os::unanswered_for(connection.socket.get(), {});
    protocol.on_gone(peer, Fault::peer_died);
  }
  if (peer.fate != Fault::none) drop(connection);
  return true;
}

void Transport::drop(Connection& connection) {
  const std::lock_guard lock(mutex_);
  connection.state = State::closed;
  connection.outbox = {};
  if (connection.linked()) List<Connection>::remove(connection);
  if (!connection.socket) return;
  readable_.forget(connection.socket.get());
  alarms_.forget(connection.socket.get());
  os::hang_up(connection.socket.get());
  connection.socket.reset();
  const auto place = std::ranges::find(open_, &connection);
  if (place == open_.end()) return;
  if (std::cmp_less(place - open_.begin(), watched_)) --watched_;
  open_.erase(place);
}

// Put off until it is needed, because a watched socket makes each packet a little slower.
void Transport::watch_reads() {
  for (; watched_ < open_.size(); ++watched_) {
    readable_.watch_reads(open_[watched_]->socket.get(), open_[watched_]);
  }
}

void Transport::prepare_to_sleep() {
  watch_reads();
  const std::lock_guard lock(mutex_);
  alarms_.watch_one_read(readable_.descriptor());
  watch_blocked();
}

bool Transport::settled() { return connector_->settled(); }

std::optional<std::vector<diagnosis::Traffic>> Transport::traffic() {
  if (!settled() || has_news_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  std::vector<diagnosis::Traffic> counts;
  counts.reserve(open_.size());
  for (const Connection* each : open_) {
    counts.push_back(
        {each->rank, each->bytes_written + each->outbox.bytes().size(), each->bytes_read});
  }
  return counts;
}

void Transport::say_goodbye(Protocol& protocol) {
  connector_->stop_listening();
  take_news(protocol);
  for (const Connection* connection : open_) protocol.say_goodbye(connection->rank);
}

// Closing earlier could lose data: a socket that is sent anything after it has closed answers with
// a reset, and forgets what it had yet to deliver.
bool Transport::delivered() {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(open_, [](const Connection* connection) {
    return connection->outbox.empty() && os::all_acknowledged(connection->socket.get());
  });
}

Transport::~Transport() {
  connector_.reset();
  around_.service.call([&] { *closed_ = true; });
  for (const auto& connection : connections_) {
    if (connection) drop(*connection);
  }
}

}  // namespace minimpi::tcp
