#include "io/file.hpp"

#include <fcntl.h>

#include <filesystem>

#include "io/error.hpp"
#include "io/two_phase.hpp"

namespace minimpi::io {
namespace {

bool spans_hosts(const Communicator& comm) {
  for (Rank rank = 1; rank < comm.size(); ++rank) {
    if (comm.host_of(rank) != comm.host_of(0)) return true;
  }
  return false;
}

// MPI's rules for both types of a view.
void check_view_type(const char* role, const Datatype& type, RunOrder order, bool writable) {
  const auto refuse = [&](const char* flaw) {
    throw FileError(EINVAL, fmt::format("the {} has {}", role, flaw));
  };
  if (type.true_bounds().lower < 0) refuse("a negative displacement");
  if (order == RunOrder::descending) refuse("displacements that decrease");
  if (order == RunOrder::overlapping && writable) {
    refuse("elements that overlap, and the file is open for writing");
  }
}

}  // namespace

// Each rank takes its own step, which fills in its part of the consensus, and then all meet.
template <class Step>
Consensus File::together(Team& team, const char* action, std::string_view path, Step step) {
  wait_for_accesses();
  Consensus consensus;
  std::exception_ptr error;
  try {
    step(consensus);
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  consensus.reach(team, error, action, path);
  return consensus;
}

template <class Step>
Consensus File::together(const char* action, Step step) {
  return together(team_, action, path(), step);
}

File::File(Team& parent, ContextId context, ProgressLock& lock, const std::string& path,
           const OpenOptions& options, const Team::Hints& hints)
    : team_(parent, context),
      lock_(lock),
      coordinator_(parent.comm().view(context)),
      disk_thread_(lock),
      writable_((options.flags & O_ACCMODE) != O_RDONLY) {
  const bool first = parent.comm().rank() == 0;
  int flags = options.flags;
  const auto open = [&] {
    const ProgressLock::Pause unlocked(lock_);
    if (!posix_) posix_.emplace(path, flags);
  };
  // No rank opens the file until all have come. Programs delete or write it just before, with no
  // barrier, and ranks could otherwise end up with different files of one name.
  together(parent, "open", path, [&](Consensus& own) { own.require_same(options.mode); });
  // One rank alone creates a file that must be new. So it does for many hosts, which would fight
  // over the folder's lock, or each make a file of its own if the folder is not a shared one.
  if ((flags & O_CREAT) != 0 && ((flags & O_EXCL) != 0 || spans_hosts(parent.comm()))) {
    together(parent, "open", path, [&](Consensus&) {
      if (first) open();
    });
    flags &= ~(O_CREAT | O_EXCL);
  }
  const Consensus all = together(parent, "open", path, [&](Consensus& own) {
    open();
    own.hints.apply(hints);
    own.block_size = posix_->block_size();
    own.remote = !posix_->is_local();
    if (first && options.append) coordinator_.set_spare(own.file_size = posix_->size());
    if (options.delete_on_close) path_to_delete_ = std::filesystem::absolute(path);
  });
  mapping_.emplace(*posix_);
  hints_ = all.hints;
  block_size_ = all.block_size;
  all_local_ = all.remote == 0;
  pointer_ = all.file_size;
  coordinator_.switch_to_spare();
}

void File::wait_for_accesses() {
  team_.comm().engine().wait_until([&] { return running_accesses_ == 0; });
}

void File::close() {
  std::exception_ptr error;
  try {
    together("close", [&](Consensus&) {
      const ProgressLock::Pause unlocked(lock_);
      mapping_->unmap();
      posix_->close();
    });
  } catch (const FileError&) {
    error = std::current_exception();
  }
  if (!path_to_delete_.empty()) {
    together("delete", [&](Consensus&) {
      const ProgressLock::Pause unlocked(lock_);
      if (team_.comm().rank() == 0) remove_file(path_to_delete_);
    });
  }
  if (error) std::rethrow_exception(error);
}

// A rank's data may have been written by an aggregator, so each must hear how the others fared.
void File::sync() {
  together("sync", [&](Consensus&) {
    const ProgressLock::Pause unlocked(lock_);
    if (writable_) posix_->flush();
  });
  const ProgressLock::Pause unlocked(lock_);
  posix_->drop_cache();
}

void File::resize(Offset size) { change_size("resize", size, &PosixFile::resize); }

void File::allocate(Offset size) { change_size("allocate room for", size, &PosixFile::allocate); }

// The first meeting keeps every rank's earlier accesses before the change, and the second keeps its
// later ones after it.
void File::change_size(const char* action, Offset size, void (PosixFile::*change)(Offset)) {
  together(action, [&](Consensus& own) { own.require_same(size); });
  together(action, [&](Consensus&) {
    const ProgressLock::Pause unlocked(lock_);
    if (team_.comm().rank() == 0) (*posix_.*change)(size);
  });
}

void File::set_view(ViewRecipe recipe, const Team::Hints& hints) {
  View view;
  std::int64_t etype_size = 0;
  const Consensus all = together("set the view of", [&](Consensus& own) {
    const auto stored = [&](const TypeRef& type) {
      return recipe.representation != nullptr ? recipe.representation->stored_type(*type) : type;
    };
    const TypeRef filetype = stored(recipe.filetype);
    const TypeRef etype = stored(recipe.etype);
    etype_size = etype->size();
    if (etype_size == 0 ? filetype->size() != 0 : filetype->size() % etype_size != 0) {
      fail(Fault::invalid_type, "a filetype of {} bytes is not made of etypes of {} bytes",
           filetype->size(), etype_size);
    }
    view = View(recipe.displacement, filetype);
    check_view_type("etype", *etype, order_of_runs(*etype), writable_);
    check_view_type("filetype", *filetype, view.order(), writable_);
    own.require_same(recipe.representation != nullptr);
    own.view_has_holes = view.has_holes();
    own.view_not_ascending = !view.ascending();
    own.hints = hints_;
    own.hints.apply(hints);
    coordinator_.set_spare(0);
  });
  recipe_ = std::move(recipe);
  view_ = std::move(view);
  etype_size_ = std::max<std::int64_t>(etype_size, 1);
  hints_ = all.hints;
  any_view_has_holes_ = all.view_has_holes != 0;
  all_views_ascend_ = all.view_not_ascending == 0;
  pointer_ = 0;
  coordinator_.switch_to_spare();
}

Hints File::hints() const {
  Hints used = hints_;
  if (used.aggregators == 0) used.aggregators = std::ssize(choose_aggregators(team_.comm(), 0));
  if (used.stripe_size == 0) used.stripe_size = static_cast<std::int64_t>(block_size_);
  return used;
}

void File::set_hints(const Team::Hints& hints) {
  hints_ = together("set hints for", [&](Consensus& own) {
             own.hints = hints_;
             own.hints.apply(hints);
           }).hints;
}

void File::set_atomic(bool atomic) {
  together("set the atomicity of", [&](Consensus& own) { own.require_same(atomic); });
  atomic_ = atomic;
}

void File::seek_shared(std::int64_t etypes, Whence whence) {
  together("seek in", [&](Consensus& own) {
    own.require_same(derive_context(etypes, static_cast<std::uint64_t>(whence)) >> 1);
  });
  together("seek in", [&](Consensus&) {
    if (team_.comm().rank() != 0) return;
    coordinator_.set_spare(target_of(etypes, whence, coordinator_.advance(0)));
  });
  coordinator_.switch_to_spare();
}

Offset File::settled_shared_offset() {
  together("set the view of", [](Consensus&) {});
  return offset_of(shared_pointer());
}

Offset File::offset_of(std::int64_t etypes) const {
  const Position position = position_of(etypes);
  if (view_.empty()) return recipe_.displacement;
  view_.check(position, 1);
  return view_.offset_of(position);
}

Position File::position_of(std::int64_t etypes, Position from) const {
  std::int64_t position = 0;
  if (__builtin_mul_overflow(etypes, etype_size_, &position) ||
      __builtin_add_overflow(position, from, &position) || position < 0) {
    fail(Fault::invalid_argument, "the offset {} lies {} the view", etypes,
         etypes < 0 ? "before the start of" : "too far into");
  }
  return position;
}

Position File::target_of(std::int64_t etypes, Whence whence, Position current) const {
  if (whence != Whence::end) return position_of(etypes, whence == Whence::current ? current : 0);
  const Position end = view_.first_from(size());
  return position_of(etypes, (end + etype_size_ - 1) / etype_size_ * etype_size_);
}

}  // namespace minimpi::io
