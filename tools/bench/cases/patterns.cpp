// The shapes of real programs. Every byte is written just before it is sent and checked just after
// it arrives, and a step ends only when its data has arrived. Most shapes also compute between
// their messages, which shows whether a message moves while its rank is outside MPI.

#include <algorithm>
#include <array>

#include "../bench.hpp"
#include "compute.hpp"

namespace bench {
namespace {

// One batch of one shape, with messages of one size.
class Shape {
 public:
  Shape(Batch& batch, std::size_t bytes)
      : batch_(batch),
        rank_(batch.rank),
        size_(batch.size),
        next_((rank_ + 1) % size_),
        previous_((rank_ + size_ - 1) % size_),
        partner_((rank_ ^ 1) < size_ ? rank_ ^ 1 : MPI_PROC_NULL),
        bytes_(bytes),
        count_(static_cast<int>(bytes)),
        out_(batch.buffer(2 * bytes)),
        in_(batch.buffer(2 * bytes)),
        seed_(batch.seed) {}

  // In each pair of ranks: three sends, both compute, one reply.
  void burst() {
    time([&] {
      pass_in_pair(0, 3);
      compute(burst_work);
      pass_in_pair(1, 1);
    });
  }

  // In each pair: four sends one way, both compute, four sends back, both compute.
  void bursts() {
    time([&] {
      for (const int sender : {0, 1}) {
        pass_in_pair(sender, 4);
        compute(burst_work);
      }
    });
  }

  // In each pair, one rank computes between MPI_Isend and MPI_Wait. The other computes once it has
  // the data, and then says so. They work at the same time only if the message moves by itself.
  void overlap() {
    const std::size_t work = std::max<std::size_t>(100, 250 * bytes_ / MiB);
    time([&] {
      if (rank_ % 2 == 0) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Isend(written(0), count_, MPI_BYTE, partner_, 0, MPI_COMM_WORLD, &request);
        compute(work);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Recv(nullptr, 0, MPI_BYTE, partner_, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      } else {
        receive(partner_);
        compute(work);
        MPI_Send(nullptr, 0, MPI_BYTE, partner_, 0, MPI_COMM_WORLD);
      }
    });
  }

  // Rank 0 gives the next task to whichever worker has answered. The time is that of one task.
  void workers() {
    const int tasks = 16 * (size_ - 1);
    time([&] { rank_ == 0 ? hand_out(tasks) : work_until_stopped(); }, tasks);
  }

