#include "api/cpp/messages.hpp"

#include "api/cpp/checked_call.hpp"
#include "api/cpp/group_state.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace embed {
namespace {

Status status_of(const Operation& receive) {
  return {receive.envelope.source, receive.envelope.tag, receive.bytes};
}

void count_send(GroupState& group, std::size_t bytes) {
  ++group.member().counters.messages_sent;
  group.member().counters.bytes_sent += bytes;
}

Status count_receive(GroupState& group, const Operation& receive) {
  ++group.member().counters.messages_received;
  group.member().counters.bytes_received += receive.bytes;
  return status_of(receive);
}

void check_address(const Communicator& comm, Rank peer, Tag tag) {
  if (peer < 0 || peer >= comm.size()) [[unlikely]] {
    fail(Fault::invalid_rank, "there is no rank {} in a group of {}", peer, comm.size());
  }
  if (tag < 0) [[unlikely]] {
    fail(Fault::invalid_argument, "the tag {} is negative", tag);
  }
}

void check_pattern(const Communicator& comm, Rank from, Tag tag) {
  check_address(comm, from == kAnySource ? 0 : from, tag == kAnyTag ? 0 : tag);
}

// The send or receive of a blocking call. It is withdrawn unless it has ended.
class BlockingMessage : public Operation {
 public:
  explicit BlockingMessage(GroupState& group) : group_(group) {}
  ~BlockingMessage() {
    if (!done()) group_.comm().withdraw(*this);
  }

  void send(const Payload& data, Rank to, Tag tag) {
    count_send(group_, data.size());
    if (!group_.comm().try_send(data, to, tag)) group_.comm().post_send(*this, data, to, tag);
  }

  void wait(const Limit& limit) {
    group_.await(Scope::message(peer), limit, [this] { return done(); });
    if (fault != Fault::none) [[unlikely]] {
      std::rethrow_exception(group_.explain(*this));
    }
  }

 private:
  GroupState& group_;
};

// Posts a receive for the message that has arrived, or one that fails since its sender has gone.
template <class MakeRoom>
void post_whole(const Communicator& comm, Operation& receive, const MakeRoom& make_room, Rank from,
                Tag tag) {
  const Arrival* arrival = comm.probe(from, tag);
  const std::size_t size = arrival != nullptr ? arrival->size : 0;
  const Payload room = make_room(size).payload;
  comm.post_recv(receive, room.size() == size ? room : Payload(), from, tag);
  if (arrival != nullptr && room.size() != size) {
    fail(Fault::invalid_count, "the {}-byte message from rank {} is no value of the type asked for",
         size, receive.envelope.source);
  }
}

bool can_post_whole(const Communicator& comm, Rank from, Tag tag) {
  return comm.probe(from, tag) != nullptr ||
         (from != kAnySource && comm.engine().fate_of(comm.job_rank(from)) != Fault::none);
}

// The receive of irecv_value(), which can be posted only once the message's length is known.
class PendingValue final : public PendingMessage, private Watcher {
 public:
  PendingValue(GroupState& group, std::function<Output(std::size_t)> make_room, Rank from, Tag tag)
      : PendingMessage(group, {}), make_room_(std::move(make_room)), from_(from), tag_(tag) {
    operation().peer = from == kAnySource ? from : group.comm().job_rank(from);
    count_as_receive();
  }

  void start(const Limit& limit) {
    group_.engine().watch(*this);
    begin_waiting(limit);
  }

 private:
  bool poll() override {
    if (!can_post_whole(group_.comm(), from_, tag_)) return false;
    Hook<Watcher>::unlink();
    try {
      post_whole(group_.comm(), operation(), make_room_, from_, tag_);
      end_with_operation();
    } catch (...) {
      abort(group_.member().current_error());
    }
    return true;
  }

  void withdraw() override {
    if (Hook<Watcher>::linked()) Hook<Watcher>::unlink();
    if (!operation().done()) PendingMessage::withdraw();
  }

  std::function<Output(std::size_t)> make_room_;
  Rank from_;
  Tag tag_;
};

template <class Result, class Post>
Request<Result> start_message(const std::shared_ptr<GroupState>& group, const Input& data,
                              const Limit& limit, const std::exception_ptr& refusal, Post post) {
  auto message = std::make_unique<PendingMessage>(*group, data);
  if (!std::is_void_v<Result>) message->count_as_receive();
  if (refusal) {
    message->finish(refusal);
  } else {
    post(message->operation());
    message->follow(limit);
  }
  return {group, std::move(message)};
}

}  // namespace

PendingMessage::PendingMessage(GroupState& group, const Input& data)
    : Pending(group, Scope::message(operation_.peer)),
      type_(data.type != nullptr ? TypeRef(*data.type) : TypeRef()) {}

void PendingMessage::follow(const Limit& limit) {
  if (!end_with_operation()) begin_waiting(limit);
}

bool PendingMessage::end_with_operation() {
  if (!operation_.done()) {
    operation_.handler = this;
    return false;
  }
  on_done(operation_);
  return true;
}

Status PendingMessage::status() const { return status_of(operation_); }

void PendingMessage::on_done(Operation& operation) {
  if (is_receive_ && operation.fault == Fault::none) count_receive(group_, operation);
  finish(operation.fault != Fault::none ? group_.explain(operation) : nullptr);
}

