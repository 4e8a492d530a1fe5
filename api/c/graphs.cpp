// Graph and distributed-graph topologies. Their ranks are never reordered.

#include "api/c/entry.hpp"
#include "api/c/topology.hpp"
#include "topo/distribute.hpp"

namespace minimpi::c {
namespace {

using topo::DistributedGraph;
using topo::Graph;
using Links = std::vector<DistributedGraph::Link>;

const Graph& graph_of(MPI_Comm comm) { return to_shape<Graph>(comm, "a graph"); }

const DistributedGraph& distributed_graph_of(MPI_Comm comm) {
  return to_shape<DistributedGraph>(comm, "a distributed graph");
}

Graph to_graph(int nodes, const int* index, const int* edges) {
  const auto ends = to_list(index, nodes, "nodes");
  const auto neighbours = to_list(edges, ends.empty() ? 0 : ends.back(), "edges");
  return {{ends.begin(), ends.end()}, {neighbours.begin(), neighbours.end()}};
}

Ref<Comm> create_graph(Comm& parent, const Graph& graph) {
  return shaped(arranged(parent, first_ranks(parent, graph.size())), graph);
}

Rank map_to_graph(const Comm& parent, const Graph& graph) {
  return place_among(first_ranks(parent, graph.size()), parent.peers.rank());
}

Links to_links(const int* peers, const int* weights, MPI_Count count, const char* name) {
  Links links;
  if (weights != MPI_UNWEIGHTED)
    to_list(weights == MPI_WEIGHTS_EMPTY ? nullptr : weights, count, "weights");
  for (const Rank peer : to_list(peers, count, name)) {
    links.push_back({peer, weights == MPI_UNWEIGHTED ? 1 : weights[links.size()]});
  }
  return links;
}

Ref<Comm> with_distributed_graph(Comm& parent, DistributedGraph graph, const Info& hints) {
  Ref<Comm> comm = shaped(same_ranks(parent), std::move(graph));
  apply_hints(*comm, hints);
  return comm;
}

Ref<Comm> create_adjacent(Comm& parent, DistributedGraph graph, const Info& hints) {
  for (const Links* links : {&graph.sources, &graph.destinations}) {
    for (const auto [peer, weight] : *links) {
      topo::check_edge({parent.peers.rank(), peer, weight}, parent.peers.size());
    }
  }
  return with_distributed_graph(parent, std::move(graph), hints);
}

Ref<Comm> create_from_edges(Comm& parent, int n, const int* sources, const int* degrees,
                            const int* destinations, const int* weights, const Info& hints) {
  to_list(sources, n, "sources");
  MPI_Count total = 0;
  for (const int degree : to_list(degrees, n, "degrees")) {
    if (degree < 0) reject(MPI_ERR_ARG, "the degree {} is negative", degree);
    total += degree;
  }
  const Links links = to_links(destinations, weights, total, "destinations");
  std::vector<topo::Edge> edges;
  for (int source = 0; source < n; ++source) {
    for (const auto [peer, weight] : std::span(links).subspan(edges.size(), degrees[source])) {
      edges.push_back({sources[source], peer, weight});
    }
  }
  return with_distributed_graph(
      parent, topo::distribute_edges(parent.team, edges, weights != MPI_UNWEIGHTED), hints);
}

void write_links(const Links& links, bool weighted, int capacity, int* peers, int* weights) {
  write_list(links, peers, capacity, "neighbours", &DistributedGraph::Link::peer);
  if (weighted && weights != MPI_UNWEIGHTED) {
    write_list(links, weights == MPI_WEIGHTS_EMPTY ? nullptr : weights, capacity, "weights",
               &DistributedGraph::Link::weight);
  }
}

}  // namespace

MINIMPI_ENTRY(MPI_Graph_create,
              (MPI_Comm comm_old, int nnodes, const int indx[], const int edges[], int /*reorder*/,
               MPI_Comm* comm_graph),
              comm_old, produce(comm_graph, [&] {
                return create_graph(to_intracomm(comm_old), to_graph(nnodes, indx, edges));
              }))
MINIMPI_ENTRY(MPI_Graph_map,
              (MPI_Comm comm, int nnodes, const int indx[], const int edges[], int* newrank), comm,
              out(newrank) = map_to_graph(to_intracomm(comm), to_graph(nnodes, indx, edges)))
MINIMPI_ENTRY(MPI_Graphdims_get, (MPI_Comm comm, int* nnodes, int* nedges), comm, {
  out(nnodes) = graph_of(comm).size();
  out(nedges) = static_cast<int>(graph_of(comm).edges().size());
})
MINIMPI_ENTRY(MPI_Graph_get, (MPI_Comm comm, int maxindex, int maxedges, int indx[], int edges[]),
              comm, {
                write_list(graph_of(comm).ends(), indx, maxindex, "nodes");
                write_list(graph_of(comm).edges(), edges, maxedges, "edges");
              })
MINIMPI_ENTRY(MPI_Graph_neighbors_count, (MPI_Comm comm, int rank, int* nneighbors), comm,
              out(nneighbors) = static_cast<int>(graph_of(comm).neighbours(rank).size()))
MINIMPI_ENTRY(MPI_Graph_neighbors, (MPI_Comm comm, int rank, int maxneighbors, int neighbors[]),
              comm,
              write_list(graph_of(comm).neighbours(rank), neighbors, maxneighbors, "neighbours"))

MINIMPI_ENTRY(MPI_Dist_graph_create,
              (MPI_Comm comm_old, int n, const int sources[], const int degrees[],
               const int destinations[], const int* weights, MPI_Info info, int /*reorder*/,
               MPI_Comm* comm_dist_graph),
              comm_old, produce(comm_dist_graph, [&] {
                return create_from_edges(to_intracomm(comm_old), n, sources, degrees, destinations,
                                         weights, to_hints(info));
              }))
MINIMPI_ENTRY(MPI_Dist_graph_create_adjacent,
              (MPI_Comm comm_old, int indegree, const int sources[], const int* sourceweights,
               int outdegree, const int destinations[], const int* destweights, MPI_Info info,
               int /*reorder*/, MPI_Comm* comm_dist_graph),
              comm_old, produce(comm_dist_graph, [&] {
                return create_adjacent(
                    to_intracomm(comm_old),
                    {to_links(sources, sourceweights, indegree, "sources"),
                     to_links(destinations, destweights, outdegree, "destinations"),
                     sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED},
                    to_hints(info));
              }))
MINIMPI_ENTRY(MPI_Dist_graph_neighbors_count,
              (MPI_Comm comm, int* indegree, int* outdegree, int* weighted), comm, {
                const DistributedGraph& graph = distributed_graph_of(comm);
                out(indegree) = static_cast<int>(graph.sources.size());
                out(outdegree) = static_cast<int>(graph.destinations.size());
                out(weighted) = graph.weighted;
              })
MINIMPI_ENTRY(MPI_Dist_graph_neighbors,
              (MPI_Comm comm, int maxindegree, int sources[], int* sourceweights, int maxoutdegree,
               int destinations[], int* destweights),
              comm, {
                const DistributedGraph& graph = distributed_graph_of(comm);
                write_links(graph.sources, graph.weighted, maxindegree, sources, sourceweights);
                write_links(graph.destinations, graph.weighted, maxoutdegree, destinations,
                            destweights);
              })

}  // namespace minimpi::c
