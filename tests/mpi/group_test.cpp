// ranks: 5

#include <climits>

#include "communicators.hpp"

namespace harness {

MPI_CASE(set_operations_keep_the_first_groups_order) {
  MPI_Group first = world_group({3, 0, 2});
  MPI_Group second = world_group({2, 4, 3});
  MPI_Group result;
  MPI_Group_union(first, second, &result);
  CHECK_EQ(take_members(result), Ints{3, 0, 2, 4});
  MPI_Group_intersection(first, second, &result);
  CHECK_EQ(take_members(result), Ints{3, 2});
  MPI_Group_difference(first, second, &result);
  CHECK_EQ(take_members(result), Ints{0});
  MPI_Group_difference(first, first, &result);
  CHECK_EQ(result, MPI_GROUP_EMPTY);
  MPI_Group_free(&result);
  CHECK_EQ(result, MPI_GROUP_NULL);
  MPI_Group_free(&first);
  MPI_Group_free(&second);
}

MPI_CASE(ranges_run_either_way) {
  MPI_Group world = group_of(MPI_COMM_WORLD);
  MPI_Group result;
  int ranges[][3] = {{4, 1, -2}, {1, 1, 7}, {0, 4, INT_MAX}};
  MPI_Group_range_incl(world, 3, ranges, &result);
  CHECK_EQ(take_members(result), Ints{4, 2, 1, 0});
  MPI_Group_range_excl(world, 1, ranges, &result);
  CHECK_EQ(take_members(result), Ints{0, 1, 3});
  MPI_Group_excl(world, 2, Ints{3, 0}.data(), &result);
  CHECK_EQ(take_members(result), Ints{1, 2, 4});
  MPI_Group_free(&world);
}

MPI_CASE(groups_compare_and_translate) {
  MPI_Group groups[] = {world_group({1, 2}), world_group({1, 2}), world_group({2, 1}),
                        world_group({1, 4})};
  Ints results(4);
  for (int i = 0; i < 4; ++i) MPI_Group_compare(groups[0], groups[i], &results[i]);
  CHECK_EQ(results, Ints{MPI_IDENT, MPI_IDENT, MPI_SIMILAR, MPI_UNEQUAL});
  MPI_Group_translate_ranks(groups[3], 3, Ints{1, MPI_PROC_NULL, 0}.data(), groups[2],
                            results.data());
  MPI_Group_rank(groups[2], &results[3]);
  const int own = rank() == 1 || rank() == 2 ? 2 - rank() : MPI_UNDEFINED;
  CHECK_EQ(results, Ints{MPI_UNDEFINED, MPI_PROC_NULL, 1, own});
  for (MPI_Group& group : groups) MPI_Group_free(&group);
}

MPI_CASE(bad_groups_are_refused) {
  MPI_Group world = group_of(MPI_COMM_WORLD);
  MPI_Group result;
  CHECK_ERROR(MPI_ERR_RANK, MPI_Group_incl(world, 2, Ints{1, 1}.data(), &result));
  CHECK_ERROR(MPI_ERR_RANK, MPI_Group_excl(world, 1, Ints{5}.data(), &result));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Group_incl(world, 1, nullptr, &result));
  int ranges[][3] = {{0, 1, 0}, {3, 1, 1}, {0, INT_MAX, 1}};
  CHECK_ERROR(MPI_ERR_ARG, MPI_Group_range_incl(world, 1, ranges, &result));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Group_range_incl(world, 1, ranges + 1, &result));
  CHECK_ERROR(MPI_ERR_RANK, MPI_Group_range_incl(world, 1, ranges + 2, &result));
  MPI_Group stale = world;
  MPI_Group_free(&world);
  CHECK_ERROR(MPI_ERR_GROUP, MPI_Group_free(&stale));
}

}  // namespace harness
