#include "rma/served/outbox.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "collectives/context.hpp"
#include "rma/misuse.hpp"
#include "rma/served/type_description.hpp"

namespace minimpi::rma {
namespace {

// A target must store the batches that it cannot run yet, so an origin stays within this many.
constexpr std::uint64_t kMostUnanswered = 32;
// What one long access moves, so that its size fits a Command.
constexpr std::size_t kLongestTransfer = 1 << 30;

std::exception_ptr error_for(const Reply& reply, Rank target) {
  switch (reply.refusal) {
    case Refusal::out_of_range:
      return std::make_exception_ptr(
          Misuse(Rule::range,
                 fmt::format("an access at {:#x} is outside the memory that rank {} has attached",
                             reply.subject, target)));
    case Refusal::holder_gone:
      return std::make_exception_ptr(
          Error(Fault::peer_died,
                fmt::format("the lock of rank {} cannot be had: rank {} has gone without unlocking",
                            target, reply.subject)));
    case Refusal::no_memory:
      return std::make_exception_ptr(Error(
          Fault::out_of_memory, fmt::format("rank {} has no memory to serve an access", target)));
    default:
      return std::make_exception_ptr(
          Error(Fault::protocol, fmt::format("rank {} could not understand an access", target)));
  }
}

}  // namespace

Outbox::~Outbox() {
  if (linked()) unlink();
}

// Calls `issue` with a command for each piece. Other threads may get their turn between pieces.
template <class Issue>
void Outbox::in_pieces(const TypedBuffer& target, std::size_t size, std::size_t step, Issue issue) {
  Command command{.verb = {}, .offset = reinterpret_cast<std::intptr_t>(target.address)};
  command.count = target.contiguous() ? static_cast<std::int64_t>(target.size()) : target.count;
  if (target.contiguous()) command.offset += target.type->true_bounds().lower;
  for (; command.first < size; command.first += step) {
    wait_for_credit();
    if (!target.contiguous()) command.type_slot = slot_for(*target.type);
    command.size = static_cast<std::uint32_t>(std::min(step, size - command.first));
    issue(command);
  }
}

void Outbox::put(const TypedBuffer& origin, const TypedBuffer& target, std::size_t size) {
  in_pieces(target, size, kLongestTransfer, [&](Command& command) {
    const Payload data = origin.payload().slice(command.first, command.size);
    command.verb = data.size() <= kLongestInline ? Verb::put : Verb::long_put;
    if (command.verb == Verb::put) return data.read(0, append(command, data.size()));
    send_long(command, origin);
  });
}

void Outbox::get(const TypedBuffer& origin, const TypedBuffer& target, std::size_t size) {
  in_pieces(target, size, kLongestTransfer, [&](Command& command) {
    command.verb = command.size <= kLongestInline ? Verb::get : Verb::long_get;
    if (command.verb == Verb::get) {
      append(command, 0, command.size);
      return expect(origin, command);
    }
    transfers_.receive(origin.payload().slice(command.first, command.size), *origin.type,
                       kDataToOrigin);
    append(command);
    fetch_batch_ = sent_ + 1;
    send_batch(/*wants_reply=*/answered_ == sent_);
  });
}

void Outbox::accumulate(const TypedBuffer& operand, const TypedBuffer* result,
                        const TypedBuffer& target, std::size_t size, Update update,
                        std::size_t element_size) {
  // The target updates each piece of a message as it arrives, so a piece must not cut an element.
  const bool is_long =
      size > kLongestInline && result == nullptr && kPieceGranule % element_size == 0;
  const std::size_t step =
      is_long ? kLongestTransfer : kLongestInline - kLongestInline % (element_size * kPieceGranule);
  in_pieces(target, size, step, [&](Command& command) {
    command.verb = result != nullptr ? Verb::fetch_and_update : Verb::accumulate;
    command.argument = static_cast<std::uint8_t>(update);
    command.kind = target.type->kind().value_or(Kind::byte);
    if (is_long) {
      command.verb = Verb::long_accumulate;
      return send_long(command, operand);
    }
    const Bytes data = append(command, update == Update::none ? 0 : command.size,
                              result != nullptr ? command.size : 0);
    if (!data.empty()) operand.payload().read(command.first, data);
    if (result != nullptr) expect(*result, command);
  });
}

void Outbox::compare_and_swap(const void* expected, const void* desired, const TypedBuffer& result,
                              const TypedBuffer& target) {
  const std::size_t size = target.size();
  in_pieces(target, size, size, [&](Command& command) {
    command.verb = Verb::compare_and_swap;
    const Bytes data = append(command, 2 * size, size);
    std::memcpy(data.data(), expected, size);
    std::memcpy(data.data() + size, desired, size);
    expect(result, command);
  });
}

void Outbox::lock(LockMode mode) {
  append({.verb = Verb::lock, .argument = static_cast<std::uint8_t>(mode)});
  lock_batch_ = sent_ + 1;
}

// Nobody need wait for an unlock that follows a flush.
void Outbox::unlock(LockMode mode) {
  const bool flushed = !needs_reply_;
  append({.verb = Verb::unlock, .argument = static_cast<std::uint8_t>(mode)});
  send_batch(/*wants_reply=*/!flushed);
  needs_reply_ = false;
}

void Outbox::signal(Verb verb) {
  wait_for_credit();
  append({.verb = verb});
}

void Outbox::wake_target() { send_batch(); }

// Finds the slot in which the target has this type, or has it forget another for this one.
std::uint8_t Outbox::slot_for(const Datatype& type) {
  const auto* known = std::ranges::find(types_, &type, &TypeRef::get);
  if (known != types_.end()) return static_cast<std::uint8_t>(known - types_.begin());

  const std::vector<std::int64_t> numbers = describe_type(type);
  const ConstBytes description = std::as_bytes(std::span(numbers));
  Command command{.verb = Verb::define_type, .type_slot = next_slot_, .count = std::ssize(numbers)};
  for (; command.first < description.size(); command.first += command.size) {
    command.size =
        static_cast<std::uint32_t>(std::min(kLongestInline, description.size() - command.first));
    std::memcpy(append(command, command.size).data(), &description[command.first], command.size);
  }
  types_[next_slot_] = TypeRef(type);
  return std::exchange(next_slot_, (next_slot_ + 1) % kTypeSlots);
}

// Adds a command to the batch, and returns the room for the bytes that follow it.
Bytes Outbox::append(const Command& command, std::size_t following, std::size_t fetched) {
  const std::size_t answer = fetched == 0 ? 0 : sizeof(Refusal) + fetched;
  if (batch_.room() < sizeof command + following ||
      sizeof(Reply) + fetched_ + answer > kMaxRequest) {
    send_batch();
  }
  fetched_ += answer;
  needs_reply_ = true;
  ensure_polled();
  const Bytes bytes = batch_.extend(pool_, sizeof command + following);
  std::memcpy(bytes.data(), &command, sizeof command);
  return bytes.last(following);
}

// A lone long access is most likely flushed next, and asking for the reply now saves a message.
void Outbox::send_long(const Command& command, const TypedBuffer& origin) {
  append(command);
  send_batch(/*wants_reply=*/answered_ == sent_);
  transfers_.send(origin.payload().slice(command.first, command.size), *origin.type, kDataToTarget);
}

void Outbox::expect(const TypedBuffer& destination, const Command& command) {
  fetch_batch_ = sent_ + 1;
  fetches_.push_back({fetch_batch_, destination.payload().slice(command.first, command.size),
                      TypeRef(*destination.type)});
}

void Outbox::send_batch(bool wants_reply) {
  ++sent_;
  wants_reply |= fetched_ != 0 || sent_ == lock_batch_ || sent_ - asked_ >= kMostUnanswered / 2;
  fetched_ = 0;
  if (wants_reply) {
    asked_ = sent_;
    needs_reply_ = false;
  }
  transfers_.send_request(batch_, wants_reply ? kBatchWantingReply : kBatch);
  if (wants_reply || !transfers_.idle()) ensure_polled();
}

// A contended lock has many origins in its queue, so each sends only one batch ahead of the grant.
void Outbox::wait_for_credit() {
  comm_.engine().wait_until([&] {
    return gone_ ||
           (sent_ - answered_ < kMostUnanswered && (sent_ < lock_batch_ || !awaits_lock()));
  });
  if (gone_) check();
}

Outbox::Mark Outbox::mark(Completion completion) {
  const bool needs_reply = completion == Completion::remote || answered_ < fetch_batch_;
  if (needs_reply ? needs_reply_ : !batch_.empty()) send_batch(needs_reply);
  return {needs_reply ? asked_ : 0, transfers_.started()};
}

void Outbox::wait(const Mark& mark) {
  comm_.engine().wait_until([&] { return reached(mark); });
  check();
}

void Outbox::check() {
  if (refusal_) std::rethrow_exception(std::exchange(refusal_, nullptr));
  if (gone_) throw_fate(awaited_peer(), comm_.engine().fate_of(awaited_peer()));
}

void Outbox::on_reply(ConstBytes body) {
  Reply reply;
  if (body.size() < sizeof reply) return;
  std::memcpy(&reply, body.data(), sizeof reply);
  body = body.subspan(sizeof reply);
  answered_ = reply.batches;
  if (reply.refusal != Refusal::none && !refusal_) refusal_ = error_for(reply, target_);
  for (; !fetches_.empty() && fetches_.front().batch <= answered_; fetches_.pop_front()) {
    if (body.empty()) continue;  // the target gave up on the rest of the batch
    const bool refused = static_cast<Refusal>(body.front()) != Refusal::none;
    const Payload& destination = fetches_.front().destination;
    const ConstBytes data =
        body.subspan(1, refused ? 0 : std::min(destination.size(), body.size() - 1));
    destination.write(0, data);
    body = body.subspan(1 + data.size());
  }
}

void Outbox::ensure_polled() {
  if (!linked()) comm_.engine().watch(*this);
}

bool Outbox::poll() {
  const bool sending = !batch_.empty();
  if (sending) send_batch();
  const bool reaped = transfers_.reap();
  const bool busy = answered_ < asked_ || !transfers_.idle();
  gone_ = gone_ || (busy && comm_.engine().fate_of(awaited_peer()) != Fault::none);
  if (busy && !gone_) return sending || reaped;
  if (gone_) fetches_.clear();
  unlink();
  return true;
}

}  // namespace minimpi::rma
