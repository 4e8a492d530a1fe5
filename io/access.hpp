#pragma once

#include <exception>
#include <memory>

#include "collectives/context.hpp"
#include "io/file.hpp"

namespace minimpi::io {

// Where in the view an access begins.
enum class Start : std::uint8_t {
  offset,
  own_pointer,
  shared_pointer,
  ordered,  // at the shared pointer, after the data of all lower ranks
};

struct AccessArguments {
  bool writing;
  bool collective;
  Start start;
  std::int64_t offset = 0;  // in etypes
  TypedBuffer buffer = {};
  // What is wrong with the program's arguments, if anything. In a collective call the rank still
  // takes its part, with no data, so that the others are not left waiting.
  std::exception_ptr refusal = nullptr;
};

// One read or write, in any of its forms. It has moved the file's pointer once it is constructed.
// The file must outlive it.
class Access {
 public:
  // A blocking access has ended when this returns. Any other goes on as the engine makes progress.
  Access(File& file, const AccessArguments& arguments, Context::Form form);

  bool done() const { return !running_ || running_->task.done(); }
  // Once done: what it failed with, or null.
  std::exception_ptr error() const;
  // Once done: throws that, or returns how many of the buffer's packed bytes it moved. This may run
  // the program's conversion functions, so call it only from one of the program's calls.
  std::size_t finish();

 private:
  // What it does with the other ranks before, or instead of, moving its data by itself.
  enum class Cooperation : std::uint8_t { none, barrier, aggregation };

  // What an access needs if it has to wait for another rank or thread.
  struct Running {
    Running(File& file, Tag tag, Context::Form form);

    Context ctx;
    DiskJob disk;
    Task task;
  };

  void prepare_data();
  Position take_position(const AccessArguments& arguments);
  Position take_ordered_position();
  Cooperation choose_cooperation();
  Portion portion() const { return {file_.view_, position_, data_, writing_}; }
  void move_alone() { moved_ = move_independently(*file_.posix_, *file_.mapping_, portion()); }
  void wait();
  static Task run(Context& ctx, Access& self, Cooperation cooperation, bool locking);

  File& file_;
  bool writing_;
  TypedBuffer buffer_;
  TypeRef type_;
  const Representation* representation_;
  std::unique_ptr<std::byte[]> converted_;  // the whole buffer, as the file holds it
  Payload data_;
  Position position_ = 0;
  std::size_t moved_ = 0;
  std::exception_ptr refusal_;
  std::optional<Running> running_;
};

}  // namespace minimpi::io