void PendingMessage::withdraw() { group_.comm().withdraw(operation_); }

}  // namespace embed

void Group::send(Input data, Rank to, Tag tag, const Limit& limit) {
  embed::GroupState& group = state();
  if (to == kNobody) return;
  embed::check_address(group.comm(), to, tag);
  const auto hold = group.lock();
  group.throw_if_refused(embed::Scope::Kind::message, limit);
  embed::count_send(group, data.payload.size());
  if (group.comm().try_send(data.payload, to, tag)) return;
  embed::BlockingMessage message(group);
  group.comm().post_send(message, data.payload, to, tag);
  message.wait(limit);
}

Status Group::recv(Output buffer, Rank from, Tag tag, const Limit& limit) {
  embed::GroupState& group = state();
  if (from == kNobody) return embed::kNoMessage;
  embed::check_pattern(group.comm(), from, tag);
  const auto hold = group.lock();
  group.throw_if_refused(embed::Scope::Kind::message, limit);
  embed::BlockingMessage message(group);
  group.comm().post_recv(message, buffer.payload, from, tag);
  message.wait(limit);
  return embed::count_receive(group, message);
}

Status Group::exchange(Input out, Rank to, Output in, Rank from, Tag tag, const Limit& limit) {
  embed::GroupState& group = state();
  if (to != kNobody) embed::check_address(group.comm(), to, tag);
  if (from != kNobody) embed::check_pattern(group.comm(), from, tag);
  embed::check_apart(out, in);
  const auto hold = group.lock();
  group.throw_if_refused(embed::Scope::Kind::message, limit);
  embed::BlockingMessage outgoing(group);
  embed::BlockingMessage incoming(group);
  if (to != kNobody) outgoing.send(out.payload, to, tag);
  if (from != kNobody) group.comm().post_recv(incoming, in.payload, from, tag);
  incoming.wait(limit);
  outgoing.wait(limit);
  return from != kNobody ? embed::count_receive(group, incoming) : embed::kNoMessage;
}

void Group::recv_whole(const MakeRoom& make_room, Rank from, Tag tag, const Limit& limit) {
  embed::GroupState& group = state();
  if (from == kNobody) return;
  const Communicator& comm = group.comm();
  embed::check_pattern(comm, from, tag);
  const auto hold = group.lock();
  group.throw_if_refused(embed::Scope::Kind::message, limit);
  embed::BlockingMessage message(group);
  message.peer = from == kAnySource ? from : comm.job_rank(from);
  const auto is_settled = [&] { return embed::can_post_whole(comm, from, tag); };
  do {
    group.await(embed::Scope::message(message.peer), limit, is_settled);
  } while (!is_settled());  // The sender has withdrawn the message.
  embed::post_whole(comm, message, make_room, from, tag);
  message.wait(limit);
  embed::count_receive(group, message);
}

AnyRequest Group::irecv_whole(MakeRoom make_room, Rank from, Tag tag, const Limit& limit) {
  embed::GroupState& group = state();
  if (from == kNobody) return {};
  embed::check_pattern(group.comm(), from, tag);
  const auto hold = group.lock();
  auto message = std::make_unique<embed::PendingValue>(group, std::move(make_room), from, tag);
  if (const std::exception_ptr refusal = group.refusal(embed::Scope::Kind::message, limit)) {
    message->finish(refusal);
  } else {
    message->start(limit);
  }
  return {state_, std::move(message)};
}

std::optional<Status> Group::probe(Rank from, Tag tag) {
  embed::GroupState& group = state();
  embed::check_pattern(group.comm(), from, tag);
  const auto hold = group.lock();
  group.engine().progress();
  group.read_notices();
  group.throw_if_refused(embed::Scope::Kind::message, {});
  const Arrival* arrival = group.comm().probe(from, tag);
  if (arrival != nullptr) {
    return Status{arrival->envelope.source, arrival->envelope.tag, arrival->size};
  }
  const Fault fate =
      from == kAnySource ? Fault::none : group.engine().fate_of(group.comm().job_rank(from));
  if (fate != Fault::none) throw embed::Cause{fate, from}.error();
  return std::nullopt;
}

Request<> Group::isend(LastingInput data, Rank to, Tag tag, const Limit& limit) {
  embed::GroupState& group = state();
  if (to == kNobody) return {};
  embed::check_address(group.comm(), to, tag);
  const auto hold = group.lock();
  const std::exception_ptr refusal = group.refusal(embed::Scope::Kind::message, limit);
  if (!refusal) embed::count_send(group, data.payload.size());
  if (!refusal && group.comm().try_send(data.payload, to, tag)) return {};
  return embed::start_message<void>(state_, data, limit, refusal, [&](Operation& send) {
    group.comm().post_send(send, data.payload, to, tag);
  });
}

Request<Status> Group::irecv(Output buffer, Rank from, Tag tag, const Limit& limit) {
  embed::GroupState& group = state();
  if (from == kNobody) return {};
  embed::check_pattern(group.comm(), from, tag);
  const auto hold = group.lock();
  const std::exception_ptr refusal = group.refusal(embed::Scope::Kind::message, limit);
  return embed::start_message<Status>(state_, buffer, limit, refusal, [&](Operation& receive) {
    group.comm().post_recv(receive, buffer.payload, from, tag);
  });
}

}  // namespace minimpi
