#include "membership/notice.hpp"

#include "membership/context_salts.hpp"

namespace minimpi::membership {
namespace {

// A notice is a series of tags, each | role:2 | digit:28 |. Its numbers come first, in base 2^28
// and with the highest digit first, and its kind ends it.
enum class Role : std::uint8_t { first_digit, next_digit, kind };
constexpr int kDigitBits = 28;
constexpr std::uint64_t kDigitMask = (1 << kDigitBits) - 1;

Tag make_tag(Role role, std::uint64_t digit) {
  return static_cast<Tag>(role) << kDigitBits | static_cast<Tag>(digit & kDigitMask);
}

std::optional<Envelope> take_envelope(const Communicator& comm) {
  auto* message = comm.probe(kAnySource, kAnyTag);
  if (message == nullptr) return std::nullopt;
  const Envelope envelope = message->envelope;
  Operation receive;
  comm.claim(*message);
  comm.post_recv(receive, {}, *message);
  comm.withdraw(receive);
  return envelope;
}

}  // namespace

void NoticeSender::send(const Communicator& comm, Rank to, const Notice& notice) {
  if (comm.engine().fate_of(comm.job_rank(to)) != Fault::none) return;
  ++sent_;
  for (const std::uint64_t number : notice.numbers) {
    int shift = 2 * kDigitBits;
    while (shift != 0 && number >> shift == 0) shift -= kDigitBits;
    send_tag(comm, to, make_tag(Role::first_digit, number >> shift));
    while ((shift -= kDigitBits) >= 0) {
      send_tag(comm, to, make_tag(Role::next_digit, number >> shift));
    }
  }
  send_tag(comm, to, make_tag(Role::kind, static_cast<std::uint64_t>(notice.kind)));
}

void NoticeSender::send_to_others(const Communicator& comm, const Notice& notice) {
  for (Rank to = 0; to < comm.size(); ++to) {
    if (to != comm.rank()) send(comm, to, notice);
  }
}

void NoticeSender::send_tag(const Communicator& comm, Rank to, Tag tag) {
  // The tags of one notice may share a packet.
  const bool is_last = static_cast<Role>(tag >> kDigitBits) == Role::kind;
  const SendMode mode = is_last ? SendMode::urgent : SendMode::standard;
  if (comm.try_send({}, to, tag, mode)) return;
  under_way_.remove_if([](const Operation& earlier) { return earlier.done(); });
  comm.post_send(under_way_.emplace_back(), {}, to, tag, mode);
}

std::optional<Notice> NoticeReader::take() {
  while (const std::optional<Envelope> envelope = take_envelope(comm_)) {
    if (envelope->source < 0 || envelope->source >= comm_.size()) continue;
    const auto role = static_cast<Role>(envelope->tag >> kDigitBits);
    const std::uint64_t digit = envelope->tag & kDigitMask;
    std::vector<std::uint64_t>& numbers = unfinished_[envelope->source].numbers;
    if (role == Role::kind) {
      Notice whole{static_cast<Notice::Kind>(digit), std::move(numbers), envelope->source};
      unfinished_.erase(envelope->source);
      return whole;
    }
    if (role == Role::first_digit || numbers.empty()) numbers.push_back(0);
    numbers.back() = numbers.back() << kDigitBits | digit;
  }
  return std::nullopt;
}

Communicator notices_of(const Communicator& group) {
  return group.view(derive_context(group.context(), kNoticeSalt));
}

void discard_arrivals(const Communicator& comm) {
  while (take_envelope(comm)) {
  }
}

}  // namespace minimpi::membership
