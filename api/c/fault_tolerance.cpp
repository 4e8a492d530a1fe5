// The ULFM calls: revoking a communicator, agreeing and shrinking, and asking who has failed.
// Members are numbered as in the communicator's team, which for an intercommunicator has both
// groups.

#include "api/c/fault_tolerance.hpp"

#include <algorithm>

#include "api/c/comm_create.hpp"
#include "api/c/entry.hpp"
#include "api/c/request.hpp"
#include "api/c/status.hpp"
#include "collectives/context.hpp"
#include "membership/recovery.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

using membership::Agreement;

constexpr std::uint64_t kAgreementSalt = std::uint64_t{3} << 61;  // and the values above it

void add_failure(Comm& comm, Rank member) {
  std::vector<Rank>& known = comm.failures.members;
  if (std::ranges::count(known, member) == 0) known.push_back(member);
}

Failures& failures_of(Comm& comm) {
  const unsigned deaths = process.engine->job().deaths;
  if (comm.failures.deaths_seen == deaths) return comm.failures;
  const Communicator& members = comm.team.comm();
  for (Rank member = 0; member < members.size(); ++member) {
    const Fault fate = process.engine->fate_of(members.job_rank(member));
    if (fate != Fault::none && fate != Fault::peer_left) add_failure(comm, member);
  }
  comm.failures.deaths_seen = deaths;
  return comm.failures;
}

// For a program that asks again and again, and makes no other call.
Comm& with_latest_news(MPI_Comm handle) {
  Comm& comm = to_comm(handle);
  poll();
  process.runtime->look_for_gone_peers();
  return comm;
}

Group first_failed(const Comm& comm, std::size_t count) {
  std::vector<Rank> job_ranks;
  for (const Rank member : std::span(comm.failures.members).first(count)) {
    job_ranks.push_back(comm.team.comm().job_rank(member));
  }
  return {to_members(std::move(job_ranks)), comm.session};
}

Group all_failed(Comm& comm) { return first_failed(comm, failures_of(comm).members.size()); }
Group acknowledged_failed(const Comm& comm) {
  return first_failed(comm, comm.failures.acknowledged);
}

void acknowledge(Comm& comm, int wanted, int& acknowledged) {
  Failures& failures = failures_of(comm);
  const auto count =
      static_cast<int>(std::min(to_size(wanted, MPI_ERR_ARG), failures.members.size()));
  acknowledged = failures.acknowledged = std::max(failures.acknowledged, count);
}

void revoke_comm(const Comm& comm) {
  const Communicator& members = comm.team.comm();
  process.recovery->revoke(members, {comm.peers.context(), members.context()});
}

[[noreturn]] void reject_as_expelled() {
  reject(MPIX_ERR_PROC_FAILED, "the other ranks cannot reach this one, and go on without it");
}

// One of the communicator's agreements. They work when it is revoked, and through further deaths.
class JoinedAgreement {
 public:
  JoinedAgreement(Comm& comm, Agreement::Flags flags)
      : name_(derive_context(comm.peers.context(), kAgreementSalt + comm.failures.agreements++)),
        agreement_(
            process.recovery->agree(comm.team.comm(), name_, flags, failures_of(comm).members)) {}

  ContextId name() const { return name_; }
  bool is_over() const { return agreement_->decision() || agreement_->expelled(); }
  Agreement::Flags common_flags() const { return agreement_->common_flags(); }

  // Returns those whom it has left out, which are known to have failed from now on.
  const std::vector<Rank>& conclude(Comm& comm) const {
    if (agreement_->expelled()) reject_as_expelled();
    for (const Rank member : *agreement_->decision()) add_failure(comm, member);
    return *agreement_->decision();
  }

 private:
  ContextId name_;
  std::shared_ptr<const Agreement> agreement_;
};

// Each group of an intercommunicator gets the AND of the other's flags, so there are two
// agreements.
//
// Above its flag, a rank gives the number of failures that it has acknowledged. Those are all left
// out, and an AND is never greater than its operands. So the AND of these numbers reaches the
// number left out only if every rank has acknowledged every failure.
class AgreeRequest final : public Request {
 public:
  AgreeRequest(Comm& owner, int& flag) : Request(&owner), flag_(flag) {
    const auto acknowledged = static_cast<Agreement::Flags>(owner.failures.acknowledged) << 32;
    for (std::size_t group = 0; group < (owner.is_inter() ? 2U : 1U); ++group) {
      const int given = group == own_group() ? flag : ~0;
      by_group_.emplace_back(owner, acknowledged | static_cast<std::uint32_t>(given));
    }
  }

