// Collectives in their blocking, nonblocking and persistent forms.

#include <optional>

#include "program.hpp"

namespace random_program {
namespace {

enum class Kind {
  barrier,
  bcast,
  gather,
  scatter,
  allgather,
  alltoall,
  // The reductions.
  reduce,
  allreduce,
  reduce_scatter,
  scan,
  exscan,
};

// Each rank has a send buffer and a receive buffer, with a block in each for every rank.
class Collective : public std::enable_shared_from_this<Collective> {
 public:
  explicit Collective(Program& program) : program_(program) {
    const BlockLayout size = program.some_size(harness::kLongestContent / 2 / blocks_);
    if (kind_ >= Kind::reduce) {
      send_layout_ = receive_layout_ = {.pieces = size.bytes() / 8, .piece_bytes = 8};
    } else {
      send_layout_ = program.some_layout(size);
      receive_layout_ = program.some_layout(size);
    }
  }

  void plan_round() {
    const auto self = shared_from_this();
    program_.at(program_.now(), [self] {
      if (self->comm_->rank >= 0) self->start();
    });
    program_.at(program_.some_time_after(program_.now()), [self] {
      if (self->comm_->rank >= 0) self->finish();
      if (--self->rounds_left_ > 0) self->plan_round();
    });
  }

 private:
  bool has_many_blocks() const {
    return (kind_ >= Kind::gather && kind_ <= Kind::alltoall) || kind_ == Kind::reduce_scatter;
  }

  std::string_view block_from(int sender, int block) const {
    return content(operation_, sender, 1000 * rounds_left_ + block, send_layout_.bytes());
  }

  std::string sum_of(int senders, int block) const {
    return harness::sum_of_contents(operation_, senders, 1000 * rounds_left_ + block,
                                    send_layout_.bytes());
  }

  void start() {
    const bool first_round = !sent_;
    if (first_round) {
      sent_.emplace(send_layout_, blocks_);
      received_.emplace(receive_layout_, blocks_);
    }
    for (int block = 0; block < blocks_; ++block)
      sent_->fill(block, block_from(comm_->rank, block));
    if (in_place_) received_->fill(0, block_from(comm_->rank, 0));
    if (first_round) call();
    if (form_ == Form::persistent) MPI_Start(request_.data());
    if (form_ == Form::blocking) check();
  }

  template <class... Arguments>
  void in_form(auto blocking, auto nonblocking, auto persistent, Arguments... arguments) {
    if (form_ == Form::blocking) {
      blocking(arguments..., comm_->handle);
    } else if (form_ == Form::nonblocking) {
      nonblocking(arguments..., comm_->handle, &request_.emplace_back());
    } else {
      persistent(arguments..., comm_->handle, MPI_INFO_NULL, &request_.emplace_back());
    }
  }

  void call() {
    const auto moving = [&](auto blocking, auto nonblocking, auto persistent, auto... root) {
      in_form(blocking, nonblocking, persistent, sent_->data(), sent_->count(), sent_->type(),
              received_->data(), received_->count(), received_->type(), root...);
    };
    const auto reducing = [&](auto blocking, auto nonblocking, auto persistent, auto... root) {
      in_form(blocking, nonblocking, persistent, in_place_ ? MPI_IN_PLACE : sent_->data(),
              received_->data(), send_layout_.pieces, MPI_UINT64_T, MPI_SUM, root...);
    };
    CheckedBuffer& broadcast = comm_->rank == root_ ? *sent_ : *received_;
    switch (kind_) {
      case Kind::barrier:
        return in_form(MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init);
      case Kind::bcast:
        return in_form(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, broadcast.data(), broadcast.count(),
                       broadcast.type(), root_);
      case Kind::gather:
        return moving(MPI_Gather, MPI_Igather, MPI_Gather_init, root_);
      case Kind::scatter:
        return moving(MPI_Scatter, MPI_Iscatter, MPI_Scatter_init, root_);
      case Kind::allgather:
        return moving(MPI_Allgather, MPI_Iallgather, MPI_Allgather_init);
      case Kind::alltoall:
        return moving(MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init);
      case Kind::reduce:
        return reducing(MPI_Reduce, MPI_Ireduce, MPI_Reduce_init, root_);
      case Kind::allreduce:
        return reducing(MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init);
      case Kind::reduce_scatter:
        return reducing(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block,
                        MPI_Reduce_scatter_block_init);
      case Kind::scan:
        return reducing(MPI_Scan, MPI_Iscan, MPI_Scan_init);
      case Kind::exscan:
        return reducing(MPI_Exscan, MPI_Iexscan, MPI_Exscan_init);
    }
  }

  void expect_result() {
    const int rank = comm_->rank;
    const auto expect_from_each = [&](int block) {
      for (int from = 0; from < comm_->size; ++from)
        received_->expect(from, block_from(from, block));
    };
    if (kind_ == Kind::bcast && rank != root_) received_->expect(0, block_from(root_, 0));
    if (kind_ == Kind::scatter) received_->expect(0, block_from(root_, rank));
    if (kind_ == Kind::allgather || (kind_ == Kind::gather && rank == root_)) expect_from_each(0);
    if (kind_ == Kind::alltoall) expect_from_each(rank);
    if (kind_ == Kind::allreduce || (kind_ == Kind::reduce && rank == root_)) {
      received_->expect(0, sum_of(comm_->size, 0));
    }
    if (kind_ == Kind::reduce_scatter) received_->expect(0, sum_of(comm_->size, rank));
    if (kind_ == Kind::scan) received_->expect(0, sum_of(rank + 1, 0));
    // On rank 0 the result is undefined.
    if (kind_ == Kind::exscan) {
      rank > 0 ? received_->expect(0, sum_of(rank, 0)) : received_->fill(0, block_from(0, 0));
    }
  }

  void check() {
    expect_result();
    program_.require(received_->check_and_clear(), operation_, "a collective's result is right");
    program_.require(sent_->check_and_clear(), operation_, "a collective leaves its input alone");
  }

  void finish() {
    if (form_ == Form::blocking) return;
    program_.complete(request_);
    check();
    if (form_ == Form::persistent && rounds_left_ == 1) MPI_Request_free(request_.data());
  }

  // The plan, which is the same on every rank.
  Program& program_;
  const int operation_ = program_.new_operation();
  const std::shared_ptr<Communicator> comm_ = program_.some_communicator();
  const Kind kind_ = static_cast<Kind>(program_.below(static_cast<int>(Kind::exscan) + 1));
  const Form form_ = program_.one_of({Form::blocking, Form::nonblocking, Form::persistent});
  const int root_ = program_.below(comm_->size);
  const bool in_place_ = (kind_ == Kind::allreduce || kind_ == Kind::scan) && program_.one_in(2);
  const int blocks_ = has_many_blocks() ? comm_->size : 1;
  int rounds_left_ = form_ == Form::persistent ? 1 + program_.below(3) : 1;
  BlockLayout send_layout_{};
  BlockLayout receive_layout_{};

  // This rank's part.
  std::optional<CheckedBuffer> sent_;
  std::optional<CheckedBuffer> received_;
  std::vector<MPI_Request> request_;  // at most one
};

}  // namespace

void plan_collective(Program& program) { std::make_shared<Collective>(program)->plan_round(); }

}  // namespace random_program
