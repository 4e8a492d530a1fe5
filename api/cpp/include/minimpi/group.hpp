#pragma once

#include <minimpi/collectives.hpp>

namespace minimpi {

// As a peer: the call does nothing. It is what lies beyond the edge of a grid.
inline constexpr Rank kNobody = -3;

// This member's handle on some ranks that communicate. Several threads may use it at once, but
// they must take turns at its collectives, whose order all members share.
//
// A collective that fails anywhere breaks the group: all its collectives then fail on all members,
// with the same cause. Messages between living members still work. shrink() gives a sound group.
class MINIMPI_PUBLIC Group : public Collectives {
 public:
  // An empty handle, as one that was moved from.
  Group() = default;
  explicit Group(std::shared_ptr<embed::GroupState> state) : Collectives(std::move(state)) {}
  Group(Group&&) noexcept = default;
  Group& operator=(Group&& other) noexcept;
  // Cancels the group's requests. With the last group of a join(), this member leaves.
  ~Group();

  explicit operator bool() const { return state_ != nullptr; }
  Rank rank() const;
  Rank size() const;
  // The rank that each member had in the group that join() gave.
  std::span<const Rank> members() const;

  // Messages. Tags are not negative. Those from one sender are received in the order sent. A short
  // send returns at once, and a long one waits for its receive.

  void send(Input data, Rank to, Tag tag = 0, const Limit& limit = {});
  Request<> isend(LastingInput data, Rank to, Tag tag = 0, const Limit& limit = {});
  // The message may be shorter than the buffer. `from` may be kAnySource, and `tag` kAnyTag.
  Status recv(Output buffer, Rank from, Tag tag = 0, const Limit& limit = {});
  Request<Status> irecv(Output buffer, Rank from, Tag tag = 0, const Limit& limit = {});
  // Both at once, so that a ring of these cannot deadlock.
  Status exchange(Input out, Rank to, Output in, Rank from, Tag tag = 0, const Limit& limit = {});
  // The message that recv() would get now, if any.
  std::optional<Status> probe(Rank from = kAnySource, Tag tag = kAnyTag);

  // Operations that return values, and work out the sizes of containers.

  template <Value T>
  T recv_value(Rank from, Tag tag = 0, const Limit& limit = {}) {
    T value{};
    const auto make_room = [&](std::size_t bytes) -> Output {
      if constexpr (Resizable<T>) value.resize(bytes / sizeof(detail::ElementOf<T>));
      return whole(value);
    };
    recv_whole(make_room, from, tag, limit);
    return value;
  }

  template <Value T>
  T broadcast_value(T value, Rank root, const Limit& limit = {}) {
    if constexpr (Resizable<T>) value.resize(broadcast_value(value.size(), root, limit));
    broadcast(whole(value), root, limit);
    return value;
  }

  template <Value T, OperationFor<T> Function>
  T allreduce_value(T value, Function op, const Limit& limit = {}) {
    allreduce(value, std::move(op), limit);
    return value;
  }

  using Collectives::allgather;
  template <Value T>
  std::vector<T> allgather(const T& own, const Limit& limit = {}) {
    if constexpr (Resizable<T>) {
      std::vector<T> all = sized<T>(allgather(own.size(), limit));
      allgatherv(own, all, limit);
      return all;
    } else {
      return filled<T>(size(), [&](Output all) { allgather(own, all, limit); });
    }
  }

  // Empty except at the root.
  using Collectives::gather;
  template <Value T>
  std::vector<T> gather(const T& own, Rank root, const Limit& limit = {}) {
    if constexpr (Resizable<T>) {
      std::vector<T> all = sized<T>(gather(own.size(), root, limit));
      gatherv(own, all, root, limit);
      return all;
    } else {
      const Rank count = rank() == root ? size() : 0;
      return filled<T>(count, [&](Output all) { gather(own, all, root, limit); });
    }
  }

  // Only the root's `parts` are read.
  using Collectives::scatter;
  template <Value T>
  T scatter(const std::vector<T>& parts, Rank root, const Limit& limit = {}) {
    T own{};
    if constexpr (Resizable<T>) {
      own.resize(scatter(sizes_of(parts), root, limit));
      scatterv(parts, own, root, limit);
    } else {
      scatter(parts, whole(own), root, limit);
    }
    return own;
  }

  using Collectives::alltoall;
  template <Value T>
  std::vector<T> alltoall(const std::vector<T>& parts, const Limit& limit = {}) {
    if constexpr (Resizable<T>) {
      std::vector<T> all = sized<T>(alltoall(sizes_of(parts), limit));
      alltoallv(parts, all, limit);
      return all;
    } else {
      return filled<T>(size(), [&](Output all) { alltoall(parts, all, limit); });
    }
  }

  // New groups. These are collectives too.

  // The same members, with messages and collectives of their own. It sends nothing.
  Group duplicate();
  // The members that give the same color, in order of key and then of rank.
  Group split(int color, int key = 0, const Limit& limit = {});

  // Failure.

  // Fails every operation, under way or yet to come, on every member: those of this group, and of
  // the duplicates, splits and grids that stem from it.
  void revoke();
  // Revokes the group, and gives all who call it the same new one, in the same order. It leaves out
  // members that have died or left, even meanwhile, and those that keep it waiting for longer than
  // the limit allowed at the start; if they come after all, they get Fault::expelled.
  //
  // To leave a silent member out takes a majority of those not known to be dead. Without one it
  // fails with Fault::minority, and may be called again. ishrink() starts the progress thread.
  [[nodiscard]] Group shrink(const Limit& limit = {});
  Request<Group> ishrink(const Limit& limit = {});

 private:
  friend class Cartesian;

  void recv_whole(const std::function<Output(std::size_t bytes)>& make_room, Rank from, Tag tag,
                  const Limit& limit);

  template <class T>
  static Output whole(T& value) {
    if constexpr (Resizable<T>) {
      return value;
    } else {
      return std::span(&value, 1);
    }
  }

  template <class T, class Fill>
  static std::vector<T> filled(Rank count, Fill fill) {
    if constexpr (std::same_as<T, bool>) {  // whose vector has no array
      const std::vector<char> bytes = filled<char>(count, fill);
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(static_cast<std::size_t>(count));
      fill(values);
      return values;
    }
  }

  template <class T>
  static std::vector<T> sized(const std::vector<std::size_t>& sizes) {
    std::vector<T> containers(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) containers[i].resize(sizes[i]);
    return containers;
  }

  template <class T>
  static std::vector<std::size_t> sizes_of(const std::vector<T>& containers) {
    std::vector<std::size_t> sizes;
    for (const T& container : containers) sizes.push_back(container.size());
    return sizes;
  }
};

}  // namespace minimpi
