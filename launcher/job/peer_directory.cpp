#include "launcher/job/peer_directory.hpp"

#include <algorithm>
#include <utility>

#include "launcher/links/route.hpp"
#include "runtime/bootstrap/fields.hpp"

namespace minimpi::launcher {

PeerDirectory::PeerDirectory(std::vector<std::size_t> host_of, std::size_t hosts, Send send)
    : host_of_(std::move(host_of)),
      hosts_(hosts),
      send_(std::move(send)),
      programs_finished_(host_of_.size()),
      may_exit_(host_of_.size()) {}

void PeerDirectory::on_cards(Round round, std::vector<std::string> cards) {
  control::Message summary{control::Kind::summary, control::kEveryRank, summarize(round, cards)};
  if (round == Round::addresses) {
    addresses_ = std::move(cards);
    summary.body = control::pack(page_of_addresses(0));  // so a small job never has to ask
  }
  send_(kEveryHost, summary);
}

bool PeerDirectory::on_message(std::size_t host, const control::Message& message) {
  switch (message.kind) {
    case control::Kind::look_up: {
      const int page = control::unpack<int>(message.body);
      send_(host,
            {control::Kind::addresses, message.rank, control::pack(page, page_of_addresses(page))});
      return true;
    }
    case control::Kind::has_left:
      ask({message.rank, control::unpack<Rank>(message.body)});
      return true;
    case control::Kind::flushed:
      if (std::deque<Question>& questions = hosts_[host].questions; !questions.empty()) {
        answer(questions.front());
        questions.pop_front();
      }
      return true;
    case control::Kind::may_exit:
      may_exit_[message.rank] = control::unpack<bool>(message.body);
      return false;
    case control::Kind::disconnected:
      if (!may_exit_[message.rank]) return false;
      [[fallthrough]];
    case control::Kind::finish:
      ++programs_finished_[message.rank];
      may_exit_[message.rank] = false;
      return false;
    default:
      return false;
  }
}

void PeerDirectory::on_host_ended(std::size_t host) {
  hosts_[host].ended = true;
  for (const Question& question : std::exchange(hosts_[host].questions, {})) answer(question);
}

std::vector<std::string> PeerDirectory::page_of_addresses(int page) const {
  const std::int64_t first = std::int64_t{page} * control::kAddressesPerPage;
  if (first < 0 || first >= std::ssize(addresses_)) {
    fail(Fault::protocol, "the job has no page {} of addresses", page);
  }
  const std::int64_t end = std::min(first + control::kAddressesPerPage, std::ssize(addresses_));
  return {addresses_.begin() + first, addresses_.begin() + end};
}

bool PeerDirectory::has_left(const Question& question) const {
  return programs_finished_[question.peer] > programs_finished_[question.asker];
}

// A rank sends `finish` before it closes its port, but that message may still be on its way here.
// So "no" is the answer only once the peer's agent has passed on all that the peer has sent.
void PeerDirectory::ask(const Question& question) {
  if (question.peer < 0 || question.peer >= std::ssize(host_of_)) {
    fail(Fault::protocol, "the job has no rank {}", question.peer);
  }
  const std::size_t host = host_of_[question.peer];
  if (has_left(question) || hosts_[host].ended) return answer(question);
  hosts_[host].questions.push_back(question);
  send_(host, {control::Kind::flush, question.peer});
}

void PeerDirectory::answer(const Question& question) {
  send_(host_of_[question.asker],
        {control::Kind::fate, question.asker, control::pack(question.peer, has_left(question))});
}

}  // namespace minimpi::launcher
