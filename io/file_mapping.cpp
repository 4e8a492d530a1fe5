#include "io/file_mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <tuple>
#include <vector>

namespace minimpi::io {
namespace {

std::size_t page_size() { return static_cast<std::size_t>(getpagesize()); }

// Where a write call would fail, as on a full disk, a store to a mapping raises SIGBUS. For as long
// as one of these lives, that signal makes run() return false instead. The program's own handler
// is put back afterwards, and gets any SIGBUS that is not from the mapping.
class BusErrorGuard {
 public:
  explicit BusErrorGuard(Bytes mapping) : mapping_(mapping) {
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus, &old_mask_);
    innermost = this;
    const std::lock_guard lock(mutex);
    if (guards++ != 0) return;
    struct sigaction action {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    struct sigaction replaced {};
    sigaction(SIGBUS, &action, &replaced);
    // The program may have saved this handler during an earlier copy, and put it back since.
    if (replaced.sa_sigaction != on_signal) old_action = replaced;
  }
  BusErrorGuard(const BusErrorGuard&) = delete;
  BusErrorGuard& operator=(const BusErrorGuard&) = delete;
  ~BusErrorGuard() {
    innermost = nullptr;
    if (sigismember(&old_mask_, SIGBUS) == 1) pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
    const std::lock_guard lock(mutex);
    if (--guards != 0) return;
    struct sigaction replaced {};
    sigaction(SIGBUS, &old_action, &replaced);
    // An action that the program has set meanwhile must stay.
    if (replaced.sa_sigaction != on_signal) sigaction(SIGBUS, &replaced, nullptr);
  }

  bool run(const FileMapping::Copy& copy, std::byte* mirror) {
    if (sigsetjmp(escape_, 0) != 0) return false;
    copy(mirror);
    return true;
  }

 private:
  static void on_signal(int number, siginfo_t* info, void* context) {
    const bool from_access = info->si_code > 0;
    const auto* address = static_cast<std::byte*>(info->si_addr);
    if (BusErrorGuard* guard = innermost; from_access && guard != nullptr) {
      const Bytes mapping = guard->mapping_;
      if (address >= mapping.data() && address < mapping.data() + mapping.size()) {
        siglongjmp(guard->escape_, 1);
      }
    }
    // If the process lives on, this handler must stay: other threads may still be copying.
    if (old_action.sa_handler == SIG_IGN && !from_access) return;
    if (old_action.sa_handler == SIG_DFL || old_action.sa_handler == SIG_IGN ||
        (old_action.sa_flags & SA_RESETHAND) != 0) {
      sigaction(SIGBUS, &old_action, nullptr);
      if (!from_access) raise(SIGBUS);  // a faulting instruction runs again on return
    } else if ((old_action.sa_flags & SA_SIGINFO) != 0) {
      old_action.sa_sigaction(number, info, context);
    } else {
      old_action.sa_handler(number);
    }
  }

  // A signal's action belongs to the whole process.
  static inline std::mutex mutex;
  static inline int guards = 0;
  static inline struct sigaction old_action;
  static inline thread_local BusErrorGuard* innermost = nullptr;

  Bytes mapping_;
  sigset_t old_mask_{};
  sigjmp_buf escape_{};
};

}  // namespace

bool FileMapping::try_read(const Range& range, const Copy& copy) {
  return file_.file_system() == FileSystem::disk && range.size() <= kLongestRange &&
         range.end <= file_.size() && try_copy(range, false, copy);
}

bool FileMapping::try_write(const Range& range, std::size_t runs, std::byte last_byte,
                            const Copy& copy) {
  if (!file_.is_local() || range.size() > kLongestRange) return false;
  const bool extending = file_.size() < range.end;
  // Stores cannot make a file longer. Unlike ftruncate, a write can never make it shorter again
  // just as another rank has gone further. It is needed even if the file seems long enough: ext4
  // may show the size from another rank's write before it has zeroed what follows the old end, and
  // this waits for that. It also sets the time of modification.
  file_.write(range.end - 1, {&last_byte, 1});
  // If every page will be stored to, finding room for all at once is quicker. It may fail.
  if (extending && range.size() / runs <= page_size()) {
    std::ignore = fallocate(file_.descriptor(), FALLOC_FL_KEEP_SIZE, range.begin, range.size());
  }
  return try_copy(range, true, copy);
}

bool FileMapping::is_cached(const Range& range) {
  if (!file_.is_local() || range.size() > kLongestRange || file_.size() < range.end) return false;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !map(range, true)) return false;
  const std::size_t first = (range.begin - begin_) / page_size() * page_size();
  const std::size_t size = range.end - begin_ - first;
  std::vector<unsigned char> pages((size - 1) / page_size() + 1);
  return mincore(&memory_[first], size, pages.data()) == 0 &&
         std::ranges::all_of(pages, [](unsigned char page) { return (page & 1) != 0; });
}

bool FileMapping::try_copy(const Range& range, bool writing, const Copy& copy) {
  const std::lock_guard lock(mutex_);
  return map(range, writing) &&
         BusErrorGuard(memory_).run(copy, displace(memory_.data(), -static_cast<off_t>(begin_)));
}

// The mapping is kept, since its first touch of each page is the costly part.
bool FileMapping::map(const Range& range, bool writing) {
  if (range.begin >= begin_ && range.end <= begin_ + memory_.size() && (writable_ || !writing)) {
    return true;
  }
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  constexpr std::size_t kSize = kLongestRange + kHugePage;
  unmap();
  begin_ = range.begin / kHugePage * kHugePage;
  writable_ |= writing;
  void* memory = mmap(nullptr, kSize, writable_ ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED,
                      file_.descriptor(), static_cast<off_t>(begin_));
  if (memory == MAP_FAILED) return false;
  memory_ = {static_cast<std::byte*>(memory), kSize};
  return true;
}

void FileMapping::unmap() {
  if (!memory_.empty()) munmap(memory_.data(), memory_.size());
  memory_ = {};
}

}  // namespace minimpi::io
