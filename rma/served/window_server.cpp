#include "rma/served/window_server.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "rma/served/type_description.hpp"
#include "runtime/error.hpp"

namespace minimpi::rma {
namespace {

void require(bool condition) {
  if (!condition) fail(Fault::protocol, "a malformed one-sided command");
}

// How many bytes follow the command in its batch.
std::size_t bytes_after(const Command& command) {
  switch (command.verb) {
    case Verb::put:
    case Verb::define_type:
      return command.size;
    case Verb::accumulate:
    case Verb::fetch_and_update:
      return static_cast<Update>(command.argument) == Update::none ? 0 : command.size;
    case Verb::compare_and_swap:
      return std::size_t{2} * command.size;
    default:
      return 0;
  }
}

bool fetches(Verb verb) {
  return verb == Verb::get || verb == Verb::fetch_and_update || verb == Verb::compare_and_swap;
}

void note_refusal(Reply& reply, Refusal refusal, std::int64_t subject = 0) {
  if (reply.refusal != Refusal::none) return;
  reply.refusal = refusal;
  reply.subject = subject;
}

}  // namespace

WindowServer::~WindowServer() {
  if (linked()) unlink();
}

WindowServer::Client& WindowServer::client_for(Rank origin) {
  return clients_.try_emplace(origin, comm_, origin).first->second;
}

void WindowServer::on_batch(Rank origin, ConstBytes commands, bool wants_reply) {
  Client& client = client_for(origin);
  if (!client.backlog.empty() || !run_batch(client, commands, wants_reply)) {
    client.backlog.push_back({{commands.begin(), commands.end()}, 0, wants_reply});
  }
  if (!lock_queue_.empty()) serve_lock_queue();
}

void WindowServer::post_to(Rank origin) {
  Client& client = client_for(origin);
  client.posted_to = true;
  resume(client);
}

bool WindowServer::awaits_completion_by(Rank origin) const {
  const auto client = clients_.find(origin);
  return client != clients_.end() && client->second.posted_to;
}

// Goes on with the stored batches, as far as it can.
void WindowServer::resume(Client& client) {
  for (; !client.backlog.empty(); client.backlog.pop_front()) {
    StoredBatch& batch = client.backlog.front();
    ConstBytes rest = ConstBytes(batch.commands).subspan(batch.done);
    if (!run_batch(client, rest, batch.wants_reply)) {
      batch.done = batch.commands.size() - rest.size();
      return;
    }
  }
}

// Returns whether it has finished. If not, `commands` are those that are left.
bool WindowServer::run_batch(Client& client, ConstBytes& commands, bool wants_reply) {
  bool finished = true;
  try {
    while (finished && !commands.empty()) {
      finished = !client.queued_for && run_command(client, commands);
    }
  } catch (const std::exception& error) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    note_refusal(client.reply, no_memory ? Refusal::no_memory : Refusal::malformed);
    commands = {};
  }
  finished = finished && !client.queued_for && (!wants_reply || client.transfers.idle());
  if (finished) ++client.reply.batches;
  if (finished && wants_reply) {
    extend_reply(client, 0);
    std::memcpy(client.fetched.bytes().data(), &client.reply, sizeof client.reply);
    client.reply.refusal = Refusal::none;
    client.transfers.send_request(client.fetched, kReply);
  }
  if (!client.transfers.idle() && !client.linked()) {
    transferring_.push_back(client);
    ensure_polled();
  }
  return finished;
}

// Runs the first command and removes it, or returns false because it must wait.
bool WindowServer::run_command(Client& client, ConstBytes& commands) {
  Command command{};
  require(commands.size() >= sizeof command);
  std::memcpy(&command, commands.data(), sizeof command);
  require(command.verb <= Verb::fence && bytes_after(command) <= commands.size() - sizeof command);
  const ConstBytes data = commands.subspan(sizeof command, bytes_after(command));
  if (command.verb < Verb::define_type) {
    if (client.operand && command.verb >= Verb::accumulate) {
      if (!client.transfers.idle()) return false;
      client.operand.reset();
    }
    access(client, command, data);
  } else if (command.verb == Verb::define_type) {
    define_type(client, command, data);
  } else if (!synchronize(client, command)) {
    return false;
  }
  commands = commands.subspan(sizeof command + data.size());
  return true;
}

