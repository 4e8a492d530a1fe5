#include "api/c/group.hpp"

#include <algorithm>

#include "api/c/diagnosis/origins.hpp"
#include "api/c/entry.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

constinit HandleTable<MPI_Group, Group> groups;

Group with_members(const Group& origin, std::vector<Rank> job_ranks) {
  return {to_members(std::move(job_ranks)), origin.session};
}

// The members of `group` that are in `other`, or those that are not.
std::vector<Rank> members_by_presence(const Group& group, const Group& other, bool shared) {
  const MemberIndex index(other.ranks());
  std::vector<Rank> kept;
  for (const Rank member : group.ranks()) {
    if (index.contains(member) == shared) kept.push_back(member);
  }
  return kept;
}

Group group_union(const Group& first, const Group& second) {
  std::vector<Rank> members = members_by_presence(second, first, false);
  members.insert(members.begin(), first.ranks().begin(), first.ranks().end());
  return with_members(first.ranks().empty() ? second : first, std::move(members));
}

Group group_filter(const Group& first, const Group& second, bool shared) {
  return with_members(first, members_by_presence(first, second, shared));
}

// Ranks that the program picks from a group, each at most once.
class RankPicker {
 public:
  RankPicker(MPI_Group group, int n, const int* ranks) : RankPicker(group) {
    for (const int rank : to_span(ranks, to_size(n, MPI_ERR_ARG), "ranks")) pick(rank);
  }

  RankPicker(MPI_Group group, int n, int (*ranges)[3]) : RankPicker(group) {
    for (const auto [first, last, stride] : to_span(ranges, to_size(n, MPI_ERR_ARG), "ranges")) {
      if (stride == 0 || (stride > 0 ? first > last : first < last)) {
        reject(MPI_ERR_ARG, "a stride of {} does not lead from {} to {}", stride, first, last);
      }
      const std::int64_t steps = (std::int64_t{last} - first) / stride;
      for (std::int64_t step = 0; step <= steps; ++step)
        pick(static_cast<int>(first + step * stride));
    }
  }

  Group picked() const { return with_members(group_, picked_); }
  Group others() const { return group_filter(group_, picked(), false); }

 private:
  explicit RankPicker(MPI_Group group) : group_(to_group(group)), taken_(group_.ranks().size()) {}

  void pick(int rank) {
    if (taken_[to_member(rank, taken_.size())])
      reject(MPI_ERR_RANK, "rank {} is named twice", rank);
    taken_[rank] = true;
    picked_.push_back(group_.ranks()[rank]);
  }

  Group group_;
  std::vector<bool> taken_;
  std::vector<Rank> picked_;
};

// Programs translate ranks one at a time, so a group keeps its index once it has needed it.
std::shared_ptr<const MemberIndex> index_of(MPI_Group handle) {
  Group empty;
  Group& group = handle == MPI_GROUP_EMPTY ? empty = to_group(handle) : groups.at(handle);
  if (!group.index) group.index = std::make_shared<MemberIndex>(group.ranks());
  return group.index;
}

void translate_ranks(const Group& from, int n, const int* ranks, MPI_Group to, int* results) {
  const auto given = to_span(ranks, to_size(n, MPI_ERR_ARG), "ranks");
  const std::shared_ptr<const MemberIndex> index = index_of(to);
  std::ranges::transform(given, to_span(results, n, "results").begin(), [&](int rank) {
    if (rank == MPI_PROC_NULL) return rank;
    return index->place_of(from.ranks()[to_member(rank, from.ranks().size())]);
  });
}

}  // namespace

Group to_group(MPI_Group handle) {
  return handle == MPI_GROUP_EMPTY ? with_members({}, {}) : groups.at(handle);
}

MPI_Group publish(Group group) {
  return group.ranks().empty() ? MPI_GROUP_EMPTY : hand_out(groups, std::move(group));
}

Rank place_among(std::span<const Rank> ranks, Rank rank) {
  const auto found = std::ranges::find(ranks, rank);
  return found == ranks.end() ? MPI_UNDEFINED : static_cast<Rank>(found - ranks.begin());
}

Rank own_rank_in(std::span<const Rank> members) {
  if (members.empty()) return MPI_UNDEFINED;
  if (process.runtime == nullptr) reject_outside_init();
  return place_among(members, process.runtime->world().rank());
}

