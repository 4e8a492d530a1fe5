#include "collectives/context.hpp"

#include <algorithm>

#include "collectives/selection/selector.hpp"
#include "collectives/ucc/backend.hpp"
#include "runtime/observe/recorder.hpp"
#include "runtime/pretend/transport.hpp"

namespace minimpi {

Procedure Context::choose(const Call& call, bool messages_only) {
  const auto record = [&](std::string_view algorithm) {
    if (engine().job().recorder != nullptr) [[unlikely]] {
      record_choice(call, algorithm);
    }
  };
  exact_blocks_ = call.exact_blocks;
  if (call.reducer != nullptr && !call.reducer->op().is_builtin()) [[unlikely]] {
    outermost_->user_reducer_ = call.reducer;
    if (this == outermost_) caller_ = std::this_thread::get_id();
  }
  if (call.procedure != nullptr) {
    record("");
    return call.procedure;
  }
  if (const Backend* backend = team_->workspace().backend; backend && !messages_only) [[unlikely]] {
    if (const Procedure procedure = backend->procedure_for(*this, call)) {
      record("ucc");
      return procedure;
    }
    messages_only = true;  // the back end keeps its state where the shared-memory algorithms would
  }
  const Choice& choice = selector_->choose(*team_, call, messages_only);
  tuning_ = choice.tuning;
  record(choice.algorithm->name);
  return choice.algorithm->procedure;
}

bool Context::in_user_function() const {
  const Reducer* reducer = outermost_->user_reducer_;
  return reducer != nullptr && reducer->in_user_function();
}

bool Context::may_call_user() const {
  const std::thread::id caller = outermost_->caller_;
  if (blocking() && caller != std::thread::id()) return caller == std::this_thread::get_id();
  return !engine().helping() && !in_user_function();
}

bool Resumption::poll() {
  if (!ctx_.may_resume()) return false;
  unlink();
  resume();
  return true;
}

void Context::copy_slowly(const Payload& from, const Payload& to) {
  if (from.size() > to.size()) {
    fail_later(std::make_exception_ptr(
        Error(Fault::truncated,
              fmt::format("this rank's own {} bytes are more than the {}-byte receive buffer holds",
                          from.size(), to.size()))));
  }
  if (Meter* meter = team_->workspace().meter()) return meter->copied(from.size());
  if (pretend::Transport* pretend = engine().job().pretend) pretend->clock().copied(from.size());
  minimpi::copy(from.slice(0, std::min(from.size(), to.size())), to);
}

void Context::throw_mismatch(Rank other) const {
  throw Error(Fault::mismatch, fmt::format("rank {} made another collective call", other),
              comm().job_rank(other));
}

void Context::report(const Operation& operation) {
  if (operation.fault == Fault::none) {
    // The source of a send is this rank.
    const Rank source = operation.envelope.source;
    if (source == rank()) return;
    if (operation.bytes < operation.payload.size()) note_short_block(source);
    // An operation that was never posted has no context.
    if (traced_ && operation.envelope.context == comm().context()) {
      engine().job().recorder->note({.type = trace::Event::Type::received,
                                     .peer = operation.peer,
                                     .tag = tag_,
                                     .context = comm().context()});
    }
    return;
  }
  try {
    throw_failure(operation);
  } catch (const Error& error) {
    if (error.fault() != Fault::truncated) throw;
    fail_later(std::current_exception());
  }
}

Task delegate(Context& ctx, Team& team, Call call, bool ordered) {
  Context phase(ctx, team, ordered);
  const Task task = phase.choose(call)(phase, call);
  co_await task;
}

void throw_fate(Rank job_rank, Fault fate) {
  Operation failed;
  failed.peer = job_rank;
  failed.fault = fate;
  throw_failure(failed);
}

void Batch::post_send(const Payload& data, Rank to, SendMode mode) {
  Entry& entry = *new (ctx_.pool().take(sizeof(Entry))) Entry;
  ctx_.comm().post_send(entry, data, to, ctx_.tag(), mode);
  track(entry);
}

void Batch::recv(const Payload& data, Rank from) {
  Entry& entry = *new (ctx_.pool().take(sizeof(Entry))) Entry;
  ctx_.comm().post_recv(entry, data, from, ctx_.tag());
  track(entry);
}

void Batch::track(Entry& entry) {
  if (entry.done()) return finish(entry);
  entry.handler = this;
  entries_.push_back(entry);
  ++pending_;
}

void Batch::finish(Entry& entry) {
  try {
    ctx_.check(entry);
  } catch (const std::exception&) {
    if (!failure_) failure_ = std::current_exception();
  }
  ctx_.pool().give(&entry, sizeof(Entry));
}

void Batch::on_done(Operation& operation) {
  auto& entry = static_cast<Entry&>(operation);
  List<Entry>::remove(entry);
  --pending_;
  finish(entry);
  if (satisfied()) waiter_.resume();
}

void Batch::withdraw() {
  while (Entry* entry = entries_.pop_front()) {
    ctx_.comm().withdraw(*entry);
    ctx_.pool().give(entry, sizeof(Entry));
  }
}

}  // namespace minimpi
