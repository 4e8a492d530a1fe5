// The leaders swap their lists of members, and make a secret of two random halves. If other jobs
// take part, all members then go through the rounds in which a job starts (see card.hpp): each
// leader collects its group's cards, swaps them, and broadcasts the summary.
#include "dynamic/meeting.hpp"

#include <algorithm>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/connect/connected_jobs.hpp"
#include "runtime/pretend/transport.hpp"

namespace minimpi::dynamic {
namespace {

using control::pack;
using control::unpack;

// Gives all members what the leader's `work` returns, or has all throw what it throws.
template <class Work>
std::string from_leader(Team& local, Rank leader, Work work) {
  std::string outcome;
  if (local.comm().rank() == leader) try {
      outcome = pack(Fault::none, work());
    } catch (const Error& error) {
      outcome = pack(error.fault(), std::string(error.what()));
    }
  auto [fault, text] = unpack<Fault, std::string>(broadcast_text(local, leader, outcome));
  if (fault != Fault::none) throw Error(fault, text);
  return std::move(text);
}

// The two groups as the ranks of one job. It can exchange cards only while they meet.
class MeetingBootstrap final : public Bootstrap {
 public:
  MeetingBootstrap(const Membership& membership, Team& local, Rank leader, const Swap& swap)
      : local_(local), leader_(leader), swap_(swap) {
    membership_ = membership;
  }

  std::string exchange(Round round, std::string_view card) override {
    const std::string ours = join_texts(local_, leader_, pack(rank(), card));
    std::string summary = from_leader(local_, leader_, [&] {
      const std::vector<std::string> cards = in_rank_order(ours + swap_(ours));
      return round == Round::addresses ? pack(cards) : summarize(round, cards);
    });
    if (round == Round::addresses) addresses_ = unpack<std::vector<std::string>>(summary);
    // Fetching the host's memory blocks until its owner has had the summary too.
    if (pretend::Transport* pretend = local_.comm().engine().job().pretend) pretend->step_aside();
    return summary;
  }

  void look_up(Rank peer, const std::function<void(const std::string&)>& answer) override {
    answer(addresses_.at(peer));
  }

 private:
  std::vector<std::string> in_rank_order(std::string_view joined) const {
    std::vector<std::string> cards(size());
    while (!joined.empty()) {
      const auto owner = control::take_field<Rank>(joined);
      if (owner < 0 || owner >= size()) fail(Fault::protocol, "the groups have no rank {}", owner);
      cards[owner] = control::take_field<std::string>(joined);
    }
    return cards;
  }

  Team& local_;
  Rank leader_;
  const Swap& swap_;
  std::vector<std::string> addresses_;
};

}  // namespace

Meeting meet(Runtime& runtime, Team& local, Rank leader, const Swap& swap) {
  const Communicator& own = local.comm();
  ConnectedJobs& jobs = runtime.connected_jobs();
  const std::string our_terms = shared_settings(runtime.settings());
  const auto [our_half, theirs] = unpack<std::string, std::string>(from_leader(local, leader, [&] {
    std::vector<ProcessInfo> members;
    for (const Rank peer : *own.members()) members.push_back(jobs.process(peer));
    const std::string half = secret_to_text(random_secret());
    return pack(half, swap(pack(half, our_terms, members)));
  }));
  const auto [their_half, their_terms, remote] =
      unpack<std::string, std::string, std::vector<ProcessInfo>>(theirs);
  if (their_terms != our_terms) {
    fail(Fault::invalid_setting,
         "the two jobs disagree on settings that they must share; this one has changed: {}; the "
         "other: {}",
         our_terms, their_terms);
  }
  const Secret secret = derive_secret(secret_from_text(std::min(our_half, their_half)),
                                      std::max(our_half, their_half));

  const bool we_come_first = our_half < their_half;
  const auto remote_size = static_cast<Rank>(remote.size());
  std::unique_ptr<Bootstrap> bootstrap;
  if (own.spans_jobs() ||
      !std::ranges::all_of(remote, std::bind_front(&ConnectedJobs::is_of_this_job, &jobs))) {
    Identity identity = runtime.bootstrap().membership().identity;
    identity.secret = secret;
    identity.rank = own.rank() + (we_come_first ? 0 : remote_size);
    bootstrap = std::make_unique<MeetingBootstrap>(
        Bootstrap::Membership{identity, own.size() + remote_size}, local, leader, swap);
  }
  return {digest_of(secret_to_text(derive_secret(secret, "context"))),
          jobs.connect(std::move(bootstrap), we_come_first ? own.size() : 0, remote)};
}

}  // namespace minimpi::dynamic