bool WindowServer::synchronize(Client& client, const Command& command) {
  const auto mode = static_cast<LockMode>(command.argument);
  if (command.verb == Verb::start) return client.posted_to;
  if (command.verb == Verb::lock) {
    request_lock(client, mode);
    return true;
  }
  if (!client.transfers.idle()) return false;
  if (command.verb == Verb::unlock) {
    if (!std::exchange(client.lock_lost_to, std::nullopt))
      control_.lock.unlock(mode, client.origin);
  } else if (command.verb == Verb::complete) {
    client.posted_to = false;
    ++control_.completions;
  } else {
    ++fences_;
  }
  return true;
}

void WindowServer::access(Client& client, const Command& command, ConstBytes data) {
  require(command.type_slot <= kPlainBytes);
  const Datatype* type = command.type_slot == kPlainBytes ? &predefined(Predefined::byte)
                                                          : client.types[command.type_slot].get();
  require(type != nullptr);
  type->check_count(command.count);
  const TypedBuffer whole{displace(base_, command.offset), command.count, *type};
  require(command.first <= whole.size() && command.size <= whole.size() - command.first);

  const Refusal refusal = check_access(client, command, whole);
  const bool allowed = refusal == Refusal::none;
  const Payload target = allowed ? whole.payload().slice(command.first, command.size) : Payload();
  // The origin counts on the message of a long access, so a refused one has a message of no bytes.
  if (command.verb == Verb::long_put) return client.transfers.receive(target, *type, kDataToTarget);
  if (command.verb == Verb::long_get) return client.transfers.send(target, *type, kDataToOrigin);
  if (command.verb == Verb::long_accumulate) {
    accumulator_.select(static_cast<Update>(command.argument), command.kind);
    require(target.size() % accumulator_.element_size() == 0);
    const IncomingOperand& operand = client.operand.emplace(accumulator_, control_, target);
    return client.transfers.receive(operand.payload(), *type, kDataToTarget);
  }

  Bytes result;
  if (fetches(command.verb)) {
    result = extend_reply(client, sizeof refusal + target.size());
    result.front() = static_cast<std::byte>(refusal);
    result = result.subspan(sizeof refusal);
  }
  if (!allowed) return;
  if (command.verb == Verb::put) return target.write(0, data);
  if (command.verb == Verb::get) return target.read(0, result);
  if (command.verb == Verb::compare_and_swap) {
    require(target.contiguous() && target.size() <= Accumulator::kLargestSwap);
    return accumulator_.compare_and_swap(control_, {target.data(), target.size()}, data.data(),
                                         data.data() + target.size(), result.data());
  }
  accumulator_.select(static_cast<Update>(command.argument), command.kind);
  require(target.size() % accumulator_.element_size() == 0);
  const Payload old{result.data(), result.size()};
  accumulator_.apply(control_, target, {data.data(), data.size()}, result.empty() ? nullptr : &old);
}

// Every piece of an access is judged by the whole, so one that is refused touches nothing.
Refusal WindowServer::check_access(Client& client, const Command& command,
                                   const TypedBuffer& whole) const {
  if (client.lock_lost_to) {
    note_refusal(client.reply, Refusal::holder_gone, *client.lock_lost_to);
    return Refusal::holder_gone;
  }
  // Checking may walk the whole type, which is too slow to do again for each of many pieces.
  const AccessKey access{command.offset, command.count, whole.type};
  if (command.first != 0 && client.last_in_range == access) return Refusal::none;
  if (!regions_.contain(whole)) {
    client.last_in_range = {};
    note_refusal(client.reply, Refusal::out_of_range, command.offset);
    return Refusal::out_of_range;
  }
  client.last_in_range = access;
  return Refusal::none;
}

