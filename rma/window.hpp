#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collectives/team.hpp"
#include "rma/misuse.hpp"
#include "rma/served/outbox.hpp"
#include "rma/served/window_server.hpp"
#include "rma/shared_heap.hpp"

namespace minimpi::rma {

// Where a window's memory comes from.
enum class Flavor : std::uint8_t {
  created,    // the program
  allocated,  // the library
  shared,     // the library, and all ranks are on one host
  dynamic,    // the program, region by region, and displacements are addresses
};

// One rank's part of a new window.
struct WindowSpec {
  Flavor flavor;
  void* base = nullptr;  // of a created window
  std::int64_t size = 0;
  std::int64_t unit = 1;  // bytes for each step of displacement
  std::size_t alignment = 1;
  bool contiguous = true;  // the parts of a shared window follow each other, in order of rank
};

// Memory in some rank's part of a window.
struct Place {
  Rank rank;
  std::int64_t displacement;
  std::int64_t count;
  const Datatype& type;
};

// Memory that the ranks of a communicator expose to each other's puts, gets and accumulates.
//
// A target is reached in one of two ways. If its memory came from the SharedHeap of this host, or
// is the origin's own, the access is *direct*: the origin does it with loads and stores, and it is
// complete at once. Otherwise it is *served*: it goes through an Outbox to the target's
// WindowServer. Both ways use the target's one Control, so they can be mixed.
//
// Calls throw Misuse, having done nothing, if they break a rule. Ranks must be valid. Like the
// runtime, a window is used under the progress lock, which its waits let go of.
class Window final : private Server {
 public:
  // A collective of `parent`. The window's messages travel under `context`.
  Window(Team& parent, ContextId context, SharedHeap& heap, const WindowSpec& spec);
  void check_closable() const;
  // Ends this rank's part in accesses. Once all living ranks have done so, none touches this one's
  // memory, and the window may be destroyed.
  void close();
  void barrier();

  const Communicator& comm() const { return comm_; }
  Team& team() { return team_; }
  Flavor flavor() const { return flavor_; }
  // A rank's memory as this rank can address it. It is empty and null for a served target.
  Bytes memory_of(Rank rank) const;
  // The program may now reach that memory with loads and stores, which give no sign of a first
  // access. So start() and lock_all() no longer put off waiting for this target.
  void note_address_given(Rank rank);
  bool has_memory(Rank rank) const { return targets_[rank].size != 0; }
  std::int64_t unit_of(Rank rank) const { return targets_[rank].unit; }
  bool is_between_fences() const { return epoch_ == Epoch::fence; }
  // Of a dynamic window.
  Regions& attached_regions();

  // Accesses: see access.hpp. The side that is read may hold fewer bytes than the other.
  void put(const TypedBuffer& origin, const Place& place);
  void get(const TypedBuffer& origin, const Place& place);
  // `result` may be null. With Update::none, `operand` is ignored.
  void accumulate(const TypedBuffer& operand, const TypedBuffer* result, const Place& place,
                  Update update);
  void compare_and_swap(const void* expected, const void* desired, void* result,
                        const Place& place);
  // Shortcuts for the commonest access: to a run of predefined elements, on a direct target that
  // the epoch already permits. For any other they return null or false, having done nothing.
  std::byte* direct_run(const Place& place) const;
  // Follows a get that direct_run() made possible.
  void note_direct_read(std::size_t size) {
    if (size <= kLongestFlag) flushes_until_poll_ -= kWeightOfFlagRead;
  }
  bool try_accumulate(const void* operand, void* result, const Place& place, Update update);
  // What a request for an access to this rank must watch. Null if the access was direct.
  Outbox* outbox_to_watch(Rank rank) const {
    return targets_[rank].is_direct() ? nullptr : targets_[rank].outbox.get();
  }

  // Active target synchronization: active.cpp.
  void fence(bool epoch_follows);
  void post(std::vector<Rank> origins);
  void start(std::vector<Rank> targets);
  void complete();
  void wait();
  bool test();

  // Passive target synchronization: passive.cpp. An `unchecked` lock is one that the program knows
  // to be free of conflicts, so it is not taken.
  void lock(Rank rank, LockMode mode, bool unchecked);
  // Waits until a served target has answered lock(). An error stays for the next flush.
  void await_lock(Rank rank);
  void unlock(Rank rank);
  void lock_all(bool unchecked);
  void unlock_all();
  void flush(Rank rank, Completion completion);
  // The same, if the target is direct and there is nothing to do but order memory.
  bool try_flush(Rank rank);
  void flush_all(Completion completion);
  // Makes this rank's loads and stores agree with the accesses of others.
  void sync();

  // Phrases about this rank's open epochs, such as "holds the exclusive lock of rank 1".
  std::vector<std::string> describe_epochs() const;

