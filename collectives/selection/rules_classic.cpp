#include <algorithm>
#include <bitset>
#include <charconv>

#include "collectives/selection/rules.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

// Ids from kCollectiveCount up are the neighbourhood collectives, which have no choice here.
constexpr std::uint64_t kClassicIds = 22;

// Open MPI's classic format: a stream of numbers, each list preceded by its length.
class ClassicReader {
 public:
  ClassicReader(std::string_view text, std::string_view name) : rest_(text), name_(name) {}

  Rules read() {
    constexpr std::string_view kHeader = "rule-file-version-";
    if (peek().starts_with(kHeader)) {
      rest_.remove_prefix(kHeader.size());
      version_ = last_number("the version");
      if (version_ < 1 || version_ > 2) refuse(fmt::format("unknown version {}", version_));
    }
    Rules rules;
    std::bitset<kClassicIds> seen;
    for (auto left = last_number("the number of collectives"); left > 0; --left) {
      const std::uint64_t id = last_number("a collective's id");
      if (id >= kClassicIds) refuse(fmt::format("no collective has the id {}", id));
      if (seen[id]) refuse(fmt::format("the collective with id {} is listed twice", id));
      seen.set(id);
      const auto kind = id < kCollectiveCount ? static_cast<Collective>(id) : Collective::other;
      auto teams = read_teams(kind);
      if (kind != Collective::other) rules.of(kind) = std::move(teams);
    }
    if (const std::string_view extra = peek(); !extra.empty()) {
      refuse(fmt::format("'{:.40}' follows the last rule; is a count above too small?", extra));
    }
    return rules;
  }

 private:
  // An entry holds from its size up to the next entry's, and the first also below its own.
  std::vector<Rules::ForTeams> read_teams(Collective kind) {
    std::vector<Rules::ForTeams> teams;
    Rank previous = -1;
    for (auto left = last_number("the number of communicator sizes"); left > 0; --left) {
      const Rank size = clamp_to_int(last_number("a communicator size"));
      if (size <= previous) refuse("communicator sizes must ascend");
      previous = size;
      if (!teams.empty()) teams.back().max_size = size - 1;
      teams.push_back({.min_size = teams.empty() ? 0 : size, .messages = read_messages(kind)});
    }
    return teams;
  }

  std::vector<Rules::ForMessages> read_messages(Collective kind) {
    std::vector<Rules::ForMessages> messages;
    for (auto left = last_number("the number of message rules"); left > 0; --left) {
      const std::uint64_t bytes = number("a message size");
      if (messages.empty() && bytes != 0) refuse("the first message size must be 0");
      if (!messages.empty()) {
        if (bytes <= messages.back().min_bytes) refuse("message sizes must ascend");
        messages.back().max_bytes = bytes - 1;
      }
      const Algorithm* algorithm = look_up(kind, number("an algorithm's id"));
      const std::uint64_t fanout = number("a fanout");
      const std::uint64_t segment_size = last_number("a segment size");
      const bool limited = version_ >= 2 && !word_on_this_line().empty();
      const std::uint64_t requests = limited ? last_number("a limit on requests") : 0;
      messages.push_back(
          {bytes, kAnyBytes, {algorithm, tuning_of_rule(fanout, segment_size, requests)}});
    }
    return messages;
  }

  const Algorithm* look_up(Collective kind, std::uint64_t id) const {
    if (kind == Collective::other) return nullptr;
    try {
      return find_algorithm_or_auto(kind, std::to_string(id));
    } catch (const Error& error) {
      refuse(error.what());
    }
  }

  // In C's notation.
  std::uint64_t number(std::string_view meaning) {
    const std::size_t previous_line = line_;
    const std::string_view word = peek();
    if (word.empty()) {
      fail_at(name_, previous_line, fmt::format("the file ends where {} should follow", meaning));
    }
    const bool hexadecimal = word.starts_with("0x") || word.starts_with("0X");
    const int base = hexadecimal ? 16 : word.starts_with('0') ? 8 : 10;
    std::uint64_t value = 0;
    const char* end = word.data() + word.size();
    const auto parsed = std::from_chars(word.data() + (hexadecimal ? 2 : 0), end, value, base);
    if (parsed.ec != std::errc{} || parsed.ptr != end) {
      refuse(fmt::format("expected {}, as a whole number, but found '{:.40}'", meaning, word));
    }
    rest_.remove_prefix(word.size());
    return value;
  }

  // One that ends a record. Open MPI skips all that is no number, so words may follow it as a
  // remark. Anywhere else they are more likely a mistake.
  std::uint64_t last_number(std::string_view meaning) {
    const std::uint64_t value = number(meaning);
    for (auto word = word_on_this_line();
         !word.empty() && word.find_first_of("0123456789") == std::string_view::npos;
         word = word_on_this_line()) {
      rest_.remove_prefix(word.size());
    }
    return value;
  }

  // These two skip to a word, and leave it unread. It is empty if there is none.
  std::string_view word_on_this_line() {
    skip_to(rest_.find_first_not_of(" \t,;"));
    if (rest_.starts_with('#')) skip_to(rest_.find('\n'));
    return rest_.substr(0, rest_.find_first_of(" \t,;#\n"));
  }
  std::string_view peek() {
    while (word_on_this_line().empty() && !rest_.empty()) {
      rest_.remove_prefix(1);
      ++line_;
    }
    return word_on_this_line();
  }

  void skip_to(std::size_t position) { rest_.remove_prefix(std::min(position, rest_.size())); }
  [[noreturn]] void refuse(std::string_view problem) const { fail_at(name_, line_, problem); }

  std::string_view rest_;
  std::string_view name_;
  std::size_t line_ = 1;
  std::uint64_t version_ = 1;
};

}  // namespace

Rules parse_classic_rules(std::string_view text, std::string_view name) {
  return ClassicReader(text, name).read();
}

}  // namespace minimpi
