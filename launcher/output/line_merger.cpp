#include "launcher/output/line_merger.hpp"

#include <algorithm>
#include <utility>

namespace minimpi::launcher {

void LineMerger::write(Writer writer, std::string_view tag, std::string_view text,
                       Clock::time_point now) {
  constexpr std::size_t kStdioBlock = 4096;
  ended_.erase(writer);  // its number may be used again
  Held& held = held_[writer];
  held.tag = tag;
  const std::size_t last_newline = text.rfind('\n');
  const bool starts_fragment = held.fragment_start == held.text.size() || last_newline != text.npos;
  if (last_newline != text.npos) held.fragment_start = held.text.size() + last_newline + 1;
  const auto due = now + (text.size() % kStdioBlock == 0 ? kBufferTailDelay : kFragmentDelay);
  held.fragment_due = starts_fragment ? due : std::min(held.fragment_due, due);
  held.text += text;
  held_bytes_ += text.size();
  if (held_bytes_ > kMostHeld) return flush();
  show_due(now);
}

void LineMerger::end(Writer writer, Clock::time_point now) {
  ended_.insert(writer);
  if (const auto held = held_.find(writer); held != held_.end()) held->second.fragment_due = now;
  show_due(now);
}

std::optional<LineMerger::Clock::time_point> LineMerger::poll(Clock::time_point now) {
  show_due(now);
  if (open_line_deadline_ || held_.empty()) return open_line_deadline_;
  auto next = Clock::time_point::max();
  for (const auto& [writer, held] : held_) next = std::min(next, held.fragment_due);
  return next;
}

void LineMerger::flush() {
  continue_open_line();
  while (!held_.empty()) show(held_.begin(), held_.begin()->second.text.size());
}

// The start of the open line has been shown already, so nothing is gained by holding back the rest.
void LineMerger::continue_open_line() {
  const auto held = open_line_ ? held_.find(*open_line_) : held_.end();
  if (held == held_.end()) return;
  const std::string& text = held->second.text;
  show(held, std::min(text.find('\n'), text.size() - 1) + 1);
}

void LineMerger::show_due(Clock::time_point now) {
  continue_open_line();
  // All whole lines go first, since a fragment makes the others wait.
  for (const bool fragments : {false, true}) {
    for (auto next = held_.begin(); next != held_.end();) {
      const auto held = next++;
      const auto& [tag, text, fragment_start, fragment_due] = held->second;
      const std::size_t length = !fragments            ? fragment_start
                                 : fragment_due <= now ? text.size()
                                                       : 0;
      if (length == 0) continue;
      if (open_line_ && !ended_.contains(*open_line_)) {
        if (!open_line_deadline_) open_line_deadline_ = now + kOpenLineWait;
        if (now < *open_line_deadline_) return;
      }
      show(held, length);
    }
  }
}

void LineMerger::show(std::map<Writer, Held>::iterator held, std::size_t length) {
  const Writer writer = held->first;
  auto& [tag, text, fragment_start, fragment_due] = held->second;
  if (open_line_ && open_line_ != writer) emit_(*std::exchange(open_line_, std::nullopt), "\n");
  const bool continues = open_line_.has_value();
  const std::string_view piece(text.data(), length);
  if (tag.empty()) {
    emit_(writer, piece);
  } else {
    std::string tagged = continues ? "" : tag;
    for (std::size_t i = 0; i < length; ++i) {
      tagged += piece[i];
      if (piece[i] == '\n' && i + 1 < length) tagged += tag;
    }
    emit_(writer, tagged);
  }
  open_line_ = piece.ends_with('\n') ? std::nullopt : std::optional(writer);
  if (!continues || !open_line_) open_line_deadline_.reset();
  held_bytes_ -= length;
  fragment_start -= std::min(fragment_start, length);
  if (text.erase(0, length).empty()) held_.erase(held);
}

}  // namespace minimpi::launcher
