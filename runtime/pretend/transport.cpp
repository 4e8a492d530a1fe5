#include "runtime/pretend/transport.hpp"

namespace minimpi::pretend {
namespace {

// The model charges a message's overhead once at each end: to the frame that opens it, and to the
// one that brings its bytes.
constexpr bool opens_message(FrameKind kind) {
  return kind == FrameKind::rts || (holds_data(kind) && kind != FrameKind::data);
}

}  // namespace

class Transport::TimedLink final : public Link {
 public:
  TimedLink(Transport& transport, Rank peer)
      : transport_(transport), peer_(peer), model_(transport.setup_.link(transport.rank_, peer)) {
    eager_limit = transport.setup_.model.eager_below - 1;
  }

  bool try_write(const Frame& frame, const Payload& body, bool /*urgent*/) override {
    RankClock& clock = transport_.clock_;
    if (opens_message(frame.kind)) clock.spend(model_.overhead);
    const std::optional<double> left =
        transport_.network_.send(peer_, sent_, frame, body, clock.time(), clock.random_delay());
    if (!left) return false;
    last_byte_leaves_ = *left;
    ++sent_;
    return true;
  }

  // The network copies a frame at once, but a long send is over only when its bytes have left.
  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override {
    const double now = transport_.clock_.time();
    if (cursor == 0) {
      if (now < retry_at_) return finish_later(retry_at_);
      if (!try_write(frame, body, false)) return finish_later(retry_at_ = next_chance_of_room());
      cursor = 1;
    }
    return frame.kind != FrameKind::data || now >= last_byte_leaves_ ||
           finish_later(last_byte_leaves_);
  }

 private:
  double next_chance_of_room() const {
    return transport_.clock_.time() + model_.time_for(kMaxFrameBody);
  }
  bool finish_later(double time) {
    transport_.retry_at_ = std::min(transport_.retry_at_, time);
    return false;
  }

  Transport& transport_;
  Rank peer_;
  LinkModel model_;
  std::uint64_t sent_ = 0;
  double last_byte_leaves_ = 0;
  double retry_at_ = 0;  // after the network was full
};

Transport::Transport(Setup setup, Engine& engine, Rank rank, Rank size, const Log& log)
    : setup_(std::move(setup)),
      engine_(engine),
      rank_(rank),
      size_(size),
      log_(log),
      network_(setup_, rank, size, engine.job().shared_memory),
      clock_(setup_, rank),
      delivered_(size) {}

Transport::~Transport() = default;

Link& Transport::link(Rank peer) {
  return *links_.emplace_back(std::make_unique<TimedLink>(*this, peer));
}

void Transport::enter_call() {
  if (open_calls_++ == 0) {
    idle_polls_ = 0;
    clock_.stop_computing();
    try {
      catch_up();
    } catch (const std::bad_alloc&) {
      // Nothing is lost, and the call meets the same error where it can report it.
    }
  } else if (awaits_turn_) {
    clock_.advance_to(network_.time());  // another thread waits, and the network has gone on
  }
}

void Transport::leave_call() {
  // Something else has ended the wait, such as a flag in a shared window, and that was just now.
  if (awaits_turn_) clock_.advance_to(network_.time());
  if (--open_calls_ == 0) clock_.start_computing();
}

void Transport::catch_up() {
  engine_.wait_until([this] { return !clock_.lags(); });
}

// The next call catches up, unless this one goes on polling.
bool Transport::polled_in_vain() {
  constexpr int kMostPollsInOneTurn = 16;
  clock_.polled_in_vain();
  if (++idle_polls_ % kMostPollsInOneTurn != 0) return false;
  catch_up();
  return true;
}

void Transport::pass_turn() {
  awaits_turn_ = true;
  network_.pass_turn(std::min(retry_at_, clock_.lags() ? clock_.target() : kEndOfTime));
}

bool Transport::poll(Protocol& protocol) {
  retry_at_ = kEndOfTime;  // the engine is about to try all unfinished writes again
  const std::optional<double> turn = network_.take_turn();
  if (turn) {
    awaits_turn_ = false;
    clock_.advance_to(*turn);
    while (const Network::Chunk* frame = network_.receive(*turn)) {
      undelivered_.emplace(std::pair(frame->from, frame->sequence), frame);
    }
  }
  return deliver_in_order(protocol) || turn;
}

bool Transport::deliver_in_order(Protocol& protocol) {
  bool moved = false;
  for (auto entry = undelivered_.begin(); entry != undelivered_.end();) {
    const auto [from, sequence] = entry->first;
    if (sequence != delivered_[from]) {
      entry = undelivered_.lower_bound({from + 1, 0});
      continue;
    }
    deliver(protocol, *entry->second);
    network_.release(*entry->second);
    entry = undelivered_.erase(entry);
    ++delivered_[from];
    moved = true;
  }
  return moved;
}

void Transport::deliver(Protocol& protocol, const Network::Chunk& first) {
  Peer& peer = protocol.peer(first.from);
  std::size_t left = first.frame.size;
  const auto take_piece = [&](const Network::Chunk& chunk) {
    const ConstBytes piece(chunk.bytes.data(), std::min(left, chunk.bytes.size()));
    left -= piece.size();
    return piece;
  };
  protocol.on_frame(peer, first.frame, take_piece(first));
  for (const Network::Chunk* chunk = &first; left != 0 && peer.fate == Fault::none;) {
    chunk = network_.after(*chunk);
    protocol.on_body(peer, take_piece(*chunk));
  }
  if (holds_data(first.frame.kind)) clock_.spend(setup_.model.link(first.from, rank_).overhead);
}

bool Transport::look_for_gone_peers(Protocol& protocol, std::span<const Stall::Awaited> awaited) {
  for (const Stall::Awaited& each : awaited) network_.check_lifeline(each.peer);
  network_.check_lifeline(network_.holder());
  watch_holder();
  if (network_.departures() == departures_seen_) return false;
  const Rank seen_before = departures_seen_;
  for (Rank rank = 0; rank < size_; ++rank) {
    const Fault fate = network_.fate_of(rank);
    if (fate == Fault::none || rank == rank_ || protocol.is_gone(rank)) continue;
    clock_.advance_to(network_.time());
    protocol.on_gone(protocol.peer(rank), fate);
    ++departures_seen_;
  }
  return departures_seen_ != seen_before;
}

// The rank that has the turn may be waiting for another by means that the library cannot see, such
// as a file. So its turn lasts only so long.
void Transport::watch_holder() {
  // A longer gap between two looks means that the whole job was stopped.
  constexpr Clock::duration kLongestGap = std::chrono::milliseconds(100);
  const Clock::time_point now = Clock::now();
  watched_for_ += std::min(kLongestGap, now - std::exchange(last_look_, now));
  const std::uint64_t turn = network_.turns();
  if (std::exchange(watched_turn_, turn) != turn) watched_for_ = {};
  if (watched_for_ <= setup_.patience || network_.holder() == rank_) return;
  if (const std::optional<Rank> skipped = network_.skip_holder(turn)) {
    log_.write(setup_.seed ? LogLevel::warning : LogLevel::info,
               "rank {} has made no call for {} s, so the others go on and their order may vary; "
               "network.patience sets the limit",
               *skipped, setup_.patience.count());
  }
}

bool Transport::shut_down(Protocol& /*protocol*/) {
  network_.remove(rank_, Fault::peer_left);
  for (const auto& entry : std::exchange(undelivered_, {})) network_.release(*entry.second);
  awaits_turn_ = false;
  return true;
}

}  // namespace minimpi::pretend
