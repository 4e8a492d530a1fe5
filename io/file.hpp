#pragma once

#include <optional>

#include "collectives/team.hpp"
#include "io/consensus.hpp"
#include "io/coordinator.hpp"
#include "io/disk_thread.hpp"
#include "io/independent.hpp"
#include "io/representation.hpp"

namespace minimpi::io {

struct OpenOptions {
  int flags;  // of open(2)
  bool append = false;
  bool delete_on_close = false;
  std::int64_t mode = 0;  // anything that all ranks must give alike
};

// The arguments that make a view.
struct ViewRecipe {
  Offset displacement = 0;
  TypeRef etype{predefined(Predefined::byte)};
  TypeRef filetype{predefined(Predefined::byte)};
  const Representation* representation = nullptr;  // null for native
};

enum class Whence : std::uint8_t { start, current, end };

// A file that a team has opened together. An Access reads or writes it.
//
// Calls that are marked collective first wait for this rank's running accesses. They end in the
// same way on every rank. Pointers count etypes, as MPI's do.
class File {
 public:
  // Collective over `parent`. `context` is a new one for the file's own messages.
  File(Team& parent, ContextId context, ProgressLock& lock, const std::string& path,
       const OpenOptions& options, const Team::Hints& hints);

  // Waits until this rank's nonblocking and split accesses have ended.
  void wait_for_accesses();

  // Collective.
  void close();
  void sync();
  void resize(Offset size);
  void allocate(Offset size);
  void set_view(ViewRecipe recipe, const Team::Hints& hints);
  void set_hints(const Team::Hints& hints);
  void set_atomic(bool atomic);
  void seek_shared(std::int64_t etypes, Whence whence);
  // Where the shared pointer lies in the file, once all ranks have come to this call.
  Offset settled_shared_offset();

  void seek(std::int64_t etypes, Whence whence) { pointer_ = target_of(etypes, whence, pointer_); }
  std::int64_t pointer() const { return pointer_ / etype_size_; }
  std::int64_t shared_pointer() { return coordinator_.advance(0) / etype_size_; }
  Offset offset_of(std::int64_t etypes) const;
  Offset size() const { return posix_->size(); }

  Team& team() { return team_; }
  const std::string& path() const { return posix_->path(); }
  const ViewRecipe& view_recipe() const { return recipe_; }
  // With the values that the library chose for those that were not given.
  Hints hints() const;
  bool atomic() const { return atomic_; }

 private:
  friend class Access;

  template <class Step>
  Consensus together(Team& team, const char* action, std::string_view path, Step step);
  template <class Step>
  Consensus together(const char* action, Step step);
  void change_size(const char* action, Offset size, void (PosixFile::*change)(Offset));
  Position position_of(std::int64_t etypes, Position from = 0) const;
  Position target_of(std::int64_t etypes, Whence whence, Position current) const;

  Team team_;
  ProgressLock& lock_;
  Coordinator coordinator_;
  std::optional<PosixFile> posix_;
  std::optional<FileMapping> mapping_;
  DiskThread disk_thread_;
  std::string path_to_delete_;
  bool writable_;
  bool atomic_ = false;
  int running_accesses_ = 0;

  ViewRecipe recipe_;
  View view_;
  std::size_t etype_size_ = 1;  // in the file
  Position pointer_ = 0;

  // The same on all ranks.
  Hints hints_;
  std::size_t block_size_ = 1;
  bool all_local_ = false;
  bool any_view_has_holes_ = false;
  bool all_views_ascend_ = true;
  std::optional<bool> last_collective_wrote_;
};

}  // namespace minimpi::io
