#include "api/cpp/checked_call.hpp"

#include <algorithm>
#include <bit>

#include "api/cpp/group_state.hpp"
#include "collectives/average.hpp"
#include "collectives/context.hpp"
#include "runtime/error.hpp"
#include "topo/neighbours.hpp"

namespace minimpi::embed {
namespace {

bool is_same(const Payload& one, const Payload& other) {
  return one.data() == other.data() && one.size() == other.size() &&
         one.contiguous() == other.contiguous();
}

[[noreturn]] void refuse_overlap() {
  fail(Fault::invalid_buffer, "the input and the output overlap");
}

// Views may interleave, so only plain runs of memory can be judged.
void check_runs_apart(const Payload& input, const Payload& output) {
  if (!input.contiguous() || !output.contiguous() || input.size() == 0 || output.size() == 0) {
    return;
  }
  if (std::less()(input.data(), output.data() + output.size()) &&
      std::less()(output.data(), input.data() + input.size())) {
    refuse_overlap();
  }
}

// Whether the input lies where its result goes. Any other overlap is an error.
bool is_in_place(const Payload& input, const Payload& own_place, const Payload& output) {
  if (input.size() != 0 && input.contiguous() && is_same(input, own_place)) return true;
  check_runs_apart(input, output);
  return false;
}

// The same for an input and an output of one shape, which need not be contiguous.
bool is_one_buffer(const Input& input, const Input& output) {
  const bool same_shape = input.payload.contiguous() || input.type == output.type;
  if (same_shape && is_same(input.payload, output.payload)) return true;
  check_runs_apart(input.payload, output.payload);
  return false;
}

void check_size(const Input& buffer, std::size_t bytes, std::string_view name) {
  if (buffer.payload.size() == bytes) [[likely]] {
    return;
  }
  fail(Fault::invalid_count, "{} has {} bytes, and should have {}", name, buffer.payload.size(),
       bytes);
}

// An empty block may be given as `{}`, whose elements are bytes.
std::size_t largest_element(const std::vector<Input>* blocks) {
  if (blocks == nullptr || blocks->empty()) return 1;
  return std::ranges::max(*blocks, {}, &Input::packed_element_size).packed_element_size;
}

// The user's function may wait for a thread that is about to use the group, so it runs with the
// lock let go.
Op unlocked(const Op& op, ProgressLock& lock) {
  auto function = [&lock, users = op.function()](const void* in, void* inout, std::int64_t count) {
    const ProgressLock::Pause pause(lock);
    users(in, inout, count);
  };
  return Op::user(std::move(function), op.commutative());
}

}  // namespace

void check_apart(const Input& input, const Input& output) {
  if (input.payload.size() != 0 && is_one_buffer(input, output)) refuse_overlap();
}

CheckedCall::CheckedCall(const detail::Arguments& arguments, GroupState& group)
    : call_{.kind = arguments.kind, .root = arguments.root} {
  describe(arguments, group);
  call_.exact_blocks = arguments.send_blocks != nullptr ||
                       (arguments.recv_blocks != nullptr && call_.kind != Collective::allgatherv);
  shared_arguments_ = hash_shared(arguments);
}

std::uint64_t CheckedCall::hash_shared(const detail::Arguments& arguments) const {
  std::uint64_t hash = 0;
  const auto add = [&](auto value) {
    hash = (std::rotl(hash, 29) + static_cast<std::uint64_t>(value) + 1) * 0x9e3779b97f4a7c15;
  };
  add(call_.kind);
  add(call_.root);
  if (arguments.algorithm != nullptr) add(arguments.signature);

  // Only the root has the buffer for all members, so the member's own stands for both.
  const bool receives_own = call_.kind == Collective::bcast || call_.kind == Collective::scatter ||
                            call_.kind == Collective::scatterv;
  const Input& own = receives_own ? arguments.recv : arguments.send;
  if (arguments.send_blocks == nullptr && arguments.recv_blocks == nullptr) {
    add(own.payload.size());
    // A reduction's elements are those that its operation takes.
    const std::size_t element =
        arguments.reduction != nullptr ? own.element_size : own.packed_element_size;
    add(own.payload.size() != 0 ? element : 0);
  } else {
    add(arguments.neighbours);
    add(std::max({own.packed_element_size, largest_element(arguments.send_blocks),
                  largest_element(arguments.recv_blocks)}));
  }
  if (call_.kind == Collective::allgatherv) {
    for (const Payload& block : call_.recv_blocks) add(block.size());
  }
  if (call_.kind == Collective::alltoall) add(call_.in_place && own.payload.size() != 0);

  // Two functions cannot be compared, only how they are to be applied.
  if (const detail::Reduction* reduction = arguments.reduction) {
    add(reduction->op.is_builtin() ? static_cast<int>(reduction->op.builtin()) : -1);
    add(reduction->number);
    add(4 * reduction->averages + 2 * reduction->op.commutative() + reduction->may_throw);
    for (const std::size_t count : arguments.counts) add(count);
  }
  return hash;
}

void CheckedCall::describe(const detail::Arguments& arguments, GroupState& group) {
  const Communicator& comm = group.comm();
  const Rank rank = comm.rank();
  const auto size = static_cast<std::size_t>(comm.size());
  if (call_.root < 0 || call_.root >= comm.size()) [[unlikely]] {
    fail(Fault::invalid_root, "there is no root {} in a group of {}", call_.root, size);
  }
  call_.send = keep(arguments.send);
  call_.recv = keep(arguments.recv);
  const bool is_root = rank == call_.root;
  // The buffer of all the blocks, with the member's own block in or beside it.
  const auto own_among = [&](const Input& own, const Input& all) {
    const std::size_t block = own.payload.size();
    check_size(all, block * size, "the buffer for all members");
    return is_in_place(own.payload, all.payload.slice(block * rank, block), all.payload);
  };
  const auto own_among_blocks = [&](const Input& own, std::span<const Payload> blocks) {
    check_size(own, blocks[rank].size(), "this member's own block");
    return is_in_place(own.payload, blocks[rank], blocks[rank]);
  };

  switch (call_.kind) {
    case Collective::barrier:
    case Collective::bcast:
      return;
    case Collective::gather:
      if (!is_root) return;
      [[fallthrough]];
    case Collective::allgather:
      call_.in_place = own_among(arguments.send, arguments.recv);
      return;
    case Collective::scatter:
      call_.in_place = is_root && own_among(arguments.recv, arguments.send);
      return;
    case Collective::alltoall:
      check_size(arguments.recv, call_.send.size(), "the output");
      if (call_.send.size() % (size * arguments.send.element_size) != 0) {
        fail(Fault::invalid_count, "{} elements cannot be dealt evenly to {} members",
             call_.send.size() / arguments.send.element_size, size);
      }
      call_.in_place = is_one_buffer(arguments.send, arguments.recv);
      return;
    case Collective::gatherv:
      if (!is_root) return;
      [[fallthrough]];
    case Collective::allgatherv:
      call_.recv_blocks = keep(*arguments.recv_blocks, size, extras().recv_blocks);
      call_.in_place = own_among_blocks(arguments.send, call_.recv_blocks);
      return;
    case Collective::scatterv:
      if (!is_root) return;
      call_.send_blocks = keep(*arguments.send_blocks, size, extras().send_blocks);
      call_.in_place = own_among_blocks(arguments.recv, call_.send_blocks);
      return;
    case Collective::alltoallv:
      call_.send_blocks = keep(*arguments.send_blocks, size, extras().send_blocks);
      call_.recv_blocks = keep(*arguments.recv_blocks, size, extras().recv_blocks);
      for (std::size_t i = 0; i < size; ++i) {
        check_apart((*arguments.send_blocks)[i], (*arguments.recv_blocks)[i]);
      }
      return;
    case Collective::other:
      describe_other(arguments, group);
      return;
    default:
      describe_reduction(arguments, group);
  }
}

CheckedCall::Extras& CheckedCall::extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

inline Payload CheckedCall::keep(const Input& buffer) {
  if (buffer.type != nullptr) extras().types.emplace_back(*buffer.type);
  return buffer.payload;
}

std::span<const Payload> CheckedCall::keep(const std::vector<Input>& blocks, std::size_t count,
                                           std::vector<Payload>& storage) {
  if (blocks.size() != count) {
    fail(Fault::invalid_count, "there are {} blocks, and should be {}", blocks.size(), count);
  }
  storage.reserve(count);
  for (const Input& block : blocks) storage.push_back(keep(block));
  return storage;
}

void CheckedCall::describe_reduction(const detail::Arguments& arguments, GroupState& group) {
  const detail::Reduction& reduction = *arguments.reduction;
  const std::size_t element_size = arguments.send.element_size;
  if (arguments.send.type != nullptr && call_.send.size() % element_size != 0) [[unlikely]] {
    fail(Fault::invalid_type, "the view's {} bytes are no whole number of {}-byte elements",
         call_.send.size(), element_size);
  }
  if (reduction.op.is_builtin()) [[likely]] {
    const Predefined number =
        reduction.averages ? summed_as(reduction.number, call_.kind) : reduction.number;
    call_.reducer = &group.member().reducer(reduction.op.builtin(), number);
  } else {
    const Op op =
        unlocked(reduction.may_throw ? guard(reduction.op) : reduction.op, group.member().lock());
    call_.reducer = &extras().reducer.emplace(op, group.member().opaque_type(element_size));
  }

  if (call_.kind == Collective::reduce_scatter || call_.kind == Collective::reduce_scatter_block) {
    describe_shares(arguments, group.comm());
  } else if (call_.kind != Collective::reduce || group.comm().rank() == call_.root) {
    check_size(arguments.recv, call_.send.size(), "the output");
    call_.in_place = is_one_buffer(arguments.send, arguments.recv);
  } else {
    call_.recv = {};
  }

  if (reduction.may_throw || reduction.averages) {
    extras().inner = call_;
    extras_->averaged = reduction.number;
    call_.procedure = reduction.averages ? run_average : run_guarded;
    call_.extra = extras_.get();
  }
}

void CheckedCall::describe_shares(const detail::Arguments& arguments, const Communicator& comm) {
  check_apart(arguments.send, arguments.recv);
  if (call_.kind == Collective::reduce_scatter_block) {
    return check_size(arguments.send, call_.recv.size() * comm.size(), "the input");
  }
  if (std::ssize(arguments.counts) != comm.size()) {
    fail(Fault::invalid_count, "there are {} counts for {} members", arguments.counts.size(),
         comm.size());
  }
  std::vector<std::size_t>& bounds = extras().bounds;
  bounds.push_back(0);
  for (const std::size_t count : arguments.counts) {
    if (count > call_.send.size()) fail(Fault::invalid_count, "the count {} is too large", count);
    bounds.push_back(bounds.back() + count * arguments.send.element_size);
  }
  check_size(arguments.send, bounds.back(), "the input");
  check_size(arguments.recv, bounds[comm.rank() + 1] - bounds[comm.rank()], "the output");
  call_.bounds = bounds;
}

void CheckedCall::describe_other(const detail::Arguments& arguments, const GroupState& group) {
  if (arguments.algorithm != nullptr) {
    if (!*arguments.algorithm) fail(Fault::invalid_argument, "the algorithm is empty");
    extras().algorithm = *arguments.algorithm;
    call_.procedure = run_users;
    call_.extra = extras_.get();
    return;
  }
  const topo::Topology& topology = *group.topology;
  call_.extra = &topology;
  call_.recv_blocks =
      keep(*arguments.recv_blocks, topology.incoming().blocks, extras().recv_blocks);
  call_.procedure = topo::neighbour_allgather;
  if (arguments.neighbours == detail::Neighbours::allgather) return;
  call_.send_blocks =
      keep(*arguments.send_blocks, topology.outgoing().blocks, extras().send_blocks);
  call_.procedure = topo::neighbour_alltoall;
}

// An exception would leave the other members waiting for this one. So the reduction
// goes on, and afterwards the members ask each other whether its result can be trusted.
Op CheckedCall::guard(const Op& op) {
  auto guarded = [function = op.function(), &thrown = extras().thrown](const void* in, void* inout,
                                                                       std::int64_t count) {
    try {
      if (!thrown) function(in, inout, count);
    } catch (const std::exception& error) {
      thrown = error.what();
    } catch (...) {
      thrown = "an unknown exception";
    }
  };
  return Op::user(std::move(guarded), op.commutative());
}

Task CheckedCall::run_guarded(Context& ctx, const Call& call) {
  const Extras& extras = *static_cast<const Extras*>(call.extra);
  const Task reducing = delegate(ctx, extras.inner);
  co_await reducing;

  Rank thrower = extras.thrown ? ctx.rank() : -1;
  const Reducer highest(Builtin::max, predefined(Predefined::int32));
  const Call question{.kind = Collective::allreduce,
                      .in_place = true,
                      .recv = {&thrower, sizeof thrower},
                      .reducer = &highest};
  const Task asking = delegate(ctx, question);
  co_await asking;
  if (extras.thrown) fail(Fault::invalid_op, "the reduction's function threw: {}", *extras.thrown);
  if (thrower >= 0) fail(Fault::invalid_op, "the reduction's function threw on rank {}", thrower);
}

Task CheckedCall::run_average(Context& ctx, const Call& call) {
  const Extras& extras = *static_cast<const Extras*>(call.extra);
  return average_of(ctx, extras.inner, extras.averaged);
}

// The user's function need not be a coroutine itself, and may throw before it has made one.
Task CheckedCall::run_users(Context& ctx, const Call& call) {
  const Task task = static_cast<const Extras*>(call.extra)->algorithm(ctx);
  co_await task;
}

}  // namespace minimpi::embed
