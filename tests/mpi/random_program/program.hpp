#pragma once

// A random MPI program that is correct by construction.
//
// Every rank draws the same numbers, and so plans the same actions in the same order; in each
// action a rank does only its own part. An action may wait only for what comes before it in that
// order, or for the action right next to it, so the program cannot deadlock. Nothing holds the
// ranks in step, so many operations overlap and some ranks run far ahead of others.

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "../checked_buffer.hpp"

namespace random_program {

using harness::BlockLayout;
using harness::CheckedBuffer;
using harness::content;

struct Communicator {
  // The steps at which the latest planned send and receive between two ranks start.
  struct LatestStarts {
    int send = 0;
    int receive = 0;
  };

  ~Communicator() {
    if (handle != MPI_COMM_NULL) MPI_Comm_free(&handle);
  }

  MPI_Comm handle = MPI_COMM_NULL;  // null on a rank that is no member
  int rank = -1;
  int size = 0;
  std::map<std::pair<int, int>, LatestStarts> latest;  // by source and destination
};

enum class Form { blocking, nonblocking, persistent };

class Program {
 public:
  explicit Program(unsigned seed);

  // Plans one operation in each step, and carries out the actions that are due.
  void run(int steps);

  // For planning. Every rank must make the same calls.
  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int cases) { return below(cases) == 0; }
  template <class Choice>
  Choice one_of(std::initializer_list<Choice> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }
  // A number that no other operation has, for its tag and its content.
  int new_operation() { return ++operations_; }
  // Up to `most_bytes`, with every order of magnitude about as likely.
  BlockLayout some_size(int most_bytes);
  // The same pieces, laid out in some way.
  BlockLayout some_layout(BlockLayout size);
  std::shared_ptr<Communicator> some_communicator();
  std::shared_ptr<Communicator> new_communicator();
  int now() const { return step_; }
  int some_time_after(int step) { return step + (one_in(3) ? 0 : below(12)); }
  // Actions of one step run in the order in which they were planned.
  void at(int step, std::function<void()> action) { agenda_.emplace(step, std::move(action)); }

  // For actions. Completes the requests with one of MPI's many calls for that.
  std::vector<MPI_Status> complete(std::vector<MPI_Request>& requests);
  void require(bool holds, int operation, const char* what) const;
  // Like MPI_COMM_WORLD, but no receive on it has MPI_ANY_TAG.
  MPI_Comm without_wildcards() const { return without_wildcards_.handle; }

 private:
  void plan_operation();
  void plan_pause();

  unsigned seed_;
  std::mt19937 random_;
  int step_ = 0;
  int operations_ = 0;
  int completions_ = harness::rank();
  Communicator without_wildcards_;
  std::vector<std::shared_ptr<Communicator>> communicators_;
  std::multimap<int, std::function<void()>> agenda_;
};

void plan_messages(Program& program);
void plan_shift(Program& program);
void plan_cancelled_send(Program& program);
void plan_cancelled_receive(Program& program);
void plan_collective(Program& program);

}  // namespace random_program
