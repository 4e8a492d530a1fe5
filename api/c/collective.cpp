#include "api/c/collective.hpp"

#include "api/c/info.hpp"
#include "api/c/op.hpp"
#include "api/c/status.hpp"

namespace minimpi::c {
namespace {

void publish_collective(MPI_Comm comm, Request::Life life, MPI_Request* result,
                        Describer describe) {
  auto request = std::make_unique<CollectiveRequest>(to_comm(comm), life);
  MPI_Request& handle = out(result, "the request");
  describe(request->description);
  request->initiate();
  handle = publish(std::move(request));
}

}  // namespace

void Description::keep_derived(const Datatype& type) {
  Pooled<TypeRef>& types = lists().types;
  if (types.empty()) types.reserve(8);
  if (types.empty() || types.back().get() != &type) types.emplace_back(type);
}

Description::Pooled<Payload>& Description::next_cut(IntegerArray counts, IntegerArray displacements,
                                                    Rank number) {
  counts.require(number, "counts");
  displacements.require(number, "displacements");
  Pooled<Payload>& parts = lists().first_cut.empty() ? lists().first_cut : lists().second_cut;
  parts.reserve(static_cast<std::size_t>(number));
  return parts;
}

std::span<const Payload> Description::cut(const void* buffer, IntegerArray counts,
                                          IntegerArray displacements, MPI_Datatype type,
                                          Rank number) {
  Pooled<Payload>& parts = next_cut(counts, displacements, number);
  keep(*to_buffer(nullptr, 0, type).type);
  for (Rank index = 0; index < number; ++index) {
    TypedBuffer block = to_buffer(buffer, counts[index], type);
    std::int64_t offset = 0;
    if (block.count != 0 &&
        __builtin_mul_overflow(displacements[index], block.type->extent(), &offset)) {
      reject(MPI_ERR_ARG, "the displacement {} is too far to address", displacements[index]);
    }
    block.address = displace(buffer, offset);
    parts.push_back(noted(block));
  }
  return parts;
}

std::span<const Payload> Description::cut(const void* buffer, IntegerArray counts,
                                          IntegerArray displacements, const MPI_Datatype* types,
                                          Rank number) {
  Pooled<Payload>& parts = next_cut(counts, displacements, number);
  to_span(types, number, "datatypes");
  for (Rank index = 0; index < number; ++index) {
    // Programs leave the type of an empty block null.
    const MPI_Count count = counts[index];
    parts.push_back(count == 0
                        ? Payload()
                        : payload(displace(buffer, displacements[index]), count, types[index]));
  }
  return parts;
}

MPI_Count Description::set_bounds(IntegerArray counts, MPI_Datatype type, Rank number) {
  counts.require(number, "counts");
  const auto instance = static_cast<std::size_t>(to_datatype(type).size());
  Pooled<std::size_t>& bounds = lists().bounds;
  bounds.reserve(static_cast<std::size_t>(number) + 1);
  bounds.push_back(0);
  MPI_Count total = 0;
  for (Rank index = 0; index < number; ++index) {
    if (__builtin_add_overflow(total, to_size(counts[index]), &total)) {
      reject(MPI_ERR_COUNT, "the counts add up to too many to address");
    }
    bounds.push_back(static_cast<std::size_t>(total) * instance);
  }
  call.bounds = bounds;
  return total;
}

void Description::set_reducer(MPI_Op op, MPI_Datatype type) {
  const Datatype& datatype = to_datatype(type);
  if (check) check->op = op;
  const std::optional<Builtin> builtin = find_builtin(op);
  call.reducer = builtin ? &reducer_.emplace(*builtin, datatype)
                         : &reducer_.emplace(to_op(op, type), datatype);
}

void CollectiveRequest::initiate() {
  const bool once = life == Life::once;
  using Form = CollectiveCheck::Form;
  execution_.emplace(description.comm.team,
                     description.final_call(once ? Form::nonblocking : Form::persistent),
                     once ? Execution::Form::once : Execution::Form::persistent);
  if (once) start();
}

void CollectiveRequest::report(MPI_Status* status) {
  set_status(status);
  if (description.check) description.check->complete();
  execution_->check();
}

void start_collective(MPI_Comm comm, MPI_Request* request, Describer describe) {
  publish_collective(comm, Request::Life::once, request, describe);
}

void persist_collective(MPI_Comm comm, MPI_Info info, MPI_Request* request, Describer describe) {
  to_hints(info);
  publish_collective(comm, Request::Life::inactive, request, describe);
}

}  // namespace minimpi::c
