#pragma once

#include <deque>
#include <minimpi/collectives.hpp>
#include <minimpi/counters.hpp>
#include <string>

namespace minimpi {

// As a peer: the call does nothing. It is what lies beyond the edge of a grid.
inline constexpr Rank kNobody = -3;

namespace detail {

// The values that a nonblocking operation sends, and where those that arrive go.
struct ValueTransfer {
  std::vector<Input> out;
  std::function<Output(std::size_t bytes)> make_room;  // called for each, in order of rank
  std::size_t element_size = 1;
};

}  // namespace detail

// This member's handle on some ranks that communicate. Several threads may use it at once, but
// they must take turns at its collectives, whose order all members share.
//
// A collective that fails anywhere breaks the group: all its collectives then fail on all members,
// with the same cause. Messages between living members still work. regroup() gives a sound group.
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
  // The rank that each member had in the group that join() gave, or in the last one that grew.
  std::span<const Rank> members() const;
  // A member keeps its name from group to group: see Options::name.
  const std::string& name_of(Rank rank) const;
  std::optional<Rank> rank_of(std::string_view name) const;
  // The "host:port" at which a member takes calls from newcomers; empty without Options::listen.
  const std::string& address_of(Rank rank) const;
  // The same on all members, and higher than in any group that one of them was in before.
  std::uint64_t epoch() const;
  // The members that this one knows to have died or left, in order of rank. It sends nothing.
  std::vector<Rank> dead() const;
  MemberCounters counters() const;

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
    recv_whole([&](std::size_t bytes) { return room_in(value, bytes); }, from, tag, limit);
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

  // Their nonblocking forms, which keep their own copies of the arguments. An irecv_value() takes
  // only messages that no irecv() waits for.

  template <Value T>
  Request<T> irecv_value(Rank from, Tag tag = 0, const Limit& limit = {}) {
    const auto value = std::make_shared<T>();
    const auto make_room = [value](std::size_t bytes) { return room_in(*value, bytes); };
    return {irecv_whole(make_room, from, tag, limit), [value] { return std::move(*value); }};
  }
  template <Value T, OperationFor<T> Function>
  Request<T> iallreduce_value(T own, Function op, const Limit& limit = {}) {
    const auto value = std::make_shared<T>(std::move(own));
    std::function<T()> take = [value] { return std::move(*value); };
    return {iallreduce(*value, std::move(op), limit), std::move(take)};
  }
  template <Value T>
  Request<T> ibroadcast_value(T value, Rank root, const Limit& limit = {}) {
    return launch_values<T, T>(Collective::bcast, root, {std::move(value)}, limit);
  }
  using Collectives::iallgather;
  template <Value T>
  Request<std::vector<T>> iallgather(T own, const Limit& limit = {}) {
    return launch_values<std::vector<T>, T>(Collective::allgather, 0, {std::move(own)}, limit);
  }
  using Collectives::igather;
  template <Value T>
  Request<std::vector<T>> igather(T own, Rank root, const Limit& limit = {}) {
    return launch_values<std::vector<T>, T>(Collective::gather, root, {std::move(own)}, limit);
  }
  using Collectives::iscatter;
  template <Value T>
  Request<T> iscatter(std::vector<T> parts, Rank root, const Limit& limit = {}) {
    return launch_values<T, T>(Collective::scatter, root, std::move(parts), limit);
  }
  using Collectives::ialltoall;
  template <Value T>
  Request<std::vector<T>> ialltoall(std::vector<T> parts, const Limit& limit = {}) {
    return launch_values<std::vector<T>, T>(Collective::alltoall, 0, std::move(parts), limit);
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
  // The bitwise AND of the members' flags, which is the same for all who get one, whoever dies
  // meanwhile. It works in a broken or revoked group. It leaves members out as shrink() does, and
  // the group is then broken.
  std::uint32_t agree(std::uint32_t flags, const Limit& limit = {});
  Request<std::uint32_t> iagree(std::uint32_t flags, const Limit& limit = {});

  // Growth.

  // A collective that drops the dead, as shrink() does, and admits the newcomers that wait at any
  // member. They get rank 0's `state`, and the last ranks. If nothing is to change, it returns a
  // handle on this same group, whose requests go on.
  //
  // A member that is expelled or in a minority calls the others as a newcomer, and a group below
  // its minimum size waits for newcomers. After a minute of either, it fails and may be repeated.
  [[nodiscard]] Group regroup(const Limit& limit = {}) { return regroup(Input(), limit); }
  [[nodiscard]] Group regroup(Input state, const Limit& limit);
  // The group stays in use meanwhile.
  Request<Group> iregroup(const Limit& limit = {}) { return iregroup(LastingInput(), limit); }
  Request<Group> iregroup(LastingInput state, const Limit& limit);
  // If this member has just been admitted and handed a state, moves it to `value`, once.
  template <Value T>
  bool take_state(T& value) {
    return take_state_into([&](std::size_t bytes) { return room_in(value, bytes); });
  }

 private:
  friend class Cartesian;

  using MakeRoom = std::function<Output(std::size_t bytes)>;

  void recv_whole(const MakeRoom& make_room, Rank from, Tag tag, const Limit& limit);
  AnyRequest irecv_whole(MakeRoom make_room, Rank from, Tag tag, const Limit& limit);
  bool take_state_into(const MakeRoom& make_room);
  Request<> launch_values(Collective kind, Rank root, detail::ValueTransfer transfer,
                          const Limit& limit);

  template <class Result, class T>
  Request<Result> launch_values(Collective kind, Rank root, std::vector<T> values,
                                const Limit& limit) {
    struct Storage {
      std::deque<T> out;  // since a vector of bools has no elements to point to
      std::deque<T> in;
    };
    const auto storage = std::make_shared<Storage>();
    std::move(values.begin(), values.end(), std::back_inserter(storage->out));
    const auto make_room = [storage](std::size_t bytes) {
      return room_in(storage->in.emplace_back(), bytes);
    };
    detail::ValueTransfer transfer{{}, make_room, sizeof(T)};
    if constexpr (Resizable<T>) transfer.element_size = sizeof(detail::ElementOf<T>);
    for (T& value : storage->out) transfer.out.push_back(whole(value));
    const auto take = [storage]() -> Result {
      if constexpr (std::is_same_v<Result, T>) {
        return std::move(storage->in.front());
      } else {
        return {std::move_iterator(storage->in.begin()), std::move_iterator(storage->in.end())};
      }
    };
    return {launch_values(kind, root, std::move(transfer), limit), take};
  }

  template <class T>
  static Output room_in(T& value, std::size_t bytes) {
    if constexpr (Resizable<T>) value.resize(bytes / sizeof(detail::ElementOf<T>));
    return whole(value);
  }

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
