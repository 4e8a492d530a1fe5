// What a collective tells the trace about itself.
#include "collectives/context.hpp"
#include "runtime/observe/recorder.hpp"

namespace minimpi {

void Context::record_choice(const Call& call, std::string_view algorithm) {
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
