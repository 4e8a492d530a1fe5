#include "program.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <thread>

namespace random_program {

Program::Program(unsigned seed) : seed_(seed), random_(seed) {
  MPI_Comm_dup(MPI_COMM_WORLD, &without_wildcards_.handle);
  for (int made = 0; made < 4; ++made) communicators_.push_back(new_communicator());
}

void Program::run(int steps) {
  for (; step_ < steps || !agenda_.empty(); ++step_) {
    if (step_ < steps) plan_operation();
    while (!agenda_.empty() && agenda_.begin()->first == step_) {
      agenda_.extract(agenda_.begin()).mapped()();
    }
  }
}

void Program::plan_operation() {
  const int draw = below(100);
  if (draw < 55) return plan_messages(*this);
  if (draw < 60) return plan_shift(*this);
  if (draw < 65) return plan_cancelled_send(*this);
  if (draw < 70) return plan_cancelled_receive(*this);
  if (draw < 90) return plan_collective(*this);
  if (draw < 98) return plan_pause();
  // The old one is freed by the last operation that uses it.
  const int replaced = below(static_cast<int>(communicators_.size()));
  communicators_[replaced] = new_communicator();
}

// One rank stays outside MPI, asleep or computing, while its operations are under way.
void Program::plan_pause() {
  const int who = below(harness::size());
  const std::chrono::microseconds length(1 << below(12));
  const bool asleep = one_in(2);
  at(step_, [=] {
    if (who != harness::rank()) return;
    const auto end = std::chrono::steady_clock::now() + length;
    if (asleep) std::this_thread::sleep_until(end);
    while (std::chrono::steady_clock::now() < end) {
    }
  });
}

BlockLayout Program::some_size(int most_bytes) {
  if (one_in(16)) return {.pieces = 0, .piece_bytes = 1};
  const int power = 1 << below(std::bit_width(static_cast<unsigned>(most_bytes)));
  // Limits in a protocol tend to be at powers of two, or a header's length from one.
  const int wish = one_in(3) ? power + below(129) - 64 : power + below(power);
  const int bytes = std::clamp(wish, 1, most_bytes);
  const int pieces = one_in(3) ? 1 : 1 + below(std::min(bytes, 4000));
  return {.pieces = pieces, .piece_bytes = bytes / pieces};
}

BlockLayout Program::some_layout(BlockLayout size) {
  using enum BlockLayout::Type;
  size.type = one_of({bytes, bytes, bytes, resized, vector, backward_vector});
  size.gap = size.type == bytes ? 0 : below(10);
  return size;
}

std::shared_ptr<Communicator> Program::some_communicator() {
  return communicators_[below(static_cast<int>(communicators_.size()))];
}

// All ranks in their order, or some of them in any order.
std::shared_ptr<Communicator> Program::new_communicator() {
  auto made = std::make_shared<Communicator>();
  if (one_in(2)) {
    made->size = harness::size();
    MPI_Comm_dup(MPI_COMM_WORLD, &made->handle);
  } else {
    const int certain_member = below(harness::size());
    int own_color = MPI_UNDEFINED;
    int own_key = 0;
    for (int rank = 0; rank < harness::size(); ++rank) {
      if (one_in(4) && rank != certain_member) continue;
      ++made->size;
      const int key = below(100);
      if (rank == harness::rank()) own_color = 0, own_key = key;
    }
    MPI_Comm_split(MPI_COMM_WORLD, own_color, own_key, &made->handle);
  }
  if (made->handle != MPI_COMM_NULL) MPI_Comm_rank(made->handle, &made->rank);
  return made;
}

std::vector<MPI_Status> Program::complete(std::vector<MPI_Request>& requests) {
  const int count = static_cast<int>(requests.size());
  std::vector<MPI_Status> statuses(count);
  std::vector<MPI_Status> some(count);
  std::vector<int> indices(count);
  const int way = completions_++ % 7;
  for (int done = 0, found = 0; done < count; done += found) {
    indices[0] = done;
    found = 1;
    switch (way) {
      case 0:
        MPI_Waitall(count, requests.data(), statuses.data());
        return statuses;
      case 1:
        MPI_Testall(count, requests.data(), &found, statuses.data());
        if (found) return statuses;
        break;
      case 2:
        MPI_Wait(&requests[done], some.data());
        break;
      case 3:
        MPI_Test(&requests[done], &found, some.data());
        break;
      case 4:
        MPI_Waitany(count, requests.data(), indices.data(), some.data());
        break;
      case 5:
        MPI_Waitsome(count, requests.data(), &found, indices.data(), some.data());
        break;
      default:
        MPI_Testsome(count, requests.data(), &found, indices.data(), some.data());
    }
    for (int each = 0; each < found; ++each) statuses.at(indices[each]) = some[each];
  }
  return statuses;
}

void Program::require(bool holds, int operation, const char* what) const {
  if (holds) return;
  std::fprintf(stderr, "FIRST_SEED=%u: step %d, operation %d\n", seed_, step_, operation);
  harness::fail(__FILE__, __LINE__, what);
}

}  // namespace random_program
