#include "api/cpp/courier.hpp"

namespace minimpi::embed {
namespace {

// A tag is | kind:4 | fault:5 | rank + 1:22 |.
constexpr int kNoticeFaultShift = 22;
constexpr int kNoticeKindShift = 27;
static_assert(static_cast<int>(Fault::system) < 1 << (kNoticeKindShift - kNoticeFaultShift));

std::optional<Envelope> take_envelope(const Communicator& comm) {
  Arrival* arrival = comm.probe(kAnySource, kAnyTag);
  if (arrival == nullptr) return std::nullopt;
  const Envelope envelope = arrival->envelope;
  Operation receive;
  comm.claim(*arrival);
  comm.post_recv(receive, {}, *arrival);
  comm.withdraw(receive);
  return envelope;
}

}  // namespace

void Courier::send(const Communicator& comm, Rank to, const Notice& notice) {
  if (comm.engine().fate_of(comm.job_rank(to)) != Fault::none) return;
  ++sent_;
  const Tag tag = static_cast<Tag>(notice.kind) << kNoticeKindShift |
                  static_cast<Tag>(notice.fault) << kNoticeFaultShift |
                  (notice.rank.value_or(-1) + 1);
  if (comm.try_send({}, to, tag, SendMode::urgent)) return;
  under_way_.remove_if([](const Operation& earlier) { return earlier.done(); });
  comm.post_send(under_way_.emplace_back(), {}, to, tag, SendMode::urgent);
}

void Courier::send_to_all(const Communicator& comm, const Notice& notice) {
  for (Rank to = 0; to < comm.size(); ++to) {
    if (to != comm.rank()) send(comm, to, notice);
  }
}

std::optional<Notice> Courier::take(const Communicator& comm) {
  while (const std::optional<Envelope> envelope = take_envelope(comm)) {
    const Tag tag = envelope->tag;
    const Rank rank = (tag & ((1 << kNoticeFaultShift) - 1)) - 1;
    if (rank >= comm.size() || envelope->source < 0 || envelope->source >= comm.size()) continue;
    return Notice{static_cast<Notice::Kind>(tag >> kNoticeKindShift),
                  rank >= 0 ? std::optional(rank) : std::nullopt,
                  static_cast<Fault>((tag & ((1 << kNoticeKindShift) - 1)) >> kNoticeFaultShift),
                  envelope->source};
  }
  return std::nullopt;
}

void Courier::discard_all(const Communicator& comm) {
  while (take_envelope(comm)) {
  }
}

}  // namespace minimpi::embed
