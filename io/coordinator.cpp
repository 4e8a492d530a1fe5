#include "io/coordinator.hpp"

#include <algorithm>

namespace minimpi::io {
namespace {

constexpr Rank kKeeper = 0;
constexpr std::uint64_t kNotShared = UINT64_MAX;

}  // namespace

// A query on its way to rank 0, and the answer that comes back under the same tag.
class Coordinator::Inquiry {
 public:
  Inquiry(Coordinator& owner, const Query& query) : comm_(owner.comm_), query_(query) {
    const Tag tag = std::exchange(owner.next_tag_, (owner.next_tag_ + 1) % INT32_MAX);
    comm_.post_recv(recv, {&answer_, sizeof answer_}, kKeeper, tag);
    comm_.post_send(send_, {&query_, sizeof query_}, kKeeper, tag, SendMode::request);
  }
  ~Inquiry() {
    if (!send_.done()) comm_.withdraw(send_);
    if (!recv.done()) comm_.withdraw(recv);
  }

  std::uint64_t answer() const {
    if (recv.fault != Fault::none) throw_failure(recv);
    return answer_;
  }

  Operation recv;

 private:
  const Communicator& comm_;
  Query query_;
  Operation send_;
  std::uint64_t answer_ = 0;
};

Coordinator::Coordinator(Communicator comm)
    : comm_(std::move(comm)), may_map_(comm_.host_of(comm_.rank()) == comm_.host_of(kKeeper)) {
  if (comm_.rank() != kKeeper) return;
  counters_ = &private_counters_;
  comm_.serve(this);
}

Coordinator::~Coordinator() {
  if (comm_.rank() == kKeeper) comm_.serve(nullptr);
  for (Reply& each : replies_) {
    if (!each.send.done()) comm_.withdraw(each.send);
  }
}

Position Coordinator::advance(std::size_t size) {
  if (counters_ == nullptr && std::exchange(may_map_, false)) {
    const std::uint64_t offset = ask_and_wait({Query::Kind::locate_counters});
    if (offset != kNotShared) {
      mapped_counters_ = comm_.engine().job().shared_memory->map(offset, sizeof(Counters));
      counters_ = reinterpret_cast<Counters*>(mapped_counters_.data());
    }
  }
  if (counters_ == nullptr) return ask_and_wait({Query::Kind::advance, current_, size});
  return (*counters_)[current_].fetch_add(size);
}

void Coordinator::set_spare(Position position) {
  if (comm_.rank() == kKeeper) (*counters_)[1 - current_] = position;
}

Task Coordinator::lock(Context& ctx, Coordinator& self, Range range) {
  return ask(ctx, self, {.kind = Query::Kind::lock, .range = range});
}

Task Coordinator::unlock(Context& ctx, Coordinator& self, Range range) {
  return ask(ctx, self, {.kind = Query::Kind::unlock, .range = range});
}

Task Coordinator::ask(Context& ctx, Coordinator& self, Query query) {
  const Inquiry inquiry(self, query);
  auto answered = ctx.until([&] { return inquiry.recv.done(); }, kKeeper);
  co_await answered;
  inquiry.answer();
}

std::uint64_t Coordinator::ask_and_wait(const Query& query) {
  const Inquiry inquiry(*this, query);
  while (!inquiry.recv.done()) comm_.engine().await_progress(kNever, &inquiry.recv);
  return inquiry.answer();
}

void Coordinator::on_request(Rank source, Tag tag, ConstBytes body) {
  Query query{};
  if (body.size() != sizeof query) return;
  std::memcpy(&query, body.data(), sizeof query);
  switch (query.kind) {
    case Query::Kind::advance:
      return reply(source, tag, (*counters_)[query.counter % 2].fetch_add(query.size));
    case Query::Kind::locate_counters:
      return reply(source, tag, share_counters());
    case Query::Kind::lock:
      locks_.push_back({source, tag, query.range});
      return grant_locks();
    case Query::Kind::unlock:
      locks_.remove_if(
          [&](const Lock& each) { return each.granted && each.range.begin == query.range.begin; });
      reply(source, tag);
      return grant_locks();
  }
}

void Coordinator::reply(Rank to, Tag tag, std::uint64_t value) {
  if (comm_.try_send({&value, sizeof value}, to, tag, SendMode::urgent)) return;
  while (!replies_.empty() && replies_.front().send.done()) replies_.pop_front();
  Reply& late = replies_.emplace_back();
  late.value = value;
  comm_.post_send(late.send, {&late.value, sizeof value}, to, tag, SendMode::urgent);
}

// Most files never use the shared pointer, so it moves to shared memory only when asked for.
std::uint64_t Coordinator::share_counters() {
  if (!shared_counters_) {
    try {
      shared_counters_ = comm_.engine().job().shared_memory->allocate(sizeof(Counters));
    } catch (const Error&) {
      return kNotShared;
    }
    counters_ = new (shared_counters_->bytes().data())
        Counters{private_counters_[0].load(), private_counters_[1].load()};
  }
  return shared_counters_->offset();
}

void Coordinator::grant_locks() {
  for (auto each = locks_.begin(); each != locks_.end(); ++each) {
    const auto in_the_way = [&](const Lock& earlier) {
      return earlier.range.overlaps(each->range);
    };
    if (each->granted || std::any_of(locks_.begin(), each, in_the_way)) continue;
    each->granted = true;
    reply(each->owner, each->tag);
  }
}

}  // namespace minimpi::io
