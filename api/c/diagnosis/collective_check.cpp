#include "api/c/diagnosis/collective_check.hpp"

#include <vector>

#include "api/c/diagnosis/epilogue.hpp"
#include "api/c/diagnosis/message_check.hpp"
#include "collectives/context.hpp"

namespace minimpi::c {
namespace {

// A Statement is what one rank tells another about its call. This mark tells one from the first
// message of an unchecked collective, such as MPI_Comm_split's.
constexpr std::uint64_t kStatementMark = 0x6b63656863696e69;

std::string op_name(std::uintptr_t number) {
  const std::map<MPI_Op, const char*> names = {
      {MPI_SUM, "MPI_SUM"},   {MPI_MIN, "MPI_MIN"},       {MPI_MAX, "MPI_MAX"},
      {MPI_PROD, "MPI_PROD"}, {MPI_BAND, "MPI_BAND"},     {MPI_BOR, "MPI_BOR"},
      {MPI_BXOR, "MPI_BXOR"}, {MPI_LAND, "MPI_LAND"},     {MPI_LOR, "MPI_LOR"},
      {MPI_LXOR, "MPI_LXOR"}, {MPI_MINLOC, "MPI_MINLOC"}, {MPI_MAXLOC, "MPI_MAXLOC"}};
  const auto known = names.find(handle_from<MPI_Op>(number));
  return known != names.end() ? known->second : "an operation of its own";
}

}  // namespace

struct CollectiveCheck::Statement {
  std::uint64_t mark = 0;
  Collective kind = Collective::other;
  Form form = Form::blocking;
  Rank root = 0;
  std::uintptr_t op = 0;  // 0 for any that the program made
  Data data;
  PortableOrigin origin;

