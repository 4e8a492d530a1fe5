// Runs one collective through UCC. Data moves as packed bytes on every rank, and a reduction is
// mapped by its operation and element alone, so ranks with different datatypes decide alike.
#include <algorithm>
#include <vector>

#include "collectives/context.hpp"
#include "collectives/ops/reducer.hpp"
#include "collectives/ucc/session.hpp"

namespace minimpi::ucc {
namespace {

struct Element {
  ucc_datatype_t type = UCC_DT_UINT8;
  std::size_t size = 1;
  Builtin last_op = Builtin::logical_xor;  // UCC has each of ours up to this one for it
};

std::optional<Element> element_of(const Reducer& reducer) {
  switch (reducer.kind().value_or(Kind::opaque)) {
    case Kind::int8:
      return Element{UCC_DT_INT8, 1};
    case Kind::int16:
      return Element{UCC_DT_INT16, 2};
    case Kind::int32:
      return Element{UCC_DT_INT32, 4};
    case Kind::int64:
      return Element{UCC_DT_INT64, 8};
    case Kind::uint8:
      return Element{UCC_DT_UINT8, 1};
    case Kind::uint16:
      return Element{UCC_DT_UINT16, 2};
    case Kind::uint32:
      return Element{UCC_DT_UINT32, 4};
    case Kind::uint64:
      return Element{UCC_DT_UINT64, 8};
    case Kind::float32:
      return Element{UCC_DT_FLOAT32, 4, Builtin::max};
    case Kind::float64:
      return Element{UCC_DT_FLOAT64, 8, Builtin::max};
#if MINIMPI_UCC_WIDE_TYPES
    case Kind::long_double:
      return Element{UCC_DT_FLOAT128, 16, Builtin::max};
    case Kind::complex_float32:
      return Element{UCC_DT_FLOAT32_COMPLEX, 8, Builtin::product};
    case Kind::complex_float64:
      return Element{UCC_DT_FLOAT64_COMPLEX, 16, Builtin::product};
    case Kind::complex_long_double:
      return Element{UCC_DT_FLOAT128_COMPLEX, 32, Builtin::product};
#endif
    default:
      return std::nullopt;
  }
}

// By Builtin.
constexpr std::array kUccOps = {UCC_OP_SUM, UCC_OP_PROD, UCC_OP_MIN,  UCC_OP_MAX, UCC_OP_BAND,
                                UCC_OP_BOR, UCC_OP_BXOR, UCC_OP_LAND, UCC_OP_LOR, UCC_OP_LXOR};

// The names shift for reduce-scatter, and UCC's transports have no plain scatter.
std::optional<ucc_coll_type_t> type_of(Collective kind) {
  switch (kind) {
    case Collective::barrier:
      return UCC_COLL_TYPE_BARRIER;
    case Collective::bcast:
      return UCC_COLL_TYPE_BCAST;
    case Collective::reduce:
      return UCC_COLL_TYPE_REDUCE;
    case Collective::allreduce:
      return UCC_COLL_TYPE_ALLREDUCE;
    case Collective::gather:
      return UCC_COLL_TYPE_GATHER;
    case Collective::gatherv:
      return UCC_COLL_TYPE_GATHERV;
    case Collective::scatter:
    case Collective::scatterv:
      return UCC_COLL_TYPE_SCATTERV;
    case Collective::allgather:
      return UCC_COLL_TYPE_ALLGATHER;
    case Collective::allgatherv:
      return UCC_COLL_TYPE_ALLGATHERV;
    case Collective::alltoall:
      return UCC_COLL_TYPE_ALLTOALL;
    case Collective::alltoallv:
      return UCC_COLL_TYPE_ALLTOALLV;
    case Collective::reduce_scatter_block:
      return UCC_COLL_TYPE_REDUCE_SCATTER;
    case Collective::reduce_scatter:
      return UCC_COLL_TYPE_REDUCE_SCATTERV;
    default:
      return std::nullopt;
  }
}

// One side of a call, as memory that UCC can use: the program's own if it is one plain run, and
// otherwise a packed copy.
class Side {
 public:
  Side(Context& ctx, std::vector<Payload> blocks, bool must_copy, const Element& element)
      : blocks_(std::move(blocks)), element_(element) {
    std::size_t total = 0;
    for (const Payload& block : blocks_) {
      if (block.size() != 0) {
        if (total == 0) data_ = block.data();
        must_copy |= !block.contiguous() || block.data() != data_ + total;
      }
      displacements_.push_back(total / element.size);
      counts_.push_back(block.size() / element.size);
      total += block.size();
    }
    count_ = total / element.size;
    if (must_copy) data_ = copy_.emplace(ctx, total).data();
  }

