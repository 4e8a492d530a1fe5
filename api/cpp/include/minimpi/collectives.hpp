#pragma once

#include <minimpi/operators.hpp>
#include <minimpi/request.hpp>

#include "collectives/collective.hpp"

namespace minimpi {

class Context;
class Task;

// A collective of the user's own: see <minimpi/algorithm.hpp>.
using UserAlgorithm = std::function<Task(Context&)>;

namespace detail {

enum class Neighbours : std::uint8_t { none, allgather, alltoall };

// A collective as its caller gave it, not yet checked.
struct Arguments {
  Collective kind = Collective::other;
  Input send = {};
  Input recv = {};
  Rank root = 0;
  const Reduction* reduction = nullptr;
  const std::vector<Input>* send_blocks = nullptr;
  const std::vector<Input>* recv_blocks = nullptr;
  std::span<const std::size_t> counts = {};
  Neighbours neighbours = Neighbours::none;
  const UserAlgorithm* algorithm = nullptr;
  std::uint64_t signature = 0;  // tells the library's own uses of `algorithm` apart
};

}  // namespace detail

// The collectives of a Group that work on the caller's buffers. All members call the same ones, in
// one order and one form. `i` starts the nonblocking form, and `v` ends that whose blocks differ in
// size. A buffer that only the root uses may be `{}` elsewhere. An input may be the member's own
// place in the output.
class MINIMPI_PUBLIC Collectives {
 public:
  void barrier(const Limit& limit = {}) { perform({Collective::barrier}, limit); }
  Request<> ibarrier(const Limit& limit = {}) { return launch({Collective::barrier}, limit); }

  void broadcast(Output data, Rank root, const Limit& limit = {}) {
    perform({Collective::bcast, {}, data, root}, limit);
  }
  Request<> ibroadcast(Output data, Rank root, const Limit& limit = {}) {
    return launch({Collective::bcast, {}, data, root}, limit);
  }

  // Equal blocks, side by side in order of rank.

  void gather(Input own, Output all, Rank root, const Limit& limit = {}) {
    perform({Collective::gather, own, all, root}, limit);
  }
  Request<> igather(LastingInput own, Output all, Rank root, const Limit& limit = {}) {
    return launch({Collective::gather, own, all, root}, limit);
  }
  void scatter(Input all, Output own, Rank root, const Limit& limit = {}) {
    perform({Collective::scatter, all, own, root}, limit);
  }
  Request<> iscatter(LastingInput all, Output own, Rank root, const Limit& limit = {}) {
    return launch({Collective::scatter, all, own, root}, limit);
  }
  void allgather(Input own, Output all, const Limit& limit = {}) {
    perform({Collective::allgather, own, all}, limit);
  }
  Request<> iallgather(LastingInput own, Output all, const Limit& limit = {}) {
    return launch({Collective::allgather, own, all}, limit);
  }
  void alltoall(Input out, Output in, const Limit& limit = {}) {
    perform({Collective::alltoall, out, in}, limit);
  }
  Request<> ialltoall(LastingInput out, Output in, const Limit& limit = {}) {
    return launch({Collective::alltoall, out, in}, limit);
  }

  // A buffer for each member.

  void gatherv(Input own, const Outputs& all, Rank root, const Limit& limit = {}) {
    perform({.kind = Collective::gatherv, .send = own, .root = root, .recv_blocks = &all}, limit);
  }
  Request<> igatherv(LastingInput own, const Outputs& all, Rank root, const Limit& limit = {}) {
    return launch({.kind = Collective::gatherv, .send = own, .root = root, .recv_blocks = &all},
                  limit);
  }
  void scatterv(const Inputs& all, Output own, Rank root, const Limit& limit = {}) {
    perform({.kind = Collective::scatterv, .recv = own, .root = root, .send_blocks = &all}, limit);
  }
  Request<> iscatterv(const Inputs& all, Output own, Rank root, const Limit& limit = {}) {
    return launch({.kind = Collective::scatterv, .recv = own, .root = root, .send_blocks = &all},
                  limit);
  }
  void allgatherv(Input own, const Outputs& all, const Limit& limit = {}) {
    perform({.kind = Collective::allgatherv, .send = own, .recv_blocks = &all}, limit);
  }
  Request<> iallgatherv(LastingInput own, const Outputs& all, const Limit& limit = {}) {
    return launch({.kind = Collective::allgatherv, .send = own, .recv_blocks = &all}, limit);
  }
  void alltoallv(const Inputs& out, const Outputs& in, const Limit& limit = {}) {
    perform({.kind = Collective::alltoallv, .send_blocks = &out, .recv_blocks = &in}, limit);
  }
  Request<> ialltoallv(const Inputs& out, const Outputs& in, const Limit& limit = {}) {
    return launch({.kind = Collective::alltoallv, .send_blocks = &out, .recv_blocks = &in}, limit);
  }

  // Reductions, element by element. With one buffer they work in place.

