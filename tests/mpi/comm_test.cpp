// ranks: 1 5

#include <algorithm>
#include <climits>

#include "communicators.hpp"

namespace harness {
namespace {

int comparison_with_world(MPI_Comm comm) {
  int result = 0;
  MPI_Comm_compare(comm, MPI_COMM_WORLD, &result);
  return result;
}

std::string hint_of(MPI_Comm comm, const char* key) {
  MPI_Info info;
  MPI_Comm_get_info(comm, &info);
  std::string value = info_value(info, key);
  MPI_Info_free(&info);
  return value;
}

Ints same_parity_descending() {
  Ints ranks = ranks_where([](int each) { return each % 2 == rank() % 2; });
  std::ranges::reverse(ranks);
  return ranks;
}

}  // namespace

// Every way of copying the world, twice over: a message must arrive only where it was sent.
MPI_CASE(communicators_keep_their_messages_apart) {
  std::vector<MPI_Comm> comms{MPI_COMM_WORLD};
  MPI_Group world = group_of(MPI_COMM_WORLD);
  for (const int parent : {0, 0, 1}) {
    MPI_Comm made[6];
    MPI_Request request;
    MPI_Comm_dup(comms[parent], &made[0]);
    MPI_Comm_idup(comms[parent], &made[1], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(comms[parent], 0, 0, &made[2]);
    MPI_Comm_create(comms[parent], world, &made[3]);
    MPI_Comm_create_group(comms[parent], world, 0, &made[4]);
    MPI_Comm_create_from_group(world, "name", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made[5]);
    comms.insert(comms.end(), made, made + 6);
  }
  MPI_Group_free(&world);

  const Ints numbers = counting(static_cast<int>(comms.size()));
  std::vector<MPI_Request> sends(comms.size());
  for (const int& i : numbers)
    MPI_Isend(&i, 1, MPI_INT, (rank() + 1) % size(), INT_MAX, comms[i], &sends[i]);
  for (auto i = numbers.rbegin(); i != numbers.rend(); ++i) {
    int got = -1;
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, INT_MAX, comms[*i], MPI_STATUS_IGNORE);
    CHECK_EQ(got, *i);
    CHECK_EQ(comparison_with_world(comms[*i]), *i == 0 ? MPI_IDENT : MPI_CONGRUENT);
    if (*i != 0) MPI_Comm_free(&comms[*i]);
  }
  MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
}

MPI_CASE(split_orders_by_key_and_then_by_rank) {
  MPI_Comm part;
  MPI_Comm_split(MPI_COMM_WORLD, rank() % 2 == 0 ? 0 : INT_MAX, -rank(), &part);
  CHECK_EQ(roll_call(part), same_parity_descending());
  MPI_Comm_split(MPI_COMM_WORLD, rank() == 0 ? MPI_UNDEFINED : 3, 7, &part);
  CHECK_EQ(roll_call(part), ranks_where([](int each) { return each != 0 && rank() != 0; }));
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank() == 0 ? INT_MAX : INT_MIN, &part);
  CHECK_EQ(comparison_with_world(part), size() > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
  CHECK_EQ(roll_call(part).back(), 0);
}

MPI_CASE(split_types_agree_on_hosts) {
  MPI_Comm part;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
  const Ints host = roll_call(part);
  // Pretended hosts take the ranks in turn.
  const int hosts = host.size() > 1 ? host[1] - host[0] : size();
  CHECK_EQ(host, ranks_where([&](int each) { return each % hosts == rank() % hosts; }));
  const auto guided = [&](int type, const char* key, const char* value) {
    MPI_Info info = info_with(key, value);
    MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &part);
    MPI_Info_free(&info);
    return roll_call(part);
  };
  CHECK_EQ(guided(MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", "mpi_shared_memory"), host);
  CHECK_EQ(guided(MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", "abacus"), Ints{});
  CHECK_EQ(guided(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF"), Ints{rank()});
  CHECK_EQ(guided(MPI_COMM_TYPE_HW_UNGUIDED, "a", "b"), host == counting(size()) ? Ints{} : host);
}

MPI_CASE(disjoint_groups_are_made_at_once) {
  MPI_Group group = world_group(same_parity_descending());
  MPI_Comm part;
  MPI_Comm_create(MPI_COMM_WORLD, group, &part);
  CHECK_EQ(roll_call(part), same_parity_descending());
  // Only the members call, so the groups need not do so equally often.
  for (int repeat = 0; repeat <= rank() % 2; ++repeat) {
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 9, &part);
    CHECK_EQ(roll_call(part), same_parity_descending());
  }
  MPI_Group_free(&group);
  MPI_Comm_create(MPI_COMM_WORLD, MPI_GROUP_EMPTY, &part);
  CHECK_EQ(part, MPI_COMM_NULL);
  MPI_Comm_dup(MPI_COMM_WORLD, &part);
  CHECK_EQ(roll_call(part), counting(size()));
}

MPI_CASE(pending_work_outlives_its_communicator) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  int total = 1;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, comm, &request);
  MPI_Comm_free(&comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(total, size());
}

MPI_CASE(names_are_trimmed_and_not_inherited) {
  const auto name_of = [](MPI_Comm comm) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    MPI_Comm_get_name(comm, name, &length);
    return std::string(name, length);
  };
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  CHECK(name_of(MPI_COMM_WORLD) == "MPI_COMM_WORLD" && name_of(comm).empty());
  MPI_Comm_set_name(comm, " solver  ");
  CHECK_EQ(name_of(comm), " solver");
  MPI_Comm_set_name(comm, std::string(1000, 'x').c_str());
  CHECK_EQ(name_of(comm).size(), MPI_MAX_OBJECT_NAME - 1);
  MPI_Comm_free(&comm);
}

MPI_CASE(hints_are_checked_and_not_inherited) {
  MPI_Info info = info_with("coll.bcast.algorithm", "binomial");
  MPI_Info_set(info, "colour", "blue");
  MPI_Comm comm;
  MPI_Comm copy;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
  MPI_Comm_dup(comm, &copy);
  CHECK_EQ(hint_of(comm, "coll.bcast.algorithm"), "binomial");
  CHECK_EQ(hint_of(comm, "colour"), "(none)");
  CHECK_EQ(hint_of(copy, "coll.bcast.algorithm"), "(none)");
  CHECK_EQ(roll_call(comm), roll_call(copy));
  MPI_Info_set(info, "coll.bcast.algorithm", "binomal");
  CHECK_ERROR(MPI_ERR_INFO_VALUE, MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm));
  MPI_Info_free(&info);
}

MPI_CASE(bad_communicators_are_refused) {
  MPI_Comm comm = MPI_COMM_WORLD;
  int count = 0;
  CHECK_ERROR(MPI_ERR_COMM, MPI_Comm_free(&comm));
  CHECK_ERROR(MPI_ERR_COMM, MPI_Comm_remote_size(comm, &count));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Comm_split(MPI_COMM_WORLD, -1, 0, &comm));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Comm_split_type(MPI_COMM_WORLD, 1, 0, MPI_INFO_NULL, &comm));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Comm_dup(MPI_COMM_WORLD, nullptr));
  MPI_Group world = group_of(MPI_COMM_WORLD);
  CHECK_ERROR(MPI_ERR_TAG, MPI_Comm_create_group(MPI_COMM_WORLD, world, MPI_ANY_TAG, &comm));
  if (size() > 1) CHECK_ERROR(MPI_ERR_GROUP, MPI_Comm_create(MPI_COMM_SELF, world, &comm));
  MPI_Group_free(&world);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm stale = comm;
  MPI_Comm_disconnect(&comm);
  CHECK_ERROR(MPI_ERR_COMM, MPI_Comm_size(stale, &count));
}

MPI_CASE(sessions_work_beside_the_world) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  int count = 0;
  MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
  CHECK_EQ(count, 2);
  for (const int n : {0, 1}) {
    const Ints members = n == 0 ? counting(size()) : Ints{rank()};
    int length = 0;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, nullptr);
    std::vector<char> name(length);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name.data());
    MPI_Info info;
    MPI_Session_get_pset_info(session, name.data(), &info);
    CHECK_EQ(info_value(info, "mpi_size"), std::to_string(members.size()));
    MPI_Info_free(&info);
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, name.data(), &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    CHECK(roll_call(comm) == members && take_members(group) == members);
  }
  MPI_Group group;
  CHECK_EQ(error_class(MPI_Group_from_session_pset(session, "mpi://MOON", &group)), MPI_ERR_ARG);
  MPI_Session_finalize(&session);
  CHECK_EQ(session, MPI_SESSION_NULL);
}

}  // namespace harness