 private:
  // Direct accesses need no progress, so a loop of them polls only once in this many flushes. But a
  // loop that waits for another rank should soon serve it, or yield the CPU to it. So the signs of
  // waiting count as many flushes: reading a flag, and flushing or syncing one's own memory.
  static constexpr int kFlushesBetweenPolls = 1 << 17;
  static constexpr int kWeightOfFlagRead = kFlushesBetweenPolls / 1024;
  static constexpr int kWeightOfOwnFlush = kFlushesBetweenPolls / 16;
  static constexpr std::size_t kLongestFlag = 256;

  // This rank's access epoch. The order matters: from `fence` on, one is open.
  enum class Epoch : std::uint8_t {
    none,
    after_fence,  // an access turns this into `fence`; a lock or a start ends it
    fence,
    started,
    locks,
    lock_all,
  };

  // This rank's right to access one target. From `started` on, an access may go ahead.
  enum class Permit : std::uint8_t {
    none,
    awaiting_post,  // named by start(), and not yet accessed
    acquiring,      // a thread is waiting for its lock
    started,        // named by start(), and it has posted or is served
    unchecked,      // locked with MPI_MODE_NOCHECK
    locked,
  };

  struct Target {
    bool is_direct() const { return control != nullptr; }

    std::byte* base = nullptr;  // null, like `control`, if it is served
    Control* control = nullptr;
    std::int64_t size = 0;
    std::int64_t unit = 1;
    std::unique_ptr<Outbox> outbox;  // null until it is needed
    std::uint32_t starts = 0;        // how many epochs start() has opened to it
    int local_rank = -1;             // its number among the window's ranks on this host
    Permit permit = Permit::none;
    LockMode mode = LockMode::shared;
    bool addressed = false;   // in `addressed_`
    bool is_pending = false;  // in `pending_`
  };

  struct StopServing {
    void operator()(const Communicator* comm) const { comm->serve(nullptr); }
  };

  // window.cpp
  struct PartInfo;
  void prepare_own_part(SharedHeap& heap, const WindowSpec& spec, int local_ranks, PartInfo& part);
  void allocate_contiguous(Team& parent, SharedHeap& heap, const WindowSpec& spec,
                           std::span<const PartInfo> parts);
  std::byte* map(SharedHeap& heap, std::uint64_t offset, std::size_t size);
  void on_request(Rank source, Tag tag, ConstBytes body) override;
  Outbox& outbox_for(Rank rank);
  std::exception_ptr try_complete_all(Completion completion);
  void complete_all(Completion completion);
  bool is_alive(Rank rank) const {
    return comm_.engine().fate_of(comm_.job_rank(rank)) == Fault::none;
  }
  void check_alive(Rank rank) const;

  // access.hpp and access.cpp
  TypedBuffer locate(const Place& place, std::size_t moved, std::size_t room);
  void admit(Rank rank);
  [[noreturn]] void refuse_place(const Place& place) const;
  [[noreturn]] static void refuse_sizes(std::size_t moved, std::size_t room);
  [[noreturn]] static void refuse_elements();

  // active.cpp
  void fence_with(Rank other);
  void await_post(Rank rank);
  void complete_at(Rank rank);
  void end_exposure();
  bool all_completed() const;
  std::optional<Rank> dead_origin() const;
  Rank awaited_origin() const;
  bool accesses_directly(Rank origin) const;
  void notify(Rank rank) const;

  // passive.cpp
  void open_epoch(Epoch epoch);
  void acquire(Rank rank, LockMode mode);
  void wait_for_lock(Rank rank, LockMode mode);
  void release(Rank rank);
  void finish_flush(Rank rank, Completion completion);
  void finish_flush_all(Completion completion);
  void poll_now_and_then(int urgency);

  Communicator comm_;
  std::vector<Target> targets_;
  Epoch epoch_ = Epoch::none;
  bool all_permitted_ = false;  // whatever the targets' permits say
  Flavor flavor_;
  int flushes_until_poll_ = 0;
  Accumulator accumulator_{comm_};
  Team team_;

  std::vector<SharedHeap::Allocation> allocations_;
  std::vector<std::shared_ptr<std::byte>> mappings_;
  Control* control_ = nullptr;
  bool mapped_by_host_ = false;  // this rank's part
  std::optional<WindowServer> server_;
  std::unique_ptr<const Communicator, StopServing> registration_;
  std::vector<Rank> pending_;  // targets whose outboxes may have something to complete

  std::vector<Rank> permitted_;  // by start(), or so far by lock_all()
  std::vector<Rank> addressed_;  // see note_address_given()
  int locks_ = 0;
  std::optional<std::vector<Rank>> posted_to_;  // during an exposure epoch
  std::uint32_t completions_due_ = 0;
  std::uint64_t fences_ = 0;
};

}  // namespace minimpi::rma
