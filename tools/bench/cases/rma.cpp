// One-sided communication, on allocated windows and on windows over the program's own memory.
// Unless a case says otherwise, each even rank accesses the next, which waits in an MPI call.

#include <algorithm>
#include <cstring>

#include "../bench.hpp"
#include "compute.hpp"

namespace bench {
namespace {

class WindowTrial {
 public:
  // Windows are `bytes` long, and start as zeroes.
  WindowTrial(Batch& batch, bool allocated, std::size_t bytes)
      : batch_(batch),
        next_((batch.rank + 1) % batch.size),
        previous_((batch.rank + batch.size - 1) % batch.size),
        is_origin_(batch.rank % 2 == 0 && next_ != 0),
        is_target_(batch.rank % 2 == 1),
        bytes_(bytes),
        count_(static_cast<int>(bytes / sizeof(double))),
        local_(batch.buffer<double>(count_)) {
    open(allocated);
    std::memset(memory_, 0, bytes);
    fill(local_, bytes, batch.seed);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  WindowTrial(const WindowTrial&) = delete;
  WindowTrial& operator=(const WindowTrial&) = delete;
  ~WindowTrial() { MPI_Win_free(&win_); }

  void put() {
    time_flushed([&] { put_all(); });
    batch_.check(!is_target_ || holds(memory_, bytes_, batch_.seed));
  }

  void get() {
    fill(memory_, bytes_, batch_.seed + 1);
    MPI_Barrier(MPI_COMM_WORLD);
    time_flushed([&] { MPI_Get(local_, count_, MPI_DOUBLE, next_, 0, count_, MPI_DOUBLE, win_); });
    batch_.check(!is_origin_ || holds(local_, bytes_, batch_.seed + 1));
  }

  void accumulate() {
    std::fill_n(local_, count_, 1.0);
    const long steps = time_flushed([&] {
      MPI_Accumulate(local_, count_, MPI_DOUBLE, next_, 0, count_, MPI_DOUBLE, MPI_SUM, win_);
    });
    batch_.check(!is_target_ || std::count(memory_, memory_ + count_, steps) == count_);
  }

  // Into every other double of the window.
  void strided_put() {
    const int half = count_ / 2;
    std::fill_n(local_, half, 1.0);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_vector(half, 1, 2, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    time_flushed([&] { MPI_Put(local_, half, MPI_DOUBLE, next_, 0, 1, type, win_); });
    MPI_Type_free(&type);
    batch_.check(!is_target_ || std::count(memory_, memory_ + count_, 1.0) == half);
  }

  // All ranks fetch and add to one number on rank 0.
  void counter() {
    const long one = 1;
    long steps = 0;
    long seen = 0;
    MPI_Win_lock_all(0, win_);
    batch_.time([&] {
      MPI_Fetch_and_op(&one, &seen, MPI_LONG, 0, 0, MPI_SUM, win_);
      MPI_Win_flush(0, win_);
      ++steps;
    });
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Fetch_and_op(&one, &seen, MPI_LONG, 0, 0, MPI_NO_OP, win_);
    MPI_Win_unlock_all(win_);
    batch_.check(seen == steps * batch_.size);
  }

  void lock_epoch() {
    batch_.time([&] {
      if (is_origin_) locked_put();
    });
    MPI_Barrier(MPI_COMM_WORLD);
    batch_.check(!is_target_ || holds(memory_, bytes_, batch_.seed));
  }

  // The target computes while it is locked and updated. The origin then computes as much, and they
  // meet. So the two work at the same time only if the target need not call MPI.
  void busy_target() {
    constexpr std::size_t work = 340;
    batch_.time([&] {
      if (is_origin_) locked_put();
      compute(work);
      MPI_Barrier(MPI_COMM_WORLD);
    });
    batch_.check(!is_target_ || holds(memory_, bytes_, batch_.seed));
  }

  void fence_epoch() {
    MPI_Win_fence(0, win_);
    time_exchange([] {}, [&] { MPI_Win_fence(0, win_); });
  }

  void post_epoch() {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group origin = MPI_GROUP_NULL;
    MPI_Group target = MPI_GROUP_NULL;
    MPI_Win_get_group(win_, &all);
    MPI_Group_incl(all, 1, &previous_, &origin);
    MPI_Group_incl(all, 1, &next_, &target);
    time_exchange([&] { MPI_Win_post(origin, 0, win_), MPI_Win_start(target, 0, win_); },
                  [&] { MPI_Win_complete(win_), MPI_Win_wait(win_); });
    for (MPI_Group* group : {&all, &origin, &target}) MPI_Group_free(group);
  }

  // Frees the window, makes another, and writes to all of its memory.
  void remake(bool allocated) {
    batch_.time([&] {
      MPI_Win_free(&win_);
      open(allocated);
      fill(memory_, bytes_, batch_.seed);
    });
    batch_.check(holds(memory_, bytes_, batch_.seed));
  }

 private:
  void open(bool allocated) {
    const auto size = static_cast<MPI_Aint>(bytes_);
    if (allocated) {
      MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory_, &win_);
      return;
    }
    if (memory_ == nullptr) memory_ = batch_.buffer<double>(count_);
    MPI_Win_create(memory_, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win_);
  }

  void put_all() { MPI_Put(local_, count_, MPI_DOUBLE, next_, 0, count_, MPI_DOUBLE, win_); }

  void locked_put() {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_, 0, win_);
    put_all();
    MPI_Win_unlock(next_, win_);
  }

