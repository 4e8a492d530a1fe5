#include "api/c/diagnosis/message_check.hpp"

#include <array>
#include <string_view>
#include <utility>

#include "api/c/error.hpp"
#include "datatype/signature.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// A signature below this is one predefined type, counted from 1. The others are hashes.
constexpr std::uint64_t kFirstMixedSignature = 256;
// No signature has this bit, by which a message says that its send is synchronous.
constexpr std::uint64_t kSynchronousMark = 512;

// The C library reads past the ends of strings, and so may touch their neighbours.
bool is_programs(const os::CodeAddress& instruction) {
  return instruction.object.find("/libc.so") == std::string::npos &&
         instruction.object.find("/ld-linux") == std::string::npos &&
         !os::is_mpi_library(instruction.object);
}

std::uint64_t checksum_of(const Payload& payload) {
  std::array<char, 4096> piece;
  std::uint64_t checksum = 0;
  for (std::size_t offset = 0; offset < payload.size(); offset += piece.size()) {
    const std::size_t size = std::min(piece.size(), payload.size() - offset);
    payload.read(offset, std::as_writable_bytes(std::span(piece.data(), size)));
    checksum = derive_context(checksum, std::hash<std::string_view>{}({piece.data(), size}));
  }
  return checksum;
}

}  // namespace

std::uint64_t signature_of(const Datatype& type, std::size_t bytes) {
  if (bytes == 0 || type.size() == 0) return 0;
  auto left = static_cast<std::int64_t>(bytes);
  // Neighbouring stretches of one element are joined, since types may cut them differently.
  std::uint64_t earlier = 0;
  std::optional<Predefined> current;
  std::int64_t length = 0;
  const auto close_stretch = [&] {
    return derive_context(derive_context(earlier, static_cast<std::uint64_t>(*current)), length);
  };
  for_each_element(type, (left - 1) / type.size() + 1, [&](Predefined element, std::int64_t count) {
    if (left <= 0) return;
    if (current && current != element) {
      earlier = close_stretch() | kFirstMixedSignature;
      length = 0;
    }
    const std::int64_t stretch = std::min(left, count * predefined(element).size());
    current = element;
    length += stretch;
    left -= stretch;
  });
  if (earlier != 0) return (close_stretch() | kFirstMixedSignature) & ~kSynchronousMark;
  const Predefined only = current.value_or(Predefined::byte);
  if (only == Predefined::byte || only == Predefined::packed) return 0;
  return static_cast<std::uint64_t>(only) + 1;
}

std::string describe_data(std::uint64_t signature, std::size_t bytes) {
  if (signature == 0) return fmt::format("{} bytes", bytes);
  if (signature >= kFirstMixedSignature) {
    return fmt::format("{} bytes of a mixed type ({:04x})", bytes, signature >> 48);
  }
  const auto element = static_cast<Predefined>(signature - 1);
  return fmt::format("{} {}", bytes / predefined(element).size(), facts_of(element).name);
}

MessageCheck::MessageCheck(Operation& operation, const TypedBuffer& buffer)
    : operation_(operation), buffer_(buffer) {}

void MessageCheck::begin_send(SendMode mode) {
  check_length(buffer_, origin_);
  in_use_.emplace(buffer_, BufferInUse::Access::read, origin_);
  operation_.signature = signature_of(*buffer_.type, buffer_.size()) |
                         (mode == SendMode::synchronous ? kSynchronousMark : 0);
  checksum_ = checksum_of(buffer_.payload());
}

Payload MessageCheck::begin_receive(const Envelope& pattern, Receive receive) {
  constexpr std::size_t kLongestHeld = 16 << 20;
  check_length(buffer_, origin_);
  in_use_.emplace(buffer_, BufferInUse::Access::write, origin_);
  race_.emplace(pattern, origin_);
  const std::size_t size = buffer_.size();
  if (receive == Receive::blocking || size == 0 || size > kLongestHeld) return buffer_.payload();
  checksum_ = checksum_of(buffer_.payload());
  held_ = std::make_unique_for_overwrite<std::byte[]>(size);
  // A watchpoint costs tens of microseconds, so each line of the program gets only so many.
  constexpr int kMostWatched = 64;
  if (int& watched = lasting([] { return std::map<Origin, int>(); })[origin_];
      watched < kMostWatched) {
    ++watched;
    watchpoint_.emplace(first_runs_of(buffer_).front());
  }
  return {held_.get(), size};
}

void MessageCheck::complete() {
  const std::optional<os::CodeAddress> use = watchpoint_ ? watchpoint_->first_use() : std::nullopt;
  watchpoint_.reset();
  in_use_.reset();
  const bool changed = checksum_ && *checksum_ != checksum_of(buffer_.payload());
  deliver();
  if (operation_.fault != Fault::none) return;
  if (changed) {
    reject(MPI_ERR_BUFFER, "the buffer of the {} rank {} with tag {}{} changed{} before it ended",
           race_ ? "receive from" : "send to", operation_.peer, operation_.envelope.tag,
           origin_if_earlier(), use && is_programs(*use) ? " at " + os::place_of(&*use) : "");
  }
  if (!race_) return;
  // Only a warning, since an optimizing compiler may read ahead of the test that allows it.
  if (use && is_programs(*use)) {
    warn_about(origin_, [&] {
      return fmt::format("{} uses the buffer of the receive at {} before waiting for it",
                         os::place_of(&*use), line_of(origin_));
    });
  }
  const std::uint64_t sent = operation_.signature & ~kSynchronousMark;
  race_->complete(operation_, sent != operation_.signature);
  const std::uint64_t expected = signature_of(*buffer_.type, operation_.bytes);
  if (signatures_agree(sent, expected)) return;
  reject(MPI_ERR_TYPE, "the message from rank {} with tag {} was sent as {} and received as {}{}",
         operation_.peer, operation_.envelope.tag, describe_data(sent, operation_.bytes),
         describe_data(expected, operation_.bytes), origin_if_earlier());
}

void MessageCheck::on_freed() {
  watchpoint_.reset();
  in_use_.reset();
  if (operation_.done()) return deliver();
  if (held_) operation_.handler = this;
}

void MessageCheck::deliver() {
  if (!held_) return;
  operation_.payload = buffer_.payload();
  const bool arrived = operation_.fault == Fault::none || operation_.fault == Fault::truncated;
  if (arrived && operation_.bytes != 0)
    operation_.payload.write(0, {held_.get(), operation_.bytes});
  held_.reset();
}

// An error names the line of the call that fails, which may be only a wait.
std::string MessageCheck::origin_if_earlier() const {
  return origin_ != current_origin() ? fmt::format(" (begun at {})", line_of(origin_)) : "";
}

}  // namespace minimpi::c
