#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "runtime/bootstrap/card.hpp"
#include "runtime/bootstrap/control.hpp"

namespace minimpi::launcher {

// Answers the ranks' questions about each other: where a peer listens, and whether one that cannot
// be reached has left in good order. It does no I/O.
class PeerDirectory {
 public:
  using Send = std::function<void(std::size_t host, const control::Message&)>;

  // `host_of` is by rank.
  PeerDirectory(std::vector<std::size_t> host_of, std::size_t hosts, Send send);

  // Sends every rank the summary of a full round of cards.
  void on_cards(Round round, std::vector<std::string> cards);
  // Returns whether the message was for this class alone.
  bool on_message(std::size_t host, const control::Message& message);
  void on_host_ended(std::size_t host);

 private:
  struct Question {
    Rank asker;
    Rank peer;
  };
  struct Host {
    std::deque<Question> questions;  // about its ranks, each waiting for a `flushed`
    bool ended = false;
  };

  std::vector<std::string> page_of_addresses(int page) const;
  bool has_left(const Question& question) const;
  void ask(const Question& question);
  void answer(const Question& question);

  std::vector<std::size_t> host_of_;
  std::vector<Host> hosts_;
  Send send_;
  std::vector<std::string> addresses_;  // by rank
  std::vector<int> programs_finished_;  // by rank; a script may run several, one after another
  std::vector<bool> may_exit_;          // by rank: its end counts as a `finish`
};

}  // namespace minimpi::launcher