  bool done() const override { return std::ranges::all_of(by_group_, &JoinedAgreement::is_over); }

  void report(MPI_Status* status) override {
    set_status(status);
    bool acknowledged = true;
    for (const JoinedAgreement& each : by_group_) {
      acknowledged &= each.conclude(*comm()).size() == each.common_flags() >> 32;
    }
    flag_ = static_cast<int>(by_group_[by_group_.size() - 1 - own_group()].common_flags());
    if (!acknowledged) {
      reject(MPIX_ERR_PROC_FAILED, "a rank has failed, and not all others had acknowledged that");
    }
  }

 private:
  std::size_t own_group() const { return comm()->is_inter() && comm()->sides->local_start != 0; }

  int& flag_;
  std::vector<JoinedAgreement> by_group_;
};

// The new communicator has its handle from the start, since Fortran cannot be given one later.
// Until the agreement is over, the handle names a communicator of this rank alone.
class ShrinkRequest final : public Request {
 public:
  ShrinkRequest(Comm& owner, MPI_Comm& handle) : Request(&owner), agreement_(owner, 0) {
    const Communicator& own = owner.local();
    handle = handle_ =
        publish(make_child(owner, own.view(std::array{own.rank()}, agreement_.name())));
  }

  bool done() const override { return agreement_.is_over(); }

  void report(MPI_Status* status) override {
    set_status(status);
    if (handle_ == MPI_COMM_NULL) return;
    const Ref<Comm> made = successor(agreement_.conclude(*comm()));
    comms.at(handle_) = made;
    made->handle = std::exchange(handle_, MPI_COMM_NULL);
  }

 private:
  Ref<Comm> successor(std::span<const Rank> failed) const {
    const Comm& parent = *comm();
    const auto survivors = [&](const Communicator& group, Rank start) {
      std::vector<Rank> ranks;
      for (Rank rank = 0; rank < group.size(); ++rank) {
        if (!std::ranges::binary_search(failed, start + rank)) ranks.push_back(rank);
      }
      return ranks;
    };
    if (!parent.is_inter()) {
      return make_child(parent, parent.peers.view(survivors(parent.peers, 0), agreement_.name()));
    }
    std::vector<Rank> remote = survivors(parent.peers, parent.sides->remote_start);
    if (remote.empty()) reject(MPIX_ERR_PROC_FAILED, "every rank of the remote group has failed");
    for (Rank& rank : remote) rank = parent.peers.job_rank(rank);
    const std::vector<Rank> own = survivors(parent.local(), parent.sides->local_start);
    return make_child(parent, parent.local().view(own, agreement_.name()),
                      to_members(std::move(remote)));
  }

  JoinedAgreement agreement_;
  MPI_Comm handle_;
};

void wait_for_agreement(Request&& request) {
  process.engine->wait_until([&] { return request.done(); });
  request.report(MPI_STATUS_IGNORE);
}

void shrink_comm(Comm& comm, MPI_Comm& newcomm) {
  MPI_Comm made = newcomm = MPI_COMM_NULL;
  try {
    wait_for_agreement(ShrinkRequest(comm, made));
  } catch (const std::exception&) {
    if (made != MPI_COMM_NULL) comms.erase(made);
    throw;
  }
  newcomm = made;
}

template <class Kind, class Result>
void start_agreement(Comm& comm, Result& result, MPI_Request& request) {
  request = publish(std::make_unique<Kind>(comm, result));
}

}  // namespace

membership::Recovery* start_recovery() {
  return new membership::Recovery(*process.engine, [](ContextId context) {
    const Comm* comm =
        find_comm_where([&](const Comm& each) { return each.team.comm().context() == context; });
    return comm != nullptr ? &comm->team.comm() : nullptr;
  });
}

void meet_survivors(const Communicator& group) {
  const auto agreement =
      process.recovery->agree(group, derive_context(group.context(), kAgreementSalt), 0, {});
  process.engine->wait_until([&] { return agreement->decision() || agreement->expelled(); });
  if (agreement->expelled()) reject_as_expelled();
}