  // Returns how many steps there were.
  template <class Access>
  long time_flushed(Access access) {
    long steps = 0;
    MPI_Win_lock_all(0, win_);
    batch_.time([&] {
      ++steps;
      if (!is_origin_) return;
      access();
      MPI_Win_flush(next_, win_);
    });
    MPI_Win_unlock_all(win_);
    MPI_Barrier(MPI_COMM_WORLD);
    return steps;
  }

  // In each epoch, every rank puts fresh data to the next, and then reads what it got. Epochs use
  // the halves of the window in turn, so that one fence can end an epoch and open the next.
  template <class Open, class Close>
  void time_exchange(Open open_epoch, Close close_epoch) {
    const int half = count_ / 2;
    long step = 0;
    bool right = true;
    batch_.time([&] {
      const int first = static_cast<int>(++step % 2) * half;
      std::fill_n(local_, half, step);
      open_epoch();
      MPI_Put(local_, half, MPI_DOUBLE, next_, first * MPI_Aint{sizeof(double)}, half, MPI_DOUBLE,
              win_);
      close_epoch();
      right &= std::count(memory_ + first, memory_ + first + half, step) == half;
    });
    batch_.check(right);
  }

  Batch& batch_;
  int next_;
  int previous_;
  bool is_origin_;
  bool is_target_;
  std::size_t bytes_;
  int count_;
  double* local_;
  double* memory_ = nullptr;
  MPI_Win win_ = MPI_WIN_NULL;
};

const Topic windows{[](Cases& cases) {
  if (cases.ranks < 2) return;
  for (const bool allocated : {true, false}) {
    const std::string flavor = allocated ? "rma/allocated-" : "rma/created-";
    // The window is `spread` times as long as what one access moves.
    const auto add = [&](const char* name, void (WindowTrial::*run)(), std::size_t bytes,
                         std::size_t spread = 1) {
      cases.add(flavor + name + "/" + size_name(bytes),
                [=](Batch& batch) { (WindowTrial(batch, allocated, spread * bytes).*run)(); });
    };
    for (const std::size_t bytes : {std::size_t{8}, 4 * KiB, 64 * KiB, MiB}) {
      add("put", &WindowTrial::put, bytes);
      add("get", &WindowTrial::get, bytes);
      add("accumulate", &WindowTrial::accumulate, bytes);
    }
    add("strided", &WindowTrial::strided_put, 32 * KiB, 2);
    add("counter", &WindowTrial::counter, 8);
    add("lock", &WindowTrial::lock_epoch, 256);
    add("fence", &WindowTrial::fence_epoch, 256, 2);
    add("post", &WindowTrial::post_epoch, 256, 2);
    add("busy", &WindowTrial::busy_target, 256);
    cases.add(flavor + "make/4K",
              [=](Batch& batch) { WindowTrial(batch, allocated, 4 * KiB).remake(allocated); });
  }
}};

}  // namespace
}  // namespace bench