  void pack() const {
    for (std::size_t i = 0; copy_ && i < blocks_.size(); ++i) copy(blocks_[i], packed(i));
  }
  void unpack() const {
    for (std::size_t i = 0; copy_ && i < blocks_.size(); ++i) copy(packed(i), blocks_[i]);
  }

  ucc_coll_buffer_info_t whole() const {
    return {data_, count_, element_.type, UCC_MEMORY_TYPE_HOST};
  }
  ucc_coll_buffer_info_v_t cut() {
    return {data_, counts_.data(), displacements_.data(), element_.type, UCC_MEMORY_TYPE_HOST};
  }

 private:
  Payload packed(std::size_t block) const {
    return copy_->slice(displacements_[block] * element_.size, blocks_[block].size());
  }

  std::vector<Payload> blocks_;
  Element element_;
  std::byte* data_ = nullptr;
  std::uint64_t count_ = 0;
  std::vector<std::uint64_t> counts_;
  std::vector<std::uint64_t> displacements_;
  std::optional<Scratch> copy_;
};

// The blocks of one side of a call, whichever way the call gives them.
std::vector<Payload> blocks_of(const Payload& whole, std::span<const Payload> given, Rank parts) {
  if (!given.empty()) return {given.begin(), given.end()};
  std::vector<Payload> blocks;
  blocks.reserve(parts);
  const std::size_t size = whole.size() / parts;
  for (Rank part = 0; part < parts; ++part) blocks.push_back(whole.slice(part * size, size));
  return blocks;
}

// In place, the input is somewhere in the receive buffer.
std::vector<Payload> input_of(const Context& ctx, const Call& call) {
  switch (call.kind) {
    case Collective::bcast:
      return {call.recv};
    case Collective::scatter:
    case Collective::scatterv:
      return blocks_of(call.send, call.send_blocks, ctx.size());
    case Collective::alltoallv:
      return blocks_of({}, call.in_place ? call.recv_blocks : call.send_blocks, ctx.size());
    case Collective::gather:
    case Collective::gatherv:
    case Collective::allgather:
    case Collective::allgatherv:
      if (call.in_place) return {blocks_of(call.recv, call.recv_blocks, ctx.size())[ctx.rank()]};
      return {call.send};
    default:
      return {call.input()};
  }
}

std::vector<Payload> output_of(const Context& ctx, const Call& call) {
  const auto rank = static_cast<std::size_t>(ctx.rank());
  switch (call.kind) {
    case Collective::bcast:
      return {};
    case Collective::scatter:
    case Collective::scatterv:
      return {call.in_place ? payload_without_data(input_of(ctx, call)[rank].size()) : call.recv};
    case Collective::reduce_scatter_block:
      return {call.recv.slice(0, call.input().size() / ctx.size())};
    case Collective::reduce_scatter:
      return {call.recv.slice(0, call.bounds[rank + 1] - call.bounds[rank])};
    default:
      return blocks_of(call.recv, call.recv_blocks, 1);
  }
}

// A call in UCC's terms. It is never in place, since not all of UCC's collectives can be.
class Arguments {
 public:
  Arguments(Context& ctx, const Call& call)
      : element_(call.reducer != nullptr ? element_of(*call.reducer).value() : Element{}),
        input_(ctx, input_of(ctx, call), call.in_place, element_),
        output_(ctx, output_of(ctx, call), false, element_),
        receives_broadcast_(call.kind == Collective::bcast && ctx.rank() != call.root) {
    if (!receives_broadcast_) input_.pack();
    args.mask = UCC_COLL_ARGS_FIELD_FLAGS;
    args.flags = UCC_COLL_ARGS_FLAG_COUNT_64BIT | UCC_COLL_ARGS_FLAG_DISPLACEMENTS_64BIT;
    args.coll_type = type_of(call.kind).value();
    args.root = static_cast<std::uint64_t>(call.root);
    if (call.reducer != nullptr) {
      args.op = kUccOps.at(static_cast<std::size_t>(call.reducer->op().builtin()));
    }
    args.src.info = input_.whole();
    args.dst.info = output_.whole();
    if (args.coll_type == UCC_COLL_TYPE_SCATTERV || call.kind == Collective::alltoallv) {
      args.src.info_v = input_.cut();
    }
    if (call.kind == Collective::gatherv || !call.recv_blocks.empty())
      args.dst.info_v = output_.cut();
    if (call.kind == Collective::reduce_scatter) cut_at(call.bounds);
  }

