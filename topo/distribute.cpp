#include "topo/distribute.hpp"

#include "collectives/execution.hpp"

namespace minimpi::topo {
namespace {

using EdgeLists = std::vector<std::vector<Edge>>;

std::vector<Payload> payloads_of(const EdgeLists& lists) {
  std::vector<Payload> payloads;
  payloads.reserve(lists.size());
  for (const auto& list : lists) payloads.emplace_back(list.data(), list.size() * sizeof(Edge));
  return payloads;
}

}  // namespace

DistributedGraph distribute_edges(Team& team, std::span<const Edge> edges, bool weighted) {
  const Rank size = team.comm().size();
  EdgeLists sent(size);
  for (const Edge& edge : edges) {
    check_edge(edge, size);
    sent[edge.from].push_back(edge);
    if (edge.to != edge.from) sent[edge.to].push_back(edge);
  }

  std::vector<std::size_t> counts(size);
  for (Rank rank = 0; rank < size; ++rank) counts[rank] = sent[rank].size();
  run(team, {.kind = Collective::alltoall,
             .in_place = true,
             .recv = {counts.data(), counts.size() * sizeof counts[0]}});
  EdgeLists received(size);
  for (Rank rank = 0; rank < size; ++rank) received[rank].resize(counts[rank]);
  run(team, {.kind = Collective::alltoallv,
             .send_blocks = payloads_of(sent),
             .recv_blocks = payloads_of(received)});

  DistributedGraph graph{{}, {}, weighted};
  for (const auto& list : received) {
    for (const Edge& edge : list) {
      if (edge.to == team.comm().rank()) graph.sources.push_back({edge.from, edge.weight});
      if (edge.from == team.comm().rank()) graph.destinations.push_back({edge.to, edge.weight});
    }
  }
  return graph;
}

}  // namespace minimpi::topo
