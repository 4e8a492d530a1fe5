#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "harness.hpp"

// Questions that the suites on groups, communicators and topologies all ask.
namespace harness {

using Ints = std::vector<int>;

inline int rank_in(MPI_Comm comm) {
  int result = -1;
  MPI_Comm_rank(comm, &result);
  return result;
}

inline int size_of(MPI_Comm comm) {
  int result = -1;
  MPI_Comm_size(comm, &result);
  return result;
}

inline Ints counting(int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

inline MPI_Group group_of(MPI_Comm comm) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(comm, &group);
  return group;
}

inline MPI_Group world_group(const Ints& ranks) {
  MPI_Group world = group_of(MPI_COMM_WORLD);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_incl(world, static_cast<int>(ranks.size()), ranks.data(), &group);
  MPI_Group_free(&world);
  return group;
}

// Frees the group, and gives its members' ranks in MPI_COMM_WORLD.
inline Ints take_members(MPI_Group group) {
  int count = 0;
  MPI_Group_size(group, &count);
  Ints members(count);
  MPI_Group world = group_of(MPI_COMM_WORLD);
  MPI_Group_translate_ranks(group, count, counting(count).data(), world, members.data());
  MPI_Group_free(&world);
  MPI_Group_free(&group);
  return members;
}

// Frees the communicator, and gives the world ranks that answered an allgather on it.
inline Ints roll_call(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return {};
  int inter = 0;
  int count = size_of(comm);
  MPI_Comm_test_inter(comm, &inter);
  if (inter) MPI_Comm_remote_size(comm, &count);
  Ints members(count);
  const int own = rank();
  MPI_Allgather(&own, 1, MPI_INT, members.data(), 1, MPI_INT, comm);
  MPI_Comm_free(&comm);
  return members;
}

// The world ranks for which `holds` does.
template <class Predicate>
Ints ranks_where(Predicate holds) {
  Ints ranks = counting(size());
  std::erase_if(ranks, [&](int each) { return !holds(each); });
  return ranks;
}

inline MPI_Info info_with(const char* key, const char* value) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  return info;
}

inline std::string info_value(MPI_Info info, const char* key) {
  char value[MPI_MAX_INFO_VAL + 1];
  int length = sizeof value;
  int found = 0;
  MPI_Info_get_string(info, key, &length, value, &found);
  return found ? value : "(none)";
}

}  // namespace harness
