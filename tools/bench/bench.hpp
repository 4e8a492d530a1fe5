#pragma once

// The harness of a benchmark that is plain MPI and C++17, so that it builds against any MPI.
// A file in cases/ declares a Topic, whose function adds cases:
//
//   const bench::Topic barriers{[](bench::Cases& cases) {
//     cases.add("collective/barrier/0", [](bench::Batch& batch) {
//       batch.time([] { MPI_Barrier(MPI_COMM_WORLD); });
//     });
//   }};

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;

// "8", "4K" or "16M", for the last part of a case's name.
std::string size_name(std::size_t bytes);

// Bytes that depend on the seed and on their position, and the test for them.
void fill(void* data, std::size_t bytes, std::uint64_t seed);
bool holds(const void* data, std::size_t bytes, std::uint64_t seed);
// Reads every byte, as a program that uses a result does.
void read(const void* data, std::size_t bytes);

double seconds_now();

// One short measurement. Every rank runs the case's function once for each batch: it sets up,
// calls time() or time_each() once, and checks what it received.
class Batch {
 public:
  virtual ~Batch() = default;

  int rank = 0;            // in MPI_COMM_WORLD
  int size = 0;            // of MPI_COMM_WORLD
  std::uint64_t seed = 0;  // the same on all ranks and new in each batch, so stale data fails

  // Page-aligned memory whose pages exist. Its contents are left over from earlier batches.
  template <class T = unsigned char>
  T* buffer(std::size_t count) {
    return static_cast<T*>(allocate(count * sizeof(T)));
  }

  // Repeats `step` equally often on all ranks, to warm up and then for a few milliseconds. The
  // result is the slowest rank's time for one of the `operations` that a step holds.
  template <class Step>
  void time(Step step, int operations = 1) {
    measure(operations, [&](long steps) {
      const double start = seconds_now();
      for (long i = 0; i < steps; ++i) step();
      return seconds_now() - start;
    });
  }

  // As time(), with `prepare` called off the clock before each step, for instance to cool caches.
  template <class Prepare, class Step>
  void time_each(Prepare prepare, Step step, int operations = 1) {
    measure(operations, [&](long steps) {
      double total = 0;
      for (long i = 0; i < steps; ++i) {
        prepare();
        const double start = seconds_now();
        step();
        total += seconds_now() - start;
      }
      return total;
    });
  }

  // Ends the job, naming the case, unless the result is right.
  virtual void check(bool right) = 0;

 private:
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void measure(int operations, const std::function<double(long steps)>& repeat) = 0;
};

// Named "set/family/size". Each set and each family gets a mean of its own.
struct Case {
  std::string name;
  std::function<void(Batch&)> run;
};

struct Cases {
  int ranks = 0;  // in the job; a topic adds only the cases that suit it
  std::vector<Case> list;

  void add(std::string name, std::function<void(Batch&)> run) {
    list.push_back({std::move(name), std::move(run)});
  }
};

struct Topic {
  using Function = void (*)(Cases&);
  explicit Topic(Function add_cases) { all().push_back(add_cases); }
  static std::vector<Function>& all();
};

}  // namespace bench
