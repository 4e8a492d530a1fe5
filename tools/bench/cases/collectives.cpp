// All 17 collectives, as three sets: blocking, nonblocking and persistent. A case's size is that of
// the longest buffer, so a block for one rank is a P-th of it, but at least one double. Reductions
// sum doubles, the root is rank 0, and calls follow each other with no barrier between them.
//
// A fourth set, "live", calls the blocking forms as programs do: it writes the input before each
// call and reads the result after, from buffers that start mid-line, and moves the root on. A
// fifth, "one-root", does the same with short calls whose root stays, so that ranks can run ahead.

#include <algorithm>
#include <set>

#include "../bench.hpp"

// Open MPI calls itself MPI 3.1, but has the persistent collectives: as an extension until 5.0.
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT_FORM(name) MPIX_##name##_init
#else
#define PERSISTENT_FORM(name) MPI_##name##_init
#endif

// Times the form that `run` asks for, with these arguments.
#define TIME_COLLECTIVE(name, nonblocking_name, ...)                                    \
  run.time([&] { MPI_##name(__VA_ARGS__); },                                            \
           [&](MPI_Request* request) { MPI_##nonblocking_name(__VA_ARGS__, request); }, \
           [&](MPI_Request* request) {                                                  \
             PERSISTENT_FORM(name)(__VA_ARGS__, MPI_INFO_NULL, request);                \
           })

namespace bench {
namespace {

enum class Form { blocking, nonblocking, persistent, live, one_root };

// One batch of one case. Element i of rank r's input is value(r, i), which sums exactly.
struct CollectiveRun {
  CollectiveRun(Batch& of, Form in_form, std::size_t bytes)
      : batch(of),
        form(in_form),
        rank(of.rank),
        size(of.size),
        length(static_cast<int>(bytes / sizeof(double))),
        block(std::max(length / size, 1)),
        counts(size, block),
        types(size, MPI_DOUBLE) {
    for (int peer = 0; peer < size; ++peer) {
      displs.push_back(peer * block);
      byte_displs.push_back(peer * block * static_cast<int>(sizeof(double)));
    }
  }

  double value(int of_rank, int index) const {
    return static_cast<int>(batch.seed % 65536) + generation_ + index + 0.25 * of_rank;
  }
  double sum(int ranks, int index) const { return ranks * (value(0, index) + 0.125 * (ranks - 1)); }

  double* input(int count) {
    input_ = {allocate(count), count};
    write_input();
    return input_.data;
  }
  double* output(int count) {
    output_ = {allocate(count), count};
    return output_.data;
  }
  // For a buffer that only the root needs.
  int at_root(int count) const { return rank == root || form == Form::live ? count : 1; }
  // The result is read on the ranks that get one.
  enum class Result { everywhere, at_root, in_input };

  template <class Blocking, class Nonblocking, class Persistent>
  void time(Blocking blocking, Nonblocking nonblocking, Persistent persistent) {
    if (form == Form::blocking) return batch.time(blocking);
    if (is_live()) {
      return batch.time([&] {
        if (form == Form::live) root = root + 1 == size ? 0 : root + 1;
        write_input();
        blocking();
        read_result();
      });
    }
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == Form::persistent) persistent(&request);
    const auto step = [&] {
      form == Form::persistent ? static_cast<void>(MPI_Start(&request)) : nonblocking(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    };
    batch.time(step);
    if (form != Form::persistent) return;
    // Each start must move the data anew.
    ++generation_;
    write_input();
    step();
    MPI_Request_free(&request);
  }

  // The data must be `first`, and then go up by `step`.
  void check(const double* data, int count, double first, double step = 1) const {
    int wrong = 0;
    for (int index = 0; index < count; ++index) wrong += data[index] != first + step * index;
    batch.check(wrong == 0);
  }
  void check_sum(const double* data, int count, int ranks, int first_index = 0) const {
    check(data, count, sum(ranks, first_index), ranks);
  }
  void check_blocks(const double* data, int first_index = 0) const {
    for (int peer = 0; peer < size; ++peer)
      check(data + displs[peer], block, value(peer, first_index));
  }

  Batch& batch;
  Form form;
  int rank;
  int size;
  int length;
  int block;
  std::vector<int> counts;
  std::vector<int> displs;
  std::vector<int> byte_displs;
  std::vector<MPI_Datatype> types;
  int root = 0;
  Result result = Result::everywhere;

 private:
  struct Doubles {
    double* data = nullptr;
    int count = 0;
  };

  bool is_live() const { return form == Form::live || form == Form::one_root; }
  double* allocate(int count) const {
    return batch.buffer<double>(count + 1) + (is_live() ? 1 : 0);
  }
  void write_input() const {
    if (result == Result::in_input && rank != root) return;
    const auto [data, count] = input_;
    const double first = value(rank, 0);
    for (int index = 0; index < count; ++index) data[index] = first + index;
  }
  void read_result() const {
    if (result == Result::at_root && rank != root) return;
    const auto [data, count] = result == Result::in_input ? input_ : output_;
    read(data, count * sizeof(double));
  }

  Doubles input_;
  Doubles output_;
  int generation_ = 0;
};

enum class Variant { plain, v, w };

void time_barrier(CollectiveRun& run) { TIME_COLLECTIVE(Barrier, Ibarrier, MPI_COMM_WORLD); }

void time_bcast(CollectiveRun& run) {
  double* data = run.input(run.length);
  run.result = CollectiveRun::Result::in_input;
  TIME_COLLECTIVE(Bcast, Ibcast, data, run.length, MPI_DOUBLE, run.root, MPI_COMM_WORLD);
  run.check(data, run.length, run.value(run.root, 0));
}

template <Variant variant>
void time_gather(CollectiveRun& run) {
  const double* in = run.input(run.block);
  run.result = CollectiveRun::Result::at_root;
  double* out = run.output(run.at_root(run.size * run.block));
  if constexpr (variant == Variant::plain) {
    TIME_COLLECTIVE(Gather, Igather, in, run.block, MPI_DOUBLE, out, run.block, MPI_DOUBLE,
                    run.root, MPI_COMM_WORLD);
  } else {
    TIME_COLLECTIVE(Gatherv, Igatherv, in, run.block, MPI_DOUBLE, out, run.counts.data(),
                    run.displs.data(), MPI_DOUBLE, run.root, MPI_COMM_WORLD);
  }
  if (run.rank == run.root) run.check_blocks(out);
}

template <Variant variant>
void time_scatter(CollectiveRun& run) {
  const double* in = run.input(run.at_root(run.size * run.block));
  double* out = run.output(run.block);
  if constexpr (variant == Variant::plain) {
    TIME_COLLECTIVE(Scatter, Iscatter, in, run.block, MPI_DOUBLE, out, run.block, MPI_DOUBLE,
                    run.root, MPI_COMM_WORLD);
  } else {
    TIME_COLLECTIVE(Scatterv, Iscatterv, in, run.counts.data(), run.displs.data(), MPI_DOUBLE, out,
                    run.block, MPI_DOUBLE, run.root, MPI_COMM_WORLD);
  }
  run.check(out, run.block, run.value(run.root, run.rank * run.block));
}

template <Variant variant>
void time_allgather(CollectiveRun& run) {
  const double* in = run.input(run.block);
  double* out = run.output(run.size * run.block);
  if constexpr (variant == Variant::plain) {
    TIME_COLLECTIVE(Allgather, Iallgather, in, run.block, MPI_DOUBLE, out, run.block, MPI_DOUBLE,
                    MPI_COMM_WORLD);
  } else {
    TIME_COLLECTIVE(Allgatherv, Iallgatherv, in, run.block, MPI_DOUBLE, out, run.counts.data(),
                    run.displs.data(), MPI_DOUBLE, MPI_COMM_WORLD);
  }
  run.check_blocks(out);
}

template <Variant variant>
void time_alltoall(CollectiveRun& run) {
  const double* in = run.input(run.size * run.block);
  double* out = run.output(run.size * run.block);
  const int* counts = run.counts.data();
  if constexpr (variant == Variant::plain) {
    TIME_COLLECTIVE(Alltoall, Ialltoall, in, run.block, MPI_DOUBLE, out, run.block, MPI_DOUBLE,
                    MPI_COMM_WORLD);
  } else if constexpr (variant == Variant::v) {
    TIME_COLLECTIVE(Alltoallv, Ialltoallv, in, counts, run.displs.data(), MPI_DOUBLE, out, counts,
                    run.displs.data(), MPI_DOUBLE, MPI_COMM_WORLD);
  } else {
    TIME_COLLECTIVE(Alltoallw, Ialltoallw, in, counts, run.byte_displs.data(), run.types.data(),
                    out, counts, run.byte_displs.data(), run.types.data(), MPI_COMM_WORLD);
  }
  run.check_blocks(out, run.rank * run.block);
}

void time_reduce(CollectiveRun& run) {
  const double* in = run.input(run.length);
  run.result = CollectiveRun::Result::at_root;
  double* out = run.output(run.at_root(run.length));
  TIME_COLLECTIVE(Reduce, Ireduce, in, out, run.length, MPI_DOUBLE, MPI_SUM, run.root,
                  MPI_COMM_WORLD);
  if (run.rank == run.root) run.check_sum(out, run.length, run.size);
}

void time_allreduce(CollectiveRun& run) {
  const double* in = run.input(run.length);
  double* out = run.output(run.length);
  TIME_COLLECTIVE(Allreduce, Iallreduce, in, out, run.length, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  run.check_sum(out, run.length, run.size);
}

template <Variant variant>
void time_reduce_scatter(CollectiveRun& run) {
  const double* in = run.input(run.size * run.block);
  double* out = run.output(run.block);
  if constexpr (variant == Variant::plain) {
    TIME_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, in, out, run.block, MPI_DOUBLE,
                    MPI_SUM, MPI_COMM_WORLD);
  } else {
    TIME_COLLECTIVE(Reduce_scatter, Ireduce_scatter, in, out, run.counts.data(), MPI_DOUBLE,
                    MPI_SUM, MPI_COMM_WORLD);
  }
  run.check_sum(out, run.block, run.size, run.rank * run.block);
}

void time_scan(CollectiveRun& run) {
  const double* in = run.input(run.length);
  double* out = run.output(run.length);
  TIME_COLLECTIVE(Scan, Iscan, in, out, run.length, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  run.check_sum(out, run.length, run.rank + 1);
}

void time_exscan(CollectiveRun& run) {
  const double* in = run.input(run.length);
  double* out = run.output(run.length);
  TIME_COLLECTIVE(Exscan, Iexscan, in, out, run.length, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (run.rank != 0) run.check_sum(out, run.length, run.rank);
}

void add_collective_set(Cases& cases, const std::string& set, Form form,
                        const std::vector<std::size_t>& sizes) {
  using Timer = void (*)(CollectiveRun&);
  const auto add = [&](const char* name, Timer timer, std::size_t bytes) {
    cases.add(set + "/" + name + "/" + size_name(bytes), [=](Batch& batch) {
      CollectiveRun run(batch, form, bytes);
      timer(run);
    });
  };
  const std::pair<const char*, Timer> timers[] = {
      {"bcast", time_bcast},
      {"gather", time_gather<Variant::plain>},
      {"gatherv", time_gather<Variant::v>},
      {"scatter", time_scatter<Variant::plain>},
      {"scatterv", time_scatter<Variant::v>},
      {"allgather", time_allgather<Variant::plain>},
      {"allgatherv", time_allgather<Variant::v>},
      {"alltoall", time_alltoall<Variant::plain>},
      {"alltoallv", time_alltoall<Variant::v>},
      {"alltoallw", time_alltoall<Variant::w>},
      {"reduce", time_reduce},
      {"allreduce", time_allreduce},
      {"reduce_scatter_block", time_reduce_scatter<Variant::plain>},
      {"reduce_scatter", time_reduce_scatter<Variant::v>},
      {"scan", time_scan},
      {"exscan", time_exscan},
  };
  if (form != Form::live && form != Form::one_root) add("barrier", time_barrier, 0);
  const std::set<std::string> rooted = {"bcast", "gather", "scatter", "reduce"};
  for (const auto& [name, timer] : timers) {
    if (form == Form::one_root && rooted.count(name) == 0) continue;
    for (const std::size_t bytes : sizes) add(name, timer, bytes);
  }
}

const Topic collectives{[](Cases& cases) {
  const std::vector<std::size_t> round = {8, 256, 4 * KiB, 64 * KiB, MiB, 16 * MiB};
  add_collective_set(cases, "collective", Form::blocking, round);
  add_collective_set(cases, "nonblocking", Form::nonblocking, round);
  add_collective_set(cases, "persistent", Form::persistent, round);
  // Most lie just past a size at which minimpi changes its method.
  add_collective_set(cases, "live", Form::live, {40, 1032, 4104, 16392, 262152, 3000000});
  add_collective_set(cases, "one-root", Form::one_root, {8, 256, 1000});
}};

}  // namespace
}  // namespace bench