  std::string call() const {
    if (mark != kStatementMark) return "calls something else";
    constexpr std::array<const char*, 3> kForms = {"", "nonblocking ", "persistent "};
    return fmt::format("calls {}{}", kForms[static_cast<std::size_t>(form)],
                       kind == Collective::other ? "a neighbour exchange" : name_of(kind));
  }
};

void CollectiveCheck::note(const TypedBuffer& buffer) {
  buffers_[{buffer.payload().data(), buffer.size()}] = buffer;
}

const minimpi::Call& CollectiveCheck::wrap(const Comm& comm, const minimpi::Call& call, Form form) {
  comm_ = &comm;
  call_ = &call;
  form_ = form;
  // Where a call brings its own algorithm, some blocks may belong to no peer, and stay untouched.
  if (call.procedure == nullptr) check_buffers();
  outer_ = {.kind = call.kind,
            .root = call.root,
            .reducer = call.reducer,
            .procedure = compare_then_run,
            .extra = this};
  return outer_;
}

void CollectiveCheck::check_buffers() {
  // From the last, which is the likeliest to reach too far.
  for (auto each = buffers_.rbegin(); each != buffers_.rend(); ++each) {
    check_length(each->second, origin);
  }
  if (form_ == Form::persistent) return;
  using Access = BufferInUse::Access;
  const auto use = [this](const Payload& payload, Access access) {
    if (!payload.contiguous()) return;
    const auto size = static_cast<std::int64_t>(payload.size());
    in_use_.emplace_back(TypedBuffer(payload.data(), size, predefined(Predefined::byte)), access,
                         origin);
  };
  const bool broadcasts = call_->kind == Collective::bcast && call_->root == comm_->peers.rank();
  use(call_->send, Access::read);
  for (const Payload& block : call_->send_blocks) use(block, Access::read);
  use(call_->recv, broadcasts ? Access::read : Access::write);
  for (const Payload& block : call_->recv_blocks) use(block, Access::write);
}

Task CollectiveCheck::compare_then_run(Context& ctx, const minimpi::Call& outer) {
  const auto& self = *static_cast<const CollectiveCheck*>(outer.extra);
  std::vector<Statement> ours(ctx.size());
  std::vector<Statement> theirs(ctx.size());
  Batch batch(ctx);
  for (Rank peer = 0; peer < ctx.size(); ++peer) {
    ours[peer] = self.statement_for(ctx.rank(), peer);
    batch.recv({&theirs[peer], sizeof(Statement)}, peer);
    batch.send({&ours[peer], sizeof(Statement)}, peer);
  }
  co_await batch;
  for (Rank peer = 0; peer < ctx.size(); ++peer) self.compare(ctx, peer, theirs[peer]);
  const Task collective = delegate(ctx, *self.call_);
  co_await collective;
}

// Calls that bring their own algorithm, on topologies and intercommunicators, state only their
// kind.
CollectiveCheck::Statement CollectiveCheck::statement_for(Rank own, Rank peer) const {
  const bool plain = call_->procedure == nullptr;
  return {kStatementMark,
          call_->kind,
          form_,
          plain ? call_->root : 0,
          plain && is_predefined(op) ? number_of(op) : 0,
          plain ? sent(own, peer) : Data{},
          PortableOrigin::of(origin)};
}

// One of the equal parts of a buffer.
CollectiveCheck::Data CollectiveCheck::part(const Payload& whole, std::size_t parts) const {
  const std::size_t bytes = whole.size() / parts;
  const auto noted = buffers_.find({whole.data(), whole.size()});
  return {bytes, noted != buffers_.end() ? signature_of(*noted->second.type, bytes) : 0, true};
}

CollectiveCheck::Data CollectiveCheck::sent(Rank own, Rank peer) const {
  const minimpi::Call& call = *call_;
  const std::size_t ranks = comm_->team.comm().size();
  const bool rooted_in_place = call.in_place && own == peer;
  switch (call.kind) {
    case Collective::barrier:
      return {};
    case Collective::bcast:
      return part(call.recv);
    case Collective::gather:
    case Collective::gatherv:
      return peer == call.root && !rooted_in_place ? part(call.send) : Data{};
    case Collective::scatter:
      return own == call.root && !rooted_in_place ? part(call.send, ranks) : Data{};
    case Collective::scatterv:
      return own == call.root && !rooted_in_place ? part(call.send_blocks[peer]) : Data{};
    case Collective::allgather:
    case Collective::allgatherv:
      return call.in_place ? expected(own, own) : part(call.send);
    case Collective::alltoall:
      return part(call.input(), ranks);
    case Collective::alltoallv:
    case Collective::alltoallw:
      return part((call.in_place ? call.recv_blocks : call.send_blocks)[peer]);
    default:  // a reduction, whose operands are all alike
      return part(call.input());
  }
}

CollectiveCheck::Data CollectiveCheck::expected(Rank own, Rank peer) const {
  const minimpi::Call& call = *call_;
  switch (call.kind) {
    case Collective::scatter:
    case Collective::scatterv:
      return part(call.recv);
    case Collective::gather:
    case Collective::allgather:
    case Collective::alltoall:
      return part(call.recv, comm_->team.comm().size());
    case Collective::gatherv:
    case Collective::allgatherv:
    case Collective::alltoallv:
    case Collective::alltoallw:
      return part(call.recv_blocks[peer]);
    default:
      return sent(own, peer);
  }
}

void CollectiveCheck::compare(Context& ctx, Rank peer, const Statement& theirs) const {
  const Statement ours = statement_for(ctx.rank(), peer);
  const auto disagree = [&](int code, const std::string& we, const std::string& they) {
    const std::string place = form_ == Form::persistent
                                  ? "a persistent collective"
                                  : fmt::format("collective {}", ctx.tag() + 1);
    const std::string their_line = theirs.mark == ours.mark ? theirs.origin.at_line(origin) : "";
    reject(code, "{} on {} does not match: rank {} {}, and rank {} {}{}", place,
           display_name(*comm_), ctx.rank(), we, peer, they,
           their_line.empty()
               ? ""
               : fmt::format("; they call at {} and{}", line_of(origin), their_line));
  };
  if (theirs.mark != ours.mark || theirs.kind != ours.kind || theirs.form != ours.form) {
    disagree(MPI_ERR_OTHER, ours.call(), theirs.call());
  }
  if (theirs.root != ours.root) {
    disagree(MPI_ERR_ROOT, fmt::format("has root {}", ours.root),
             fmt::format("has root {}", theirs.root));
  }
  if (theirs.op != ours.op)
    disagree(MPI_ERR_OP, "uses " + op_name(ours.op), "uses " + op_name(theirs.op));
  if (!theirs.data.known) return;
  const Data wanted = expected(ctx.rank(), peer);
  if (wanted.bytes != theirs.data.bytes ||
      !signatures_agree(wanted.signature, theirs.data.signature)) {
    disagree(wanted.bytes != theirs.data.bytes ? MPI_ERR_COUNT : MPI_ERR_TYPE,
             "expects " + describe_data(wanted.signature, wanted.bytes),
             "gives " + describe_data(theirs.data.signature, theirs.data.bytes));
  }
}

}  // namespace minimpi::c