void refuse_if_revoked(const Comm& comm) {
  if (comm.peers.is_revoked()) throw_fate(kAnySource, Fault::revoked);
}

RevokedAlong::RevokedAlong(const Communicator& parent, const Team& team)
    : parent_(parent.context()), context_(team.comm().context()) {
  process.engine->watch(*this);
  poll();
}

RevokedAlong::~RevokedAlong() {
  if (linked()) unlink();
}

bool RevokedAlong::poll() {
  if (!process.engine->is_revoked(parent_)) return false;
  unlink();
  process.engine->revoke(context_);
  return true;
}

Rank unacknowledged_failure(Comm& comm) {
  const Failures& failures = failures_of(comm);
  const auto first = static_cast<std::size_t>(failures.acknowledged);
  return first < failures.members.size() ? failures.members[first] : MPI_UNDEFINED;
}

// Over TCP only a connection tells that a process of another job has gone. One sender that is still
// there settles the question, so a rank monitors one at a time, and each starts with another.
bool no_sender_is_left(Comm& comm) {
  const Communicator& senders = comm.peers;
  Engine& engine = *process.engine;
  for (Rank& passed = comm.failures.senders_passed; passed < senders.size(); ++passed) {
    const Rank peer = senders.job_rank((senders.rank() + passed) % senders.size());
    if (peer < engine.job().size || engine.fate_of(peer) != Fault::none) continue;
    engine.monitor(peer);
    return false;
  }
  const Rank own = process.runtime->world().rank();
  const auto has_gone = [&](Rank peer) {
    return peer == own || engine.fate_of(peer) != Fault::none;
  };
  if (!std::ranges::all_of(*senders.members(), has_gone)) return false;
  if (comm.is_inter()) return true;
  // Within a job this is minirun's to report. Another thread may send to its own rank.
  return senders.spans_jobs() && !engine.monitor_other_threads();
}

void refuse_hopeless_wait(Comm& comm, int class_if_in_doubt) {
  if (const Rank failed = unacknowledged_failure(comm); failed != MPI_UNDEFINED) {
    reject(process.fault_tolerant ? class_if_in_doubt : MPI_ERR_PROC_ABORTED,
           "rank {} has failed, and may be the one that a receive from any source awaits",
           comm.team.comm().job_rank(failed));
  }
  if (no_sender_is_left(comm)) {
    throw Error(Fault::peer_left,
                "waiting for any source, but all possible senders have disconnected or exited");
  }
}

MINIMPI_ENTRY(MPIX_Comm_revoke, (MPI_Comm comm), comm, revoke_comm(to_comm(comm)))
MINIMPI_ENTRY(MPIX_Comm_is_revoked, (MPI_Comm comm, int* flag), comm,
              out(flag) = with_latest_news(comm).peers.is_revoked())

MINIMPI_ENTRY(MPIX_Comm_agree, (MPI_Comm comm, int* flag), comm,
              wait_for_agreement(AgreeRequest(to_comm(comm), out(flag))))
MINIMPI_ENTRY(MPIX_Comm_iagree, (MPI_Comm comm, int* flag, MPI_Request* request), comm,
              start_agreement<AgreeRequest>(to_comm(comm), out(flag), out(request)))
MINIMPI_ENTRY(MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm* newcomm), comm,
              shrink_comm(to_comm(comm), out(newcomm)))
MINIMPI_ENTRY(MPIX_Comm_ishrink, (MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request), comm,
              start_agreement<ShrinkRequest>(to_comm(comm), out(newcomm), out(request)))

MINIMPI_ENTRY(MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group* failedgrp), comm,
              out(failedgrp) = publish(all_failed(with_latest_news(comm))))
MINIMPI_ENTRY(MPIX_Comm_ack_failed, (MPI_Comm comm, int num_to_ack, int* num_acked), comm,
              acknowledge(to_comm(comm), num_to_ack, out(num_acked)))
MINIMPI_ENTRY(MPIX_Comm_failure_ack, (MPI_Comm comm), comm, int unwanted = 0;
              acknowledge(to_comm(comm), INT_MAX, unwanted))
MINIMPI_ENTRY(MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group* failedgrp), comm,
              out(failedgrp) = publish(acknowledged_failed(to_comm(comm))))

}  // namespace minimpi::c