  template <Readable In, ResultFor<In> Out, OperationFor<In> Function>
  void allreduce(In&& in, Out&& out, Function op, const Limit& limit = {}) {
    perform<In>({Collective::allreduce, in, out}, op, limit);
  }
  template <Lasting In, ResultFor<In> Out, OperationFor<In> Function>
  Request<> iallreduce(In&& in, Out&& out, Function op, const Limit& limit = {}) {
    return launch<In>({Collective::allreduce, in, out}, op, limit);
  }
  template <Writable Data, OperationFor<Data> Function>
  void allreduce(Data&& data, Function op, const Limit& limit = {}) {
    allreduce(data, data, op, limit);
  }
  template <Writable Data, OperationFor<Data> Function>
  Request<> iallreduce(Data&& data, Function op, const Limit& limit = {}) {
    return iallreduce(data, data, op, limit);
  }

  // Only the root's buffer is written.
  template <Readable In, ResultFor<In> Out, OperationFor<In> Function>
  void reduce(In&& in, Out&& out, Function op, Rank root, const Limit& limit = {}) {
    perform<In>({Collective::reduce, in, out, root}, op, limit);
  }
  template <Lasting In, ResultFor<In> Out, OperationFor<In> Function>
  Request<> ireduce(In&& in, Out&& out, Function op, Rank root, const Limit& limit = {}) {
    return launch<In>({Collective::reduce, in, out, root}, op, limit);
  }
  template <Writable Data, OperationFor<Data> Function>
  void reduce(Data&& data, Function op, Rank root, const Limit& limit = {}) {
    reduce(data, data, op, root, limit);
  }
  template <Writable Data, OperationFor<Data> Function>
  Request<> ireduce(Data&& data, Function op, Rank root, const Limit& limit = {}) {
    return ireduce(data, data, op, root, limit);
  }

  // Rank r gets the reduction over ranks 0 to r.
  template <Writable Data, OperationFor<Data> Function>
  void scan(Data&& data, Function op, const Limit& limit = {}) {
    perform<Data>({Collective::scan, data, data}, op, limit);
  }
  template <Writable Data, OperationFor<Data> Function>
  Request<> iscan(Data&& data, Function op, const Limit& limit = {}) {
    return launch<Data>({Collective::scan, data, data}, op, limit);
  }
  // Over the ranks before r. Rank 0 keeps what `out` held, which should be the identity.
  template <Readable In, ResultFor<In> Out, OperationFor<In> Function>
  void exclusive_scan(In&& in, Out&& out, Function op, const Limit& limit = {}) {
    perform<In>({Collective::exscan, in, out}, op, limit);
  }
  template <Lasting In, ResultFor<In> Out, OperationFor<In> Function>
  Request<> iexclusive_scan(In&& in, Out&& out, Function op, const Limit& limit = {}) {
    return launch<In>({Collective::exscan, in, out}, op, limit);
  }

  // Rank r gets block r of the result: an equal share, or `counts[r]` elements.
  template <Readable In, ResultFor<In> Out, OperationFor<In> Function>
  void reduce_scatter(In&& in, Out&& own, Function op, const Limit& limit = {}) {
    perform<In>({Collective::reduce_scatter_block, in, own}, op, limit);
  }
  template <Lasting In, ResultFor<In> Out, OperationFor<In> Function>
  Request<> ireduce_scatter(In&& in, Out&& own, Function op, const Limit& limit = {}) {
    return launch<In>({Collective::reduce_scatter_block, in, own}, op, limit);
  }
  template <Readable In, ResultFor<In> Out, OperationFor<In> Function>
  void reduce_scatterv(In&& in, Out&& own, std::span<const std::size_t> counts, Function op,
                       const Limit& limit = {}) {
    perform<In>({.kind = Collective::reduce_scatter, .send = in, .recv = own, .counts = counts}, op,
                limit);
  }
  template <Lasting In, ResultFor<In> Out, OperationFor<In> Function>
  Request<> ireduce_scatterv(In&& in, Out&& own, std::span<const std::size_t> counts, Function op,
                             const Limit& limit = {}) {
    return launch<In>(
        {.kind = Collective::reduce_scatter, .send = in, .recv = own, .counts = counts}, op, limit);
  }

  // A collective of your own, with the same limits and failure handling as the others.
  void run(const UserAlgorithm& algorithm, const Limit& limit = {}) {
    perform({.algorithm = &algorithm}, limit);
  }
  Request<> start(const UserAlgorithm& algorithm, const Limit& limit = {}) {
    return launch({.algorithm = &algorithm}, limit);
  }

 protected:
  Collectives() = default;
  explicit Collectives(std::shared_ptr<embed::GroupState> state) : state_(std::move(state)) {}

  // Throws if the group is empty.
  embed::GroupState& state() const;
  void perform(const detail::Arguments& arguments, const Limit& limit);
  Request<> launch(const detail::Arguments& arguments, const Limit& limit);

  std::shared_ptr<embed::GroupState> state_;

 private:
  template <class Buffer, class Function>
  void perform(detail::Arguments&& arguments, Function& op, const Limit& limit) {
    const auto reduction = detail::reduction_of<detail::ElementOf<Buffer>>(std::move(op));
    arguments.reduction = &reduction;
    perform(arguments, limit);
  }
  template <class Buffer, class Function>
  Request<> launch(detail::Arguments&& arguments, Function& op, const Limit& limit) {
    const auto reduction = detail::reduction_of<detail::ElementOf<Buffer>>(std::move(op));
    arguments.reduction = &reduction;
    return launch(arguments, limit);
  }
};

}  // namespace minimpi