void WindowServer::define_type(Client& client, const Command& command, ConstBytes piece) {
  constexpr std::size_t kNumber = sizeof(std::int64_t);
  std::vector<std::int64_t>& numbers = client.description;
  require(command.type_slot < kTypeSlots && piece.size() % kNumber == 0);
  client.types[command.type_slot] = {};
  if (command.first == 0) numbers.clear();
  require(command.first == numbers.size() * kNumber);
  numbers.resize(numbers.size() + piece.size() / kNumber);
  copy_bytes(displace(numbers.data(), static_cast<std::int64_t>(command.first)), piece.data(),
             piece.size());
  if (std::ssize(numbers) != command.count) return;
  client.types[command.type_slot] = build_type(std::exchange(numbers, {}));
}

Bytes WindowServer::extend_reply(Client& client, std::size_t size) {
  if (client.fetched.empty()) client.fetched.extend(pool_, sizeof(Reply));
  require(size <= client.fetched.room());
  return client.fetched.extend(pool_, size);
}

void WindowServer::request_lock(Client& client, LockMode mode) {
  client.lock_lost_to.reset();
  if (control_.lock.try_lock(mode, client.origin)) return;
  client.queued_for = mode;
  mode == LockMode::shared_by_all ? lock_queue_.push_front(&client)
                                  : lock_queue_.push_back(&client);
  control_.lock.set_queued(true);
  ensure_polled();
}

// Grants the lock to the first in the queue for as long as it can. Returns whether it did to any.
bool WindowServer::serve_lock_queue() {
  bool served = false;
  for (; !lock_queue_.empty(); served = true) {
    Client& client = *lock_queue_.front();
    if (!control_.lock.try_grant(*client.queued_for, client.origin)) {
      client.lock_lost_to = gone_holder();
      if (!client.lock_lost_to) break;
      note_refusal(client.reply, Refusal::holder_gone, *client.lock_lost_to);
    }
    client.queued_for.reset();
    lock_queue_.pop_front();
    if (lock_queue_.empty()) control_.lock.set_queued(false);
    resume(client);
  }
  return served;
}

// A rank that has gone and may hold the lock. Those who share it are only counted, so any dead rank
// may be one of them.
std::optional<Rank> WindowServer::gone_holder() const {
  const Engine& engine = comm_.engine();
  if (const std::optional<Rank> holder = control_.lock.exclusive_holder()) {
    return engine.fate_of(comm_.job_rank(*holder)) != Fault::none ? holder : std::nullopt;
  }
  if (engine.job().deaths == 0 || control_.lock.shared_holders() == 0) return std::nullopt;
  for (Rank rank = 0; rank < comm_.size(); ++rank) {
    if (engine.fate_of(comm_.job_rank(rank)) != Fault::none) return rank;
  }
  return std::nullopt;
}

std::vector<Rank> WindowServer::lock_queue() const {
  std::vector<Rank> origins;
  for (const Client* client : lock_queue_) origins.push_back(client->origin);
  return origins;
}

void WindowServer::ensure_polled() {
  if (!linked()) comm_.engine().watch(*this);
}

bool WindowServer::poll() {
  for (Client* each = transferring_.first(); each != nullptr; each = transferring_.after(*each)) {
    if (!each->transfers.reap()) continue;
    if (each->transfers.idle()) each->unlink();
    resume(*each);
    return true;
  }
  if (!lock_queue_.empty() || !transferring_.empty()) return serve_lock_queue();
  unlink();
  return true;
}

Rank WindowServer::awaited_peer() const {
  return transferring_.empty() ? kAnySource : comm_.job_rank(transferring_.first()->origin);
}

}  // namespace minimpi::rma
