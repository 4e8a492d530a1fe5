#pragma once

#include <deque>
#include <initializer_list>
#include <map>

#include "membership/agreement.hpp"
#include "membership/call_log.hpp"
#include "membership/notice.hpp"
#include "runtime/observe/log.hpp"

// Fault tolerance for groups of ranks. A rank has one Membership, each of its groups a GroupHealth,
// and a Shrink replaces a broken group. Nothing here waits or starts a thread: the interface above
// calls in between its own waits, with the runtime's lock held.
namespace minimpi::membership {

// What all the groups of one rank share. It answers the questions that other ranks ask of this one
// whichever group it is waiting in: whether it is there, and whether it made the same calls.
class Membership {
 public:
  Membership(const Communicator& world, NoticeSender& sender, const Log& log, Quorum quorum);

  NoticeSender& sender() const { return sender_; }
  const Log& log() const { return log_; }
  Quorum quorum() const { return quorum_; }

  // Reads and answers the notices that have come.
  void serve(Clock::time_point now);

  // Any rank that is in the library answers.
  void ask_who_is_there(Rank job_rank);
  Clock::time_point last_answer_of(Rank job_rank) const;

  // The log lasts until the group is retired.
  CallLog& open_call_log(const Communicator& group);
  // For a collective that has waited long: sends its fingerprint to the next member, which compares
  // it and passes it on. If any two differ, the group breaks with Fault::mismatch.
  void compare_calls(CallLog& calls, std::uint64_t number);

  // Drops what has come for a group that is no more, under its own context and under `others`. If
  // the group had failed, more may yet come, so this is done again with the next few groups.
  void retire(const Communicator& group, std::initializer_list<ContextId> others, bool failed);
  bool has_seen_failure() const { return !failed_contexts_.empty(); }

  unsigned revocations = 0;  // of any of this rank's groups

 private:
  bool answer_waiting(const Notice& notice);

  NoticeReader reader_;
  NoticeSender& sender_;
  const Log& log_;
  Quorum quorum_;
  std::map<Rank, Clock::time_point> answered_at_;  // by rank of the job
  std::map<ContextId, CallLog> call_logs_;
  std::deque<ContextId> retired_logs_;  // others may still ask about a group's last calls
  std::deque<Notice> early_questions_;  // about calls that this rank has yet to make
  std::deque<ContextId> failed_contexts_;
};

}  // namespace minimpi::membership
