#include "api/cpp/agreement.hpp"

#include <algorithm>
#include <utility>

namespace minimpi::embed {

Agreement::Agreement(int size, int self, Announce announce)
    : self_(self), announce_(std::move(announce)), members_(size) {}

void Agreement::join() {
  members_[self_].joined = true;
  announce_(Step::join, self_);
  for (const int member : excluded_) announce_(Step::exclude, member);
}

void Agreement::hear(int from, Step step, int subject) {
  Member& sender = members_[from];
  if (is_over() || sender.excluded) return;
  switch (step) {
    case Step::join:
      sender.joined = true;
      return;
    case Step::exclude:
      ++sender.exclusions;
      return exclude(subject);
    case Step::drop:
      return sender.dropped.push_back(subject);
    case Step::decide:
      return decide(sender.dropped);
  }
}

void Agreement::exclude(int member) {
  if (is_over() || std::exchange(members_[member].excluded, true)) return;
  excluded_.push_back(member);
  if (joined()) announce_(Step::exclude, member);
}

std::vector<int> Agreement::laggards() const {
  std::vector<int> found;
  for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
    const Member& member = members_[rank];
    if (rank == self_ || member.excluded) continue;
    if (!member.joined || member.exclusions != excluded_.size()) found.push_back(rank);
  }
  return found;
}

void Agreement::exclude_laggards() {
  for (const int member : laggards()) exclude(member);
}

void Agreement::decide_if_ready() {
  if (joined() && !is_over() && laggards().empty()) decide(excluded_);
}

void Agreement::decide(std::vector<int> left_out) {
  std::ranges::sort(left_out);
  for (const int member : left_out) announce_(Step::drop, member);
  announce_(Step::decide, self_);
  decision_ = std::move(left_out);
}

}  // namespace minimpi::embed