  void deliver() const { (receives_broadcast_ ? input_ : output_).unpack(); }

  ucc_coll_args_t args{};

 private:
  void cut_at(std::span<const std::size_t> bounds) {
    for (std::size_t rank = 1; rank < bounds.size(); ++rank) {
      shares_.push_back((bounds[rank] - bounds[rank - 1]) / element_.size);
    }
    args.dst.info_v = output_.cut();
    args.dst.info_v.counts = shares_.data();
    args.dst.info_v.displacements = nullptr;
  }

  Element element_;
  Side input_;
  Side output_;
  bool receives_broadcast_;
  std::vector<std::uint64_t> shares_;
};

Task with_own_algorithm(Context& ctx, Call call) {
  Context phase(ctx, ctx.team(), false);
  const Task task = phase.choose(call, /*messages_only=*/true)(phase, call);
  co_await task;
}

// Rank 0 chooses the id. If it has none left, or any rank fails, all do without.
Task form_team(Context& ctx, Series& series) {
  std::uint16_t id = ctx.rank() == 0 ? series.session.fresh_team_id() : 0;
  const Task told = with_own_algorithm(ctx, {.kind = Collective::bcast, .recv = {&id, sizeof id}});
  co_await told;
  series.members = ctx.comm().members();
  if (id != 0) series.team = series.session.create_team(ctx.comm(), id);

  std::uint8_t formed = series.team != nullptr ? 1 : 0;
  const Reducer all(Builtin::min, predefined(Predefined::uint8));
  const Task agreed = with_own_algorithm(
      ctx,
      {.kind = Collective::allreduce, .in_place = true, .recv = {&formed, 1}, .reducer = &all});
  co_await agreed;
  if (formed != 0) co_return;
  series.close();
  if (ctx.rank() == 0) {
    ctx.team().workspace().log_once(LogLevel::warning, "ucc team",
                                    "UCC cannot make a team; falling back to our own algorithms");
  }
}

// Gives the next call of a series its turn, however this one ends.
struct Turn {
  explicit Turn(Series& of) : series(of) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { ++series.posted; }

  Series& series;
};

Task run_in_ucc(Context& ctx, const Call& call) {
  auto& session = static_cast<Session&>(*ctx.team().workspace().backend);
  std::unique_ptr<Attachment>& attachment = *ctx.ordered_attachment();
  if (!attachment) attachment = std::make_unique<Series>(session);
  auto& series = static_cast<Series&>(*attachment);
  const Library& ucc = session.ucc();
  const Session::Polling polling(session);

  // Calls that begin while the team is being formed must still be posted in order.
  const std::uint64_t number = series.begun++;
  auto my_turn = ctx.until([&series, number] { return series.posted == number; });
  co_await my_turn;
  std::optional<Turn> turn;
  turn.emplace(series);
  if (number == 0 && !ctx.comm().spans_jobs()) {  // UCC knows the ranks of one job only
    const Task forming = form_team(ctx, series);
    co_await forming;
  }
  if (series.team == nullptr) {
    turn.reset();
    const Task fallback = with_own_algorithm(ctx, call);
    co_await fallback;
    co_return;
  }

  Arguments arguments(ctx, call);
  ucc_coll_req_h request = nullptr;
  ucc.check(ucc.collective_init(&arguments.args, &request, series.team), "prepare a collective");
  ucc.check(ucc.collective_post(request), "start a collective");
  turn.reset();
  auto finished = ctx.until([request] { return ucc_collective_test(request) <= UCC_OK; });
  co_await finished;
  const ucc_status_t outcome = ucc_collective_test(request);
  ucc.collective_finalize(request);
  ucc.check(outcome, "finish a collective");
  arguments.deliver();
}

}  // namespace

Procedure Session::procedure_for(const Context& ctx, const Call& call) const {
  if (ctx.size() == 1 || ctx.ordered_attachment() == nullptr || !type_of(call.kind)) return nullptr;
  if (call.reducer == nullptr) return run_in_ucc;
  const std::optional<Element> element = element_of(*call.reducer);
  const Op& op = call.reducer->op();
  return element && op.is_builtin() && op.builtin() <= element->last_op ? run_in_ucc : nullptr;
}

}  // namespace minimpi::ucc
