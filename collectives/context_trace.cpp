// What a collective tells the trace about itself.
#include "collectives/context.hpp"
#include "runtime/observe/recorder.hpp"

namespace minimpi {
namespace {

// The bytes that this rank brings. Every rank of a broadcast counts its buffer.
std::size_t operand_size(const Call& call) {
  const bool in_recv = call.kind == Collective::bcast || call.in_place;
  std::size_t size = in_recv ? call.recv.size() : call.send.size();
  for (const Payload& block : in_recv ? call.recv_blocks : call.send_blocks) size += block.size();
  return size;
}

}  // namespace

void Context::record_choice(const Call& call, std::string_view algorithm, bool is_first) {
  traced_ = true;
  trace::Recorder& recorder = *engine().job().recorder;
  const Communicator& whole = outermost_->comm();
  recorder.note({.type = trace::Event::Type::collective,
                 .kind = static_cast<std::uint8_t>(call.kind),
                 .number = blocking(),
                 .peer = whole.job_rank(0),
                 .tag = tag_,
                 .context = comm().context(),
                 .size = whole.context()},
                algorithm);
  if (!is_first || form_ == Form::persistent) return;
  const bool has_root = is_rooted(call.kind) && call.procedure == nullptr;
  recorder.note({.type = trace::Event::Type::gives_operand,
                 .peer = has_root ? whole.job_rank(call.root) : kAnySource,
                 .size = operand_size(call)});
}

void Context::record(Milestone milestone) const {
  using Type = trace::Event::Type;
  trace::Recorder& recorder = *engine().job().recorder;
  if (milestone == Milestone::restarted) {
    if (form_ == Form::persistent) recorder.restart(comm().context(), tag_, comm().job_rank(0));
    return;
  }
  recorder.note({.type = milestone == Milestone::resumed ? Type::resumed : Type::ends_collective,
                 .tag = tag_,
                 .context = comm().context()});
}

// One event for each run of consecutive ranks of the job.
void Context::record_awaited(std::span<const Rank> ranks) const {
  while (!ranks.empty()) {
    const Rank first = comm().job_rank(ranks.front());
    Rank count = 1;
    while (count < std::ssize(ranks) && comm().job_rank(ranks[count]) == first + count) ++count;
    engine().job().recorder->note({.type = trace::Event::Type::awaited,
                                   .number = static_cast<std::uint32_t>(count),
                                   .peer = first,
                                   .tag = tag_,
                                   .context = comm().context()});
    ranks = ranks.subspan(count);
  }
}

}  // namespace minimpi
