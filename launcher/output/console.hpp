#pragma once

// minirun's own standard streams. They are shared with other processes and so must stay blocking;
// a thread does the waiting, and the event loop stays free to end the job.

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "launcher/output/line_merger.hpp"
#include "runtime/net/event_loop.hpp"

namespace minimpi::launcher {

class Console {
 public:
  enum class Stream { output, error };

  // `on_error` gets the errno of the first write that fails.
  Console(EventLoop& loop, std::function<void(int)> on_error);
  ~Console();

  // `source` is any number, not negative, that tells writers apart. Empty text ends its stream.
  void write(int source, Stream stream, std::string_view tag, std::string_view text);
  // Takes its turn with the rest, so that a slow file system holds up only the ranks' output.
  void append_to_file(const std::string& path, std::string_view text);
  // Shows all that is held back.
  void flush();
  // Calls back on the loop once all that was shown so far has been written.
  void when_written(Callback callback);

  // Ends the process without waiting for a reader that has stalled. The message goes to standard
  // error, unless that has stalled too.
  [[noreturn]] static void exit_with_message(int exit_code, const std::string& message);

 private:
  struct Task {
    int descriptor;
    std::string text;
    Callback then;
    std::string path = {};  // in place of the descriptor
  };

  void show(LineMerger::Writer writer, std::string_view text);
  void poll();
  void enqueue(Task task);
  void work();

  EventLoop& loop_;
  std::function<void(int)> on_error_;
  // Lines can also mix across the two streams if they lead to the same place.
  const bool streams_are_one_;
  LineMerger output_;
  LineMerger error_;
  Timer timer_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool stopping_ = false;
  std::thread thread_;  // started by the first output
};

// Reads standard input for a rank 0 on another host, one piece on each request.
class InputReader {
 public:
  // `receiver` is called on the loop; an empty piece is the end. The first request is implied.
  InputReader(EventLoop& loop, std::function<void(std::string)> receiver);
  ~InputReader();

  void request();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace minimpi::launcher
