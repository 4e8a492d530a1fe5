// Who waited for whom. A call depends only on what it needed in order to return:
//
//   a receive      the frames of its message
//   a send         the receiver's answer, if it needed one
//   a collective   the frames sent to this rank, and the ranks that it awaited in shared memory
//
// A frame could not have been written before its writer's call began. Within a collective it also
// carries on the latest beginning that its writer has heard of, as a Lamport clock does.
#include "tools/trace/dependencies.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <queue>
#include <tuple>
#include <utility>

namespace minimpi::trace {
namespace {

class Replay {
 public:
  Replay(Timeline& timeline, const std::vector<std::vector<Step>>& steps)
      : timeline_(timeline), steps_(steps), ranks_(steps.size()), frames_(timeline.arrows.size()) {}

  // Takes the steps in the order of time. The clocks of hosts agree only so well, so a rank that
  // seems to read a frame before it was written is held back until it has been. A frame
  // to the rank itself really is read before its writing is recorded, and delays nobody.
  void run() {
    for (Rank rank = 0; rank < std::ssize(ranks_); ++rank) schedule(rank);
    while (!next_.empty()) {
      const Rank rank = next_.top().second;
      next_.pop();
      const Step& step = steps_[rank][ranks_[rank].done];
      if (step.event.type == Type::read && step.event.peer != rank && step.arrow != kNone &&
          !frames_[step.arrow].written) {
        frames_[step.arrow].held_reader = rank;
        continue;
      }
      take(rank, step);
      ++ranks_[rank].done;
      schedule(rank);
    }
  }

 private:
  using Type = Event::Type;
  static constexpr std::int64_t kNone = Timeline::kNone;

  // Something from `peer` that could not come before `origin` had begun a call at `time`.
  struct Delay {
    std::int64_t time = INT64_MIN;
    Rank origin = 0;
    Rank peer = 0;

    // Of two ways in which one delay came, the direct one is kept.
    void add(const Delay& other) {
      if (other.time > time || (other.time == time && other.peer == other.origin)) *this = other;
    }
  };

  struct FrameState {
    bool written = false;
    Rank held_reader = kAnySource;
    Delay delay;
    std::int64_t opening = kNone;  // the first frame of its message
    ContextId context = 0;
  };

  // One rank's part in one collective. In a round it may send one message and receive one, as in
  // `minimpi explain`.
  struct Part {
    Delay delay;
    std::int32_t round = 0;  // the last in which it sent, or received what it has used since
    std::int32_t receiving_round = 0;
    std::map<Rank, std::list<std::int32_t>> arrived;  // the rounds of messages not yet taken
    std::vector<std::int32_t> taken;                  // and of those not yet used
  };

  struct RankState {
    std::size_t done = 0;  // steps
    std::int64_t latest_start = INT64_MIN;
    std::map<std::int64_t, Part> parts;
    // The last frame of a message, by whether this rank sent that, its peer and its envelope.
    std::map<std::tuple<bool, Rank, ContextId, Tag>, Delay> last_frame;
  };

  void schedule(Rank rank) {
    const std::size_t done = ranks_[rank].done;
    if (done < steps_[rank].size()) next_.emplace(steps_[rank][done].time, rank);
  }

  void take(Rank rank, const Step& step) {
    RankState& state = ranks_[rank];
    const Event& event = step.event;
    Part* part = step.collective != kNone ? &state.parts[step.collective] : nullptr;
    if (event.type == Type::enter) {
      state.latest_start = step.time;
    } else if (event.type == Type::wrote) {
      on_written(rank, step);
    } else if (event.type == Type::read) {
      if (step.arrow != kNone) on_read(rank, event.peer, step.arrow);
    } else if (event.type == Type::ends_send || event.type == Type::ends_receive) {
      const auto last = state.last_frame.find(
          {event.type == Type::ends_send, event.peer, event.context, event.tag});
      if (last != state.last_frame.end()) charge(rank, step.call, last->second);
    } else if (event.type == Type::awaited) {
      on_awaited(rank, step, part);
    } else if (part != nullptr) {
      on_collective_step(rank, step, *part);
    }
  }

  void on_collective_step(Rank rank, const Step& step, Part& part) {
    switch (step.event.type) {
      case Type::received:
        if (auto& rounds = part.arrived[step.event.peer]; !rounds.empty()) {
          part.taken.push_back(rounds.front());
          rounds.pop_front();
        }
        return;
      case Type::resumed:
        std::ranges::sort(part.taken);
        for (const std::int32_t round : std::exchange(part.taken, {})) {
          part.receiving_round = std::max(part.receiving_round + 1, round);
        }
        part.round = std::max(part.round, part.receiving_round);
        return;
      case Type::ends_collective:
        part.arrived.clear();
        return charge(rank, step.call, part.delay);
      default:  // it begins
        part.delay.add({start_of(step), rank, rank});
    }
  }

