#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "api/c/session.hpp"
#include "runtime/communicator.hpp"

namespace minimpi::c {

class MemberIndex;

// What an MPI_Group names. Copying one is cheap.
struct Group {
  Members members;
  // Null unless it derives from a session.
  Ref<Session> session;
  // Null until ranks are first translated into it.
  std::shared_ptr<const MemberIndex> index = {};

  std::span<const Rank> ranks() const { return *members; }
};

Group to_group(MPI_Group handle);
// An empty one is MPI_GROUP_EMPTY.
MPI_Group publish(Group group);

Members to_members(std::vector<Rank> job_ranks);

// Where a rank stands in a list, or MPI_UNDEFINED.
Rank place_among(std::span<const Rank> ranks, Rank rank);
// The same for this process, among ranks of the job.
Rank own_rank_in(std::span<const Rank> members);

// Finds the place of any rank of the job among some members, in constant time.
class MemberIndex {
 public:
  explicit MemberIndex(std::span<const Rank> members);

  // MPI_UNDEFINED for one that is not among them.
  Rank place_of(Rank job_rank) const {
    return job_rank < std::ssize(places_) ? places_[job_rank] : place_by_id(job_rank);
  }
  bool contains(Rank job_rank) const { return place_of(job_rank) != MPI_UNDEFINED; }

 private:
  Rank place_by_id(Rank job_rank) const;

  std::vector<Rank> places_;  // of this job's ranks
  // A process of another job has a number for each connection that reaches it, but only one id.
  std::unordered_map<ProcessId, Rank> places_by_id_;
};

// MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare_members(std::span<const Rank> first, std::span<const Rank> second);

// Refuses a rank that is not one of so many.
Rank to_member(int rank, std::size_t members, const char* name = "rank");

}  // namespace minimpi::c
