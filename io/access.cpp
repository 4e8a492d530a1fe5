#include "io/access.hpp"

#include "collectives/execution.hpp"
#include "collectives/ops/reducer.hpp"
#include "datatype/signature.hpp"
#include "io/two_phase.hpp"
#include "runtime/error.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::io {
namespace {

// Counts an access as running until its coroutine ends, however it does.
class RunningCount {
 public:
  explicit RunningCount(int& count) : count_(count) { ++count_; }
  RunningCount(const RunningCount&) = delete;
  RunningCount& operator=(const RunningCount&) = delete;
  ~RunningCount() { --count_; }

 private:
  int& count_;
};

}  // namespace

Access::Running::Running(File& file, Tag tag, Context::Form form)
    : ctx(file.team_, tag, form),
      disk(ctx.engine(), ctx.blocking() ? nullptr : &file.disk_thread_) {}

Access::Access(File& file, const AccessArguments& arguments, Context::Form form)
    : file_(file),
      writing_(arguments.writing),
      buffer_(arguments.buffer),
      type_(*buffer_.type),
      representation_(file.recipe_.representation),
      refusal_(arguments.refusal) {
  const auto unless_refused = [&](auto step) {
    try {
      if (!refusal_) step();
    } catch (const std::exception&) {
      refusal_ = std::current_exception();
      data_ = {};
    }
  };
  const bool ordered = arguments.start == Start::ordered;
  unless_refused([&] { prepare_data(); });
  if (ordered) position_ = take_ordered_position();
  unless_refused([&] {
    if (!ordered) position_ = take_position(arguments);
    file_.view_.check(position_, data_.size());
    if (arguments.start == Start::own_pointer) file_.pointer_ += data_.size();
  });

  const Cooperation cooperation =
      arguments.collective && !ordered ? choose_cooperation() : Cooperation::none;
  const bool alone = cooperation == Cooperation::none;
  const bool locking = file_.atomic_ && file_.writable_ && data_.size() != 0;
  if (refusal_ && alone) std::rethrow_exception(refusal_);
  if (alone && !locking && (form == Context::Form::blocking || data_.size() == 0)) {
    const ProgressLock::Pause unlocked(file_.lock_);
    move_alone();
    return;
  }
  const Tag tag = alone ? 0 : file_.team_.initiate({.kind = Collective::other}, false);
  running_.emplace(file_, tag, form);
  running_->task = run(running_->ctx, *this, cooperation, locking);
  if (form == Context::Form::blocking) wait();
}

void Access::prepare_data() {
  if (!writing_ && file_.view_.empty()) return;  // like a file that ends at once
  const std::size_t size =
      representation_ != nullptr ? representation_->stored_size(buffer_) : buffer_.size();
  if (size % file_.etype_size_ != 0) {
    fail(Fault::invalid_type, "{} bytes are not a whole number of the view's etypes of {} bytes",
         size, file_.etype_size_);
  }
  if (representation_ == nullptr || size == 0) {
    data_ = buffer_.payload();
    return;
  }
  converted_ = std::make_unique<std::byte[]>(size);
  if (writing_) {
    representation_->encode(buffer_, buffer_.count * type_->measures().elements, converted_.get());
  }
  data_ = {converted_.get(), size};
}

Position Access::take_position(const AccessArguments& arguments) {
  if (arguments.start == Start::offset) return file_.position_of(arguments.offset);
  if (arguments.start == Start::own_pointer) return file_.pointer_;
  return data_.size() != 0 ? file_.coordinator_.advance(data_.size()) : 0;
}

// After the scan the last rank knows the total, and that all have made their earlier accesses.
Position Access::take_ordered_position() {
  const Reducer* sum =
      &lasting([] { return Reducer(Builtin::sum, predefined(Predefined::uint64)); });
  Team& team = file_.team_;
  const Rank last = team.comm().size() - 1;
  std::size_t end = data_.size();
  minimpi::run(
      team,
      {.kind = Collective::scan, .in_place = true, .recv = {&end, sizeof end}, .reducer = sum});
  Position start = team.comm().rank() == last ? file_.coordinator_.advance(end) : 0;
  minimpi::run(team, {.kind = Collective::bcast, .root = last, .recv = {&start, sizeof start}});
  return start + end - data_.size();
}

// All ranks get the same answer without a message.
Access::Cooperation Access::choose_cooperation() {
  const bool turning = std::exchange(file_.last_collective_wrote_, writing_) != writing_;
  const Aggregation hint = writing_ ? file_.hints_.writing : file_.hints_.reading;
  const bool possible = !file_.atomic_ && file_.all_views_ascend_ && hint != Aggregation::disable;
  // The page cache of a local file already is one buffer that all ranks read from.
  const bool promising =
      file_.any_view_has_holes_ && file_.team_.comm().size() > 1 && (writing_ || !file_.all_local_);
  if (possible && (promising || hint == Aggregation::enable)) return Cooperation::aggregation;
  // MPI does not promise that a collective read waits for the other ranks' earlier writes, or a
  // write for their reads. But many programs count on it, since with ROMIO all ranks meet first.
  return turning ? Cooperation::barrier : Cooperation::none;
}

Task Access::run(Context& ctx, Access& self, Cooperation cooperation, bool locking) {
  File& file = self.file_;
  DiskJob& disk = self.running_->disk;
  const RunningCount count(file.running_accesses_);
  // All ranks may go and compute, and then none would call another's helper thread.
  std::optional<RunningCount> background;
  if (!ctx.blocking() && (cooperation != Cooperation::none || locking)) {
    background.emplace(file.lock_.background_operations());
  }
  if (cooperation == Cooperation::barrier) {
    const Task meeting = delegate(ctx, {.kind = Collective::barrier});
    co_await meeting;
  } else if (cooperation == Cooperation::aggregation) {
    CollectiveAccess collective{*file.posix_, *file.mapping_,   disk,           self.portion(),
                                file.hints_,  file.block_size_, file.all_local_};
    const Task exchange = aggregate_if_useful(ctx, collective);
    co_await exchange;
    self.moved_ = collective.moved;
    if (collective.aggregated) co_return;
  }
  const Range hull = self.portion().hull();
  if (locking) {
    const Task taking = Coordinator::lock(ctx, file.coordinator_, hull);
    co_await taking;
  }
  disk.start([&self] { self.move_alone(); });
  co_await disk;
  if (locking) {
    const Task giving = Coordinator::unlock(ctx, file.coordinator_, hull);
    co_await giving;
  }
  if (disk.error()) std::rethrow_exception(disk.error());
}

// The caller of a blocking access does its disk work, and lets other threads use the runtime then.
void Access::wait() {
  DiskJob& disk = running_->disk;
  while (true) {
    running_->ctx.engine().wait_until([&] { return done() || disk.pending(); });
    if (done()) return;
    const ProgressLock::Pause unlocked(file_.lock_);
    disk.run();
  }
}

std::exception_ptr Access::error() const {
  return refusal_ || !running_ ? refusal_ : running_->task.error();
}

std::size_t Access::finish() {
  if (const std::exception_ptr failure = error()) std::rethrow_exception(failure);
  if (converted_) {
    const std::unique_ptr<std::byte[]> converted = std::move(converted_);
    const std::int64_t elements = representation_->elements_within(buffer_, moved_);
    moved_ = bytes_of_elements(*type_, elements);
    if (!writing_ && elements != 0) representation_->decode(converted.get(), elements, buffer_);
  }
  return moved_;
}

}  // namespace minimpi::io