  void ring() {
    time([&] {
      MPI_Sendrecv(written(0), count_, MPI_BYTE, next_, 0, in_, count_, MPI_BYTE, previous_, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      expect(0, previous_, 0);
    });
  }

  // An iteration of a solver: a halo for each of two neighbours, and then a dot product.
  void halo() {
    time([&] { iterate(0); });
  }

  // The same, with the interior computed while the halos travel.
  void stencil() {
    time([&] { iterate(20 + 500 * bytes_ / MiB); });
  }

  void allreduce() {
    const int length = count_ / static_cast<int>(sizeof(double));
    double* const terms = batch_.buffer<double>(length);
    double* const sums = batch_.buffer<double>(length);
    time([&] {
      const int first = static_cast<int>(seed_ % 65536);
      for (int i = 0; i < length; ++i) terms[i] = first + i + rank_;
      MPI_Allreduce(terms, sums, length, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
      int wrong = 0;
      for (int i = 0; i < length; ++i) wrong += sums[i] != size_ * (first + i) + sum_of_ranks();
      right_ &= wrong == 0;
    });
  }

  // The size is that of the block for one rank.
  void alltoall() {
    out_ = batch_.buffer(size_ * bytes_);
    in_ = batch_.buffer(size_ * bytes_);
    time([&] {
      for (int peer = 0; peer < size_; ++peer) written(peer);
      MPI_Alltoall(out_, count_, MPI_BYTE, in_, count_, MPI_BYTE, MPI_COMM_WORLD);
      for (int peer = 0; peer < size_; ++peer) expect(peer, peer, rank_);
    });
  }

 private:
  static constexpr std::size_t burst_work = 135;
  static constexpr int stop_tag = 30000;

  template <class Step>
  void time(Step step, int operations = 1) {
    batch_.time(
        [&] {
          ++seed_;
          step();
        },
        operations);
    batch_.check(right_);
  }

  // A message's bytes depend on the step, on its sender, and on its number within the step.
  std::uint64_t seed_of(int sender, int number) const {
    return (seed_ * 1024 + static_cast<unsigned>(sender)) * 1024 + static_cast<unsigned>(number);
  }
  const unsigned char* written(int block) {
    fill(out_ + block * bytes_, bytes_, seed_of(rank_, block));
    return out_ + block * bytes_;
  }
  void expect(int block, int sender, int number) {
    right_ &= holds(in_ + block * bytes_, bytes_, seed_of(sender, number));
  }

  // The tag is the message's number.
  void send(int to, int number) {
    fill(out_, bytes_, seed_of(rank_, number));
    MPI_Send(out_, count_, MPI_BYTE, to, number, MPI_COMM_WORLD);
  }
  MPI_Status receive(int from) {
    MPI_Status status;
    MPI_Recv(in_, count_, MPI_BYTE, from, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG != stop_tag) expect(0, status.MPI_SOURCE, status.MPI_TAG);
    return status;
  }

  // From the even rank of each pair if `sender` is 0, else from the odd one.
  void pass_in_pair(int sender, int messages) {
    for (int number = 0; number < messages && partner_ != MPI_PROC_NULL; ++number) {
      rank_ % 2 == sender ? send(partner_, number) : static_cast<void>(receive(partner_));
    }
  }

  void hand_out(int tasks) {
    int given = 0;
    for (int worker = 1; worker < size_; ++worker) send(worker, given++);
    for (int answered = 0; answered < tasks; ++answered) {
      const int worker = receive(MPI_ANY_SOURCE).MPI_SOURCE;
      if (given < tasks) send(worker, given++);
    }
    for (int worker = 1; worker < size_; ++worker)
      MPI_Send(nullptr, 0, MPI_BYTE, worker, stop_tag, MPI_COMM_WORLD);
  }
  void work_until_stopped() {
    for (int task = receive(0).MPI_TAG; task != stop_tag; task = receive(0).MPI_TAG) send(0, task);
  }

  void iterate(std::size_t interior_work) {
    std::array<MPI_Request, 4> requests{};
    MPI_Irecv(in_, count_, MPI_BYTE, previous_, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(in_ + bytes_, count_, MPI_BYTE, next_, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(written(0), count_, MPI_BYTE, next_, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(written(1), count_, MPI_BYTE, previous_, 1, MPI_COMM_WORLD, &requests[3]);
    compute(interior_work);
    MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
    expect(0, previous_, 0);
    expect(1, next_, 1);

    const int term = static_cast<int>(seed_ % 65536);
    double product = term + rank_;
    MPI_Allreduce(MPI_IN_PLACE, &product, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    right_ &= product == size_ * term + sum_of_ranks();
  }

  int sum_of_ranks() const { return size_ * (size_ - 1) / 2; }

  Batch& batch_;
  int rank_;
  int size_;
  int next_;
  int previous_;
  int partner_;  // the last rank of an odd number has none, and only computes
  std::size_t bytes_;
  int count_;
  unsigned char* out_;
  unsigned char* in_;
  std::uint64_t seed_;
  bool right_ = true;
};

const Topic patterns{[](Cases& cases) {
  if (cases.ranks < 2) return;
  const auto family = [&](const std::string& name, void (Shape::*shape)(),
                          const std::vector<std::size_t>& sizes) {
    for (const std::size_t bytes : sizes) {
      cases.add("patterns/" + name + "/" + size_name(bytes),
                [=](Batch& batch) { (Shape(batch, bytes).*shape)(); });
    }
  };
  family("burst", &Shape::burst, {256, 4 * KiB});
  family("bursts", &Shape::bursts, {256, 4 * KiB});
  family("overlap", &Shape::overlap, {64 * KiB, 512 * KiB, 4 * MiB});
  family("workers", &Shape::workers, {8, 256, 4 * KiB});
  family("ring", &Shape::ring, {256, 4 * KiB, 64 * KiB});
  family("halo", &Shape::halo, {256, 4 * KiB, 64 * KiB, MiB});
  family("stencil", &Shape::stencil, {4 * KiB, 256 * KiB});
  family("allreduce", &Shape::allreduce, {256, 4 * KiB, 64 * KiB});
  family("alltoall", &Shape::alltoall, {256, 4 * KiB, 64 * KiB});
}};

}  // namespace
}  // namespace bench
