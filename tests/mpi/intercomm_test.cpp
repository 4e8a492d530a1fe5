// ranks: 2 5

#include <algorithm>

#include "communicators.hpp"

namespace harness {
namespace {

// The even ranks of the world facing the odd ones, each side led by its last rank.
struct EvenAndOdd {
  EvenAndOdd() {
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
    MPI_Intercomm_create(half, size_of(half) - 1, MPI_COMM_WORLD, remote.back(), 5, &comm);
    MPI_Comm_free(&half);
  }
  ~EvenAndOdd() { MPI_Comm_free(&comm); }

  // What to pass as the root for the last rank of one side.
  int root(int root_side) const {
    if (root_side != side) return remote_size - 1;
    return rank() == local.back() ? MPI_ROOT : MPI_PROC_NULL;
  }
  int remote_sum() const { return std::accumulate(remote.begin(), remote.end(), 0); }

  const int side = rank() % 2;
  const Ints local = ranks_where([&](int each) { return each % 2 == side; });
  const Ints remote = ranks_where([&](int each) { return each % 2 != side; });
  const int remote_size = static_cast<int>(remote.size());
  const int own = rank();
  MPI_Comm comm = MPI_COMM_NULL;
};

}  // namespace

MPI_CASE(an_intercommunicator_addresses_the_other_group) {
  const EvenAndOdd inter;
  MPI_Group group;
  MPI_Comm_remote_group(inter.comm, &group);
  CHECK(take_members(group) == inter.remote && take_members(group_of(inter.comm)) == inter.local);
  CHECK(rank_in(inter.comm) == rank() / 2 && size_of(inter.comm) == std::ssize(inter.local));
  MPI_Request request;
  MPI_Isend(&inter.own, 1, MPI_INT, 0, 1, inter.comm, &request);
  for (int count = 0; rank() < 2 && count < inter.remote_size; ++count) {
    int got = -1;
    MPI_Status status;
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 1, inter.comm, &status);
    CHECK_EQ(got, inter.remote.at(status.MPI_SOURCE));
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

MPI_CASE(rooted_collectives_cross_in_either_direction) {
  const EvenAndOdd inter;
  for (const int root_side : {0, 1}) {
    const int root = inter.root(root_side);
    int value = inter.own;
    MPI_Bcast(&value, 1, MPI_INT, root, inter.comm);
    CHECK_EQ(value, root >= 0 ? inter.remote.back() : inter.own);
    value = -1;
    MPI_Reduce(&inter.own, &value, 1, MPI_INT, MPI_SUM, root, inter.comm);
    CHECK_EQ(value, root == MPI_ROOT ? inter.remote_sum() : -1);
    Ints all(inter.remote_size, -1);
    MPI_Gather(&inter.own, 1, MPI_INT, all.data(), 1, MPI_INT, root, inter.comm);
    CHECK_EQ(all, root == MPI_ROOT ? inter.remote : Ints(inter.remote_size, -1));
    value = -1;
    MPI_Scatterv(all.data(), Ints(inter.remote_size, 1).data(), counting(inter.remote_size).data(),
                 MPI_INT, &value, 1, MPI_INT, root, inter.comm);
    CHECK_EQ(value, root >= 0 ? inter.own : -1);
  }
}

MPI_CASE(each_group_gets_the_others_data) {
  const EvenAndOdd inter;
  Ints backwards = counting(inter.remote_size);
  std::ranges::reverse(backwards);
  Ints got(inter.remote_size);
  MPI_Allgatherv(&inter.own, 1, MPI_INT, got.data(), Ints(inter.remote_size, 1).data(),
                 backwards.data(), MPI_INT, inter.comm);
  CHECK_EQ(got, Ints(inter.remote.rbegin(), inter.remote.rend()));

  Ints sent = inter.remote;
  for (int& each : sent) each += 100 * inter.own;
  MPI_Alltoall(sent.data(), 1, MPI_INT, got.data(), 1, MPI_INT, inter.comm);
  for (int i = 0; i < inter.remote_size; ++i) CHECK_EQ(got[i], 100 * inter.remote[i] + inter.own);

  // Six numbers divide evenly among one, two or three ranks.
  Ints terms = counting(6);
  for (int& each : terms) each *= inter.own;
  const int share = 6 / size_of(inter.comm);
  Ints block(share);
  Ints listed(share);
  MPI_Reduce_scatter_block(terms.data(), block.data(), share, MPI_INT, MPI_SUM, inter.comm);
  MPI_Reduce_scatter(terms.data(), listed.data(), Ints(6, share).data(), MPI_INT, MPI_SUM,
                     inter.comm);
  CHECK_EQ(block, listed);
  for (int i = 0; i < share; ++i)
    CHECK_EQ(block[i], (share * rank_in(inter.comm) + i) * inter.remote_sum());
}

MPI_CASE(many_large_collectives_cross_at_once) {
  const EvenAndOdd inter;
  constexpr int kCount = 50'000;
  const Ints terms(kCount, inter.own);
  Ints sums(kCount);
  Ints news(kCount, inter.own);
  int small = 0;
  MPI_Request requests[4];
  MPI_Allreduce_init(terms.data(), sums.data(), kCount, MPI_INT, MPI_SUM, inter.comm, MPI_INFO_NULL,
                     &requests[0]);
  for (int round = 0; round < 2; ++round) {
    std::ranges::fill(sums, -1);
    MPI_Start(&requests[0]);
    MPI_Ibcast(news.data(), kCount, MPI_INT, inter.root(0), inter.comm, &requests[1]);
    MPI_Iallreduce(&inter.own, &small, 1, MPI_INT, MPI_MAX, inter.comm, &requests[2]);
    MPI_Ibarrier(inter.comm, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    CHECK(sums == Ints(kCount, inter.remote_sum()) && small == inter.remote.back());
    CHECK_EQ(news, Ints(kCount, inter.side == 1 ? inter.remote.back() : inter.own));
  }
  MPI_Request_free(&requests[0]);
}

MPI_CASE(intercommunicators_are_copied_cut_and_merged) {
  const EvenAndOdd inter;
  MPI_Comm made;
  int comparison = 0;
  MPI_Comm_dup(inter.comm, &made);
  MPI_Comm_compare(inter.comm, made, &comparison);
  CHECK(comparison == MPI_CONGRUENT && roll_call(made) == inter.remote);

  // Pairs of neighbours; the last of five has none.
  MPI_Comm_split(inter.comm, rank() / 2, 0, &made);
  CHECK_EQ(roll_call(made), ranks_where([](int each) { return each == (rank() ^ 1); }));
  MPI_Group last = world_group({inter.local.back()});
  MPI_Comm_create(inter.comm, last, &made);
  CHECK_EQ(roll_call(made), rank() == inter.local.back() ? Ints{inter.remote.back()} : Ints{});
  MPI_Group_free(&last);

  for (const int high_side : {0, 1}) {
    Ints order = counting(size());
    std::stable_partition(order.begin(), order.end(),
                          [&](int each) { return each % 2 != high_side; });
    MPI_Intercomm_merge(inter.comm, inter.side == high_side ? 7 : 0, &made);
    CHECK_EQ(roll_call(made), order);
  }
}

MPI_CASE(groups_meet_by_name) {
  const EvenAndOdd inter;
  MPI_Group local = world_group(inter.local);
  MPI_Group remote = world_group(inter.remote);
  MPI_Comm made;
  MPI_Intercomm_create_from_groups(local, 0, rank() < 2 ? remote : MPI_GROUP_NULL, 0, "name",
                                   MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
  CHECK_EQ(roll_call(made), inter.remote);
  MPI_Group_free(&local);
  MPI_Group_free(&remote);
}

MPI_CASE(a_leaders_mistake_fails_its_whole_group) {
  MPI_Comm made;
  CHECK_ERROR(MPI_ERR_RANK,
              MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, size(), 0, &made));
  CHECK_ERROR(MPI_ERR_COMM, MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 0, 0, &made));
  CHECK_ERROR(MPI_ERR_COMM, MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 1, 0, &made));
  CHECK_ERROR(MPI_ERR_COMM, MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &made));
}

}  // namespace harness
