#pragma once

#include <functional>

#include "api/c/comm_create.hpp"
#include "topo/topology.hpp"

// What the calls on grids and on graphs share.
namespace minimpi::c {

template <class Shape>
const Shape& to_shape(MPI_Comm handle, const char* noun) {
  const auto& topology = to_comm(handle).topology;
  const Shape* shape = topology ? topology->as<Shape>() : nullptr;
  if (shape == nullptr) reject(MPI_ERR_TOPOLOGY, "the communicator is not {}", noun);
  return *shape;
}

// Gives the communicator, if there is one, this shape.
template <class Shape>
Ref<Comm> shaped(Ref<Comm> comm, Shape shape) {
  if (comm)
    comm->topology = std::make_shared<const topo::Topology>(std::move(shape), comm->peers.rank());
  return comm;
}

// An array whose length is an argument other than a count of elements to send.
template <class T>
std::span<T> to_list(T* first, MPI_Count length, const char* name) {
  if (length < 0) reject(MPI_ERR_ARG, "the number of {} is {}", name, length);
  return to_span(first, length, name);
}

// Writes as many values as both the list and the caller's array hold.
template <class List, class Projection = std::identity>
void write_list(const List& list, int* array, int capacity, const char* name,
                Projection pick = {}) {
  const auto room = to_list(array, std::min<MPI_Count>(capacity, std::ssize(list)), name);
  for (std::size_t i = 0; i < room.size(); ++i) room[i] = std::invoke(pick, list[i]);
}

// The parent's first ranks, in their order.
std::vector<Rank> first_ranks(const Comm& parent, Rank count);
// The parent's ranks in `order`, without any message. Null for a rank that is left out.
Ref<Comm> arranged(Comm& parent, std::span<const Rank> order);

}  // namespace minimpi::c
