// The nonblocking forms of the operations that return values. The lengths travel first, and room
// is then made for the values.
#include <minimpi/group.hpp>

#include "api/cpp/group_state.hpp"
#include "collectives/context.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace embed {
namespace {

Collective with_blocks(Collective kind) {
  using enum Collective;
  return kind == gather      ? gatherv
         : kind == scatter   ? scatterv
         : kind == allgather ? allgatherv
         : kind == alltoall  ? alltoallv
                             : kind;
}

Payload payload_of(std::vector<std::size_t>& sizes) {
  return {sizes.data(), sizes.size() * sizeof(std::size_t)};
}

Task move_values(Context& ctx, const detail::ValueTransfer& transfer, Collective kind, Rank root,
                 std::size_t arriving) {
  std::vector<Payload> out;
  std::vector<std::size_t> out_sizes;
  for (const Input& value : transfer.out) {
    out.push_back(value.payload);
    out_sizes.push_back(value.payload.size());
  }
  const bool is_broadcast = kind == Collective::bcast;
  std::vector<std::size_t> in_sizes = is_broadcast ? out_sizes : std::vector<std::size_t>(arriving);
  const Call lengths{
      .kind = kind, .root = root, .send = payload_of(out_sizes), .recv = payload_of(in_sizes)};
  const Task first = delegate(ctx, lengths);
  co_await first;

  std::vector<Payload> in;
  for (const std::size_t size : in_sizes) {
    in.push_back(transfer.make_room(size).payload);
    if (in.back().size() != size) fail(Fault::mismatch, "{} bytes are no value of the type", size);
  }
  if (is_broadcast && ctx.rank() == root) copy_bytes(in[0].data(), out[0].data(), out[0].size());
  const Call values{.kind = with_blocks(kind),
                    .root = root,
                    .send = out.empty() ? Payload() : out[0],
                    .recv = in.empty() ? Payload() : in[0],
                    .send_blocks = out,
                    .recv_blocks = in};
  const Task second = delegate(ctx, values);
  co_await second;
}

}  // namespace
}  // namespace embed

Request<> Group::launch_values(Collective kind, Rank root, detail::ValueTransfer transfer,
                               const Limit& limit) {
  using enum Collective;
  const auto members = static_cast<std::size_t>(size());
  const bool is_root = rank() == root;
  const bool deals = kind == alltoall || (kind == scatter && is_root);
  const std::size_t arriving = kind == bcast || kind == scatter ? 1
                               : kind == gather && !is_root     ? 0
                                                                : members;
  const std::uint64_t signature = transfer.element_size << 8 | static_cast<unsigned>(kind);
  const UserAlgorithm algorithm = [=, own = std::move(transfer)](Context& ctx) {
    if (deals && own.out.size() != members) {
      fail(Fault::invalid_count, "there are {} parts, and should be {}", own.out.size(), members);
    }
    return embed::move_values(ctx, own, kind, root, arriving);
  };
  return launch({.root = root, .algorithm = &algorithm, .signature = signature}, limit);
}

}  // namespace minimpi