Members to_members(std::vector<Rank> job_ranks) {
  if (process.engine != nullptr) return process.engine->make_members(std::move(job_ranks));
  return std::make_shared<const std::vector<Rank>>(std::move(job_ranks));
}

MemberIndex::MemberIndex(std::span<const Rank> members) {
  if (members.empty()) return;
  const Rank job_size = process.engine->job().size;
  places_.resize(std::min(std::ranges::max(members) + 1, job_size), MPI_UNDEFINED);
  for (Rank place = 0; place < std::ssize(members); ++place) {
    const Rank member = members[place];
    (member < job_size ? places_[member] : places_by_id_[process.engine->process_id(member)]) =
        place;
  }
}

Rank MemberIndex::place_by_id(Rank job_rank) const {
  if (places_by_id_.empty()) return MPI_UNDEFINED;
  const auto found = places_by_id_.find(process.engine->process_id(job_rank));
  return found != places_by_id_.end() ? found->second : MPI_UNDEFINED;
}

int compare_members(std::span<const Rank> first, std::span<const Rank> second) {
  if (first.size() != second.size()) return MPI_UNEQUAL;
  if (std::ranges::equal(first, second)) return MPI_IDENT;
  const MemberIndex index(first);
  int result = MPI_IDENT;
  for (Rank place = 0; place < std::ssize(second); ++place) {
    if (!index.contains(second[place])) return MPI_UNEQUAL;
    if (index.place_of(second[place]) != place) result = MPI_SIMILAR;
  }
  return result;
}

Rank to_member(int rank, std::size_t members, const char* name) {
  if (rank < 0 || static_cast<std::size_t>(rank) >= members) {
    reject(MPI_ERR_RANK, "{} {} is not in a group of {}", name, rank, members);
  }
  return rank;
}

MINIMPI_ENTRY(MPI_Group_size, (MPI_Group group, int* size), kNoComm,
              out(size) = static_cast<int>(to_group(group).ranks().size()))
MINIMPI_ENTRY(MPI_Group_rank, (MPI_Group group, int* rank), kNoComm,
              out(rank) = own_rank_in(to_group(group).ranks()))
MINIMPI_ENTRY(MPI_Group_compare, (MPI_Group group1, MPI_Group group2, int* result), kNoComm,
              out(result) = compare_members(to_group(group1).ranks(), to_group(group2).ranks()))
MINIMPI_ENTRY(MPI_Group_translate_ranks,
              (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]),
              kNoComm, translate_ranks(to_group(group1), n, ranks1, group2, ranks2))

MINIMPI_ENTRY(MPI_Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup), kNoComm,
              out(newgroup) = publish(group_union(to_group(group1), to_group(group2))))
MINIMPI_ENTRY(MPI_Group_intersection, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup),
              kNoComm,
              out(newgroup) = publish(group_filter(to_group(group1), to_group(group2), true)))
MINIMPI_ENTRY(MPI_Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup),
              kNoComm,
              out(newgroup) = publish(group_filter(to_group(group1), to_group(group2), false)))
MINIMPI_ENTRY(MPI_Group_incl, (MPI_Group group, int n, const int ranks[], MPI_Group* newgroup),
              kNoComm, out(newgroup) = publish(RankPicker(group, n, ranks).picked()))
MINIMPI_ENTRY(MPI_Group_excl, (MPI_Group group, int n, const int ranks[], MPI_Group* newgroup),
              kNoComm, out(newgroup) = publish(RankPicker(group, n, ranks).others()))
MINIMPI_ENTRY(MPI_Group_range_incl, (MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup),
              kNoComm, out(newgroup) = publish(RankPicker(group, n, ranges).picked()))
MINIMPI_ENTRY(MPI_Group_range_excl, (MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup),
              kNoComm, out(newgroup) = publish(RankPicker(group, n, ranges).others()))
MINIMPI_ENTRY(MPI_Group_free, (MPI_Group * group), kNoComm, {
  if (out(group) != MPI_GROUP_EMPTY) groups.erase(*group);
  *group = MPI_GROUP_NULL;
})
MINIMPI_HANDLE_ENTRIES(MPI_Group, MPI_Group, groups)

}  // namespace minimpi::c
