#pragma once

#include <array>
#include <atomic>
#include <list>
#include <memory>

#include "collectives/context.hpp"
#include "io/view.hpp"
#include "runtime/server.hpp"
#include "runtime/shared_memory.hpp"

namespace minimpi::io {

// What the ranks of a file share outside collective calls: the shared pointer, and the locks of
// atomic mode. Rank 0 keeps both in memory and answers requests for them, so there is no side file
// and no need for a file system's locks. Ranks on its host ask once where the pointer is, and then
// move it themselves.
class Coordinator final : private Server {
 public:
  explicit Coordinator(Communicator comm);
  ~Coordinator();

  // Moves the shared pointer forward, and returns where it was.
  Position advance(std::size_t size);

  // Setting the pointer takes one meeting of all ranks. There are two counters: before the meeting
  // rank 0 sets the spare one, and after it every rank switches to that.
  void set_spare(Position position);
  void switch_to_spare() { current_ = 1 - current_; }

  // Locks on ranges that overlap are granted in the order asked for.
  static Task lock(Context& ctx, Coordinator& self, Range range);
  static Task unlock(Context& ctx, Coordinator& self, Range range);

 private:
  using Counters = std::array<std::atomic<Position>, 2>;

  struct Query {
    enum class Kind : std::uint32_t { advance, locate_counters, lock, unlock };
    Kind kind;
    std::uint32_t counter = 0;
    std::size_t size = 0;
    Range range = {};
  };
  class Inquiry;
  struct Reply {
    std::uint64_t value = 0;
    Operation send;
  };
  struct Lock {
    Rank owner;
    Tag tag;
    Range range;
    bool granted = false;
  };

  static Task ask(Context& ctx, Coordinator& self, Query query);
  std::uint64_t ask_and_wait(const Query& query);

  // These run on rank 0.
  void on_request(Rank source, Tag tag, ConstBytes body) override;
  void reply(Rank to, Tag tag, std::uint64_t value = 0);
  std::uint64_t share_counters();
  void grant_locks();

  Communicator comm_;
  Tag next_tag_ = 0;
  std::uint32_t current_ = 0;
  Counters* counters_ = nullptr;  // null while they are out of reach
  bool may_map_;
  os::Mapping mapped_counters_;

  Counters private_counters_{};
  std::unique_ptr<SharedBlock> shared_counters_;
  std::list<Lock> locks_;
  std::list<Reply> replies_;
};

}  // namespace minimpi::io
