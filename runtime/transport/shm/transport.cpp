#include "runtime/transport/shm/transport.hpp"

#include <sodium/randombytes.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/os/channels.hpp"

namespace minimpi::shm {
namespace {

std::vector<int> places_of(const std::vector<Rank>& neighbours) {
  std::vector<int> places(neighbours.back() - neighbours.front() + 1);
  for (std::size_t place = 0; place < neighbours.size(); ++place) {
    places[neighbours[place] - neighbours.front()] = static_cast<int>(place);
  }
  return places;
}

std::size_t heap_start(int ranks) {
  return Segment::size_for(ranks) + ranks * SharedMemory::kBoardSize;
}

}  // namespace

os::Descriptor create_host_memory(int ranks) {
  return os::create_nameless_memory(heap_start(ranks));
}

Transport::Transport(const os::Descriptor& memory, std::vector<Rank> neighbours, Rank own,
                     const Settings& settings, ServiceThread& service)
    : neighbours_(std::move(neighbours)),
      places_(places_of(neighbours_)),
      file_(os::duplicate(memory.get())),
      segment_(memory, static_cast<int>(neighbours_.size())),
      heap_(file_, heap_start(static_cast<int>(neighbours_.size())),
            segment_.mailbox(0).heap_claimed),
      own_place_(place_of(own)),
      mailbox_(segment_.mailbox(own_place_)),
      service_(service),
      eager_limit_(std::min(kMaxFrameBody, settings.integer("shm.eager_limit"))),
      cross_copy_(settings.flag("shm.cross_copy")),
      channels_(neighbours_.size()),
      greeted_(neighbours_.size()) {
  if (settings.flag("wait.spread")) {
    spreader_.emplace(segment_, own_place_, static_cast<int>(neighbours_.size()));
  }
  randombytes_buf(&token_, sizeof token_);
  mailbox_.process = ::getpid();
  mailbox_.token = token_;
  mailbox_.token_address = reinterpret_cast<std::uintptr_t>(&token_);
  service_.call([&] { mailbox_.lifeline.hold(); });
}

Transport::~Transport() {
  service_.call([&] { mailbox_.lifeline.let_go(); });
}

Bytes Transport::board(Rank peer, std::size_t offset, std::size_t size) {
  const std::size_t ranks = neighbours_.size();
  os::Mapping& part = board_parts_[offset];
  if (part.size() == 0)
    part = map(Segment::size_for(static_cast<int>(ranks)) + offset * ranks, size * ranks);
  return {part.data() + place_of(peer) * size, size};
}

Channel& Transport::link(Rank peer) {
  std::unique_ptr<Channel>& channel = channels_[place_of(peer)];
  if (!channel) {
    channel = std::make_unique<Channel>(segment_, own_place_, place_of(peer));
    channel->eager_limit = eager_limit_;
    channel->shows_addresses = cross_copy_;
  }
  return *channel;
}

void Transport::greet_callers(Protocol& protocol) {
  caller_count_ = mailbox_.caller_count.load();
  for (std::size_t place = 0; place < neighbours_.size(); ++place) {
    if (greeted_[place] || (mailbox_.callers[place / 64].load() >> (place % 64) & 1) == 0) continue;
    greeted_[place] = true;
    callers_.push_back({&link(neighbours_[place]), &protocol.peer(neighbours_[place])});
  }
}

void Transport::read_from(const Caller& caller, Protocol& protocol) const {
  // A writer that keeps up with us must not starve the others.
  std::uint32_t budget = segment_.slots_per_lane();
  do {
    caller.channel->read(protocol, *caller.peer);
  } while (protocol.expecting(*caller.peer) && --budget != 0 && caller.channel->has_news());
}

void Transport::drain(Rank peer, Protocol& protocol) {
  greet_callers(protocol);
  if (!greeted_[place_of(peer)]) return;
  Channel& channel = link(peer);
  for (std::uint32_t left = segment_.slots_per_lane() + 1; left != 0 && channel.has_news();
       --left) {
    channel.read(protocol, protocol.peer(peer));
  }
}

std::vector<std::pair<Rank, Fault>> Transport::newly_gone(std::span<const Rank> peers,
                                                          const Protocol& protocol) {
  std::vector<std::pair<Rank, Fault>> gone;
  for (const Rank peer : peers) {
    Mailbox& theirs = segment_.mailbox(place_of(peer));
    if (protocol.is_gone(peer) || (!theirs.left_in_order && theirs.lifeline.is_held())) continue;
    gone.emplace_back(peer, theirs.left_in_order ? Fault::peer_left : Fault::peer_died);
  }
  return gone;
}

}  // namespace minimpi::shm
