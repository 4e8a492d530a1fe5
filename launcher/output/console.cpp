#include "launcher/output/console.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>
#include <utility>

#include "runtime/os/channels.hpp"

namespace minimpi::launcher {
namespace {

bool lead_to_same_file(int first, int second) {
  struct stat a {};
  struct stat b {};
  return ::fstat(first, &a) == 0 && ::fstat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

// Returns an errno, or 0. The file is not kept open, since each rank may have its own.
int append(const std::string& path, std::string_view text) {
  const os::Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file ? os::write_all(file.get(), text) : errno;
}

// Reading a terminal from the background would stop minirun, though rank 0 may never want input.
void await_foreground() {
  while (::tcgetpgrp(STDIN_FILENO) > 0 && ::tcgetpgrp(STDIN_FILENO) != ::getpgrp()) {
    std::this_thread::sleep_for(Milliseconds(100));
  }
}

}  // namespace

Console::Console(EventLoop& loop, std::function<void(int)> on_error)
    : loop_(loop),
      on_error_(std::move(on_error)),
      streams_are_one_(lead_to_same_file(STDOUT_FILENO, STDERR_FILENO)),
      output_(std::bind_front(&Console::show, this)),
      error_(std::bind_front(&Console::show, this)),
      timer_(loop) {}

Console::~Console() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Console::write(int source, Stream stream, std::string_view tag, std::string_view text) {
  LineMerger& merger = stream == Stream::output || streams_are_one_ ? output_ : error_;
  const LineMerger::Writer writer = 2 * source + (stream == Stream::error ? 1 : 0);
  if (text.empty()) {
    merger.end(writer, LineMerger::Clock::now());
  } else {
    merger.write(writer, tag, text, LineMerger::Clock::now());
  }
  poll();
}

void Console::append_to_file(const std::string& path, std::string_view text) {
  enqueue({-1, std::string(text), nullptr, path});
}

void Console::poll() {
  const auto now = LineMerger::Clock::now();
  const auto never = LineMerger::Clock::time_point::max();
  const auto next = std::min(output_.poll(now).value_or(never), error_.poll(now).value_or(never));
  if (next == never) return timer_.cancel();
  timer_.start(std::chrono::ceil<Milliseconds>(next - now), [this] { poll(); });
}

void Console::flush() {
  output_.flush();
  error_.flush();
}

void Console::show(LineMerger::Writer writer, std::string_view text) {
  enqueue({writer % 2 == 0 ? STDOUT_FILENO : STDERR_FILENO, std::string(text), nullptr});
}

void Console::when_written(Callback callback) {
  if (!thread_.joinable()) return loop_.post(std::move(callback));
  enqueue({STDOUT_FILENO, {}, std::move(callback)});
}

void Console::exit_with_message(int exit_code, const std::string& message) {
  const auto written = std::async(std::launch::async, os::write_all, STDERR_FILENO, message);
  written.wait_for(Milliseconds(500));
  ::_exit(exit_code);
}

void Console::enqueue(Task task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
  if (!thread_.joinable()) thread_ = std::thread(&Console::work, this);
}

void Console::work() {
  bool reported = false;
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::deque<Task> tasks = std::exchange(tasks_, {});
    lock.unlock();
    for (Task& task : tasks) {
      const int error = task.path.empty() ? os::write_all(task.descriptor, task.text)
                                          : append(task.path, task.text);
      if (error != 0 && !std::exchange(reported, true))
        loop_.post([this, error] { on_error_(error); });
      if (task.then) loop_.post(std::move(task.then));
    }
  }
}

// The thread may be stuck in a read when minirun ends, so it is detached and shares this.
struct InputReader::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  bool requested = false;
  bool abandoned = false;
};

InputReader::InputReader(EventLoop& loop, std::function<void(std::string)> receiver)
    : shared_(std::make_shared<Shared>()) {
  std::thread([&loop, shared = shared_, deliver = std::move(receiver)] {
    for (bool more = true; more;) {
      std::string piece(std::size_t{256} << 10, '\0');
      await_foreground();
      piece.resize(os::read_some(STDIN_FILENO, piece.data(), piece.size()));
      more = !piece.empty();
      std::unique_lock lock(shared->mutex);
      if (shared->abandoned) return;
      loop.post(std::bind_front(deliver, std::move(piece)));
      if (more) shared->changed.wait(lock, [&] { return std::exchange(shared->requested, false); });
    }
  }).detach();
}

InputReader::~InputReader() {
  const std::lock_guard lock(shared_->mutex);
  shared_->abandoned = true;
}

void InputReader::request() {
  const std::lock_guard lock(shared_->mutex);
  shared_->requested = true;
  shared_->changed.notify_one();
}

}  // namespace minimpi::launcher