  std::int64_t start_of(const Step& step) const {
    return step.call != kNone ? timeline_.calls[step.call].start : INT64_MIN;
  }

  void on_written(Rank rank, const Step& step) {
    Timeline::Arrow& arrow = timeline_.arrows[step.arrow];
    FrameState& frame = frames_[step.arrow];
    frame.written = true;
    if (frame.held_reader >= 0) schedule(frame.held_reader);
    const Rank peer = step.event.peer;
    if (arrow.kind <= FrameKind::rts) {
      frame.opening = step.arrow;
      frame.context = step.event.context;
      if (arrow.kind != FrameKind::eager) openings_[{rank, peer, step.event.name}] = step.arrow;
      if (arrow.collective != kNone) arrow.round = ++ranks_[rank].parts[arrow.collective].round;
    } else if (arrow.kind <= FrameKind::close) {
      const auto ticket = static_cast<std::uint16_t>(step.event.context);
      const auto found =
          openings_.find(arrow.kind >= FrameKind::cts ? std::tuple(peer, rank, ticket)
                                                      : std::tuple(rank, peer, ticket));
      if (found == openings_.end()) return;
      frame.opening = found->second;
      const Timeline::Arrow& opening = timeline_.arrows[frame.opening];
      arrow.tag = opening.tag;
      arrow.communicator = opening.communicator;
      arrow.collective = opening.collective;
      arrow.phase = opening.phase;
      arrow.round = opening.round;
    }
    frame.delay = arrow.collective != kNone ? ranks_[rank].parts[arrow.collective].delay
                                            : Delay{start_of(step), rank};
    frame.delay.peer = rank;
    // The helper thread writes between calls. Its frames still follow the call that began the send.
    if (arrow.kind == FrameKind::data) frame.delay.add(frames_[frame.opening].delay);
  }

  void on_read(Rank rank, Rank peer, std::int64_t index) {
    const Timeline::Arrow& arrow = timeline_.arrows[index];
    const FrameState& frame = frames_[index];
    if (frame.opening == kNone) return;
    if (arrow.collective == kNone) {
      const bool answers = arrow.kind >= FrameKind::cts;
      ranks_[rank].last_frame[{answers, peer, frames_[frame.opening].context, arrow.tag}] =
          frame.delay;
      return;
    }
    Part& part = ranks_[rank].parts[arrow.collective];
    part.delay.add(frame.delay);
    if (frame.opening == index) part.arrived[peer].push_back(arrow.round);
  }

  // A peer that has no part in the collective yet was needed for an earlier one, or for a window.
  void on_awaited(Rank rank, const Step& step, Part* part) {
    const std::int64_t end =
        std::min(std::int64_t{step.event.peer} + step.event.number, std::ssize(ranks_));
    for (Rank peer = std::max(step.event.peer, 0); peer < end; ++peer) {
      const RankState& other = ranks_[peer];
      const auto theirs = other.parts.find(step.collective);
      Delay delay =
          theirs != other.parts.end() ? theirs->second.delay : Delay{other.latest_start, peer};
      delay.peer = peer;
      part != nullptr ? part->delay.add(delay) : charge(rank, step.call, delay);
    }
  }

  void charge(Rank rank, std::int64_t index, const Delay& delay) {
    if (index == kNone || delay.origin == rank) return;
    Timeline::Call& call = timeline_.calls[index];
    if (delay.time <= call.start + call.late) return;
    call.late = std::min(delay.time, call.end) - call.start;
    call.late_peer = delay.peer;
    call.late_origin = delay.origin;
  }

  using Turn = std::pair<std::int64_t, Rank>;

  Timeline& timeline_;
  const std::vector<std::vector<Step>>& steps_;
  std::vector<RankState> ranks_;
  std::vector<FrameState> frames_;  // by arrow
  // The frames that opened sends, by sender, receiver and ticket.
  std::map<std::tuple<Rank, Rank, std::uint16_t>, std::int64_t> openings_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> next_;
};

}  // namespace

void find_dependencies(Timeline& timeline, const std::vector<std::vector<Step>>& steps) {
  Replay(timeline, steps).run();
}

}  // namespace minimpi::trace
