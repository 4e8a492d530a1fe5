// Runs the chosen cases in turn, a short batch each, so that a disturbance touches all alike.
// Prints a line for each case and distance: name, distance, median microseconds, batches.
// Under compare.py it instead sleeps until it is told which case to run.

#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>
#include <random>

#include "bench.hpp"
#include "distance.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(Usage: LAUNCHER -n RANKS minimpi-bench [OPTION]... [PATTERN]...
Times the cases whose names match a shell pattern, such as 'p2p/*'; without one, all of them.
  --list          print the names and stop
  --seconds S     start no new pass over the cases after this long (default 2)
  --batches N     stop sooner, once each case has N batches at one distance (default 9)
  --batch-ms MS   the length of a batch (default 2)
  --far-ns NS     cores are far when a cache line takes this long between them (default 120)
  --serve FOLDER  each rank reads names from the pipe FOLDER/RANK; times go to FOLDER/answers
With BENCH_THREAD_MULTIPLE in the environment, it asks MPI for that thread level.
)";

struct Options {
  bool list = false;
  double seconds = 2;
  double batches = 9;
  double batch_ms = 2;
  double far_ns = 120;
  std::string pipes;
  std::vector<std::string> patterns;

  bool parse(const std::vector<std::string>& words) {
    const std::map<std::string, double*> numbers = {{"--seconds", &seconds},
                                                    {"--batches", &batches},
                                                    {"--batch-ms", &batch_ms},
                                                    {"--far-ns", &far_ns}};
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (const auto number = numbers.find(*word); number != numbers.end()) {
        if (++word == words.end()) return false;
        char* end = nullptr;
        *number->second = std::strtod(word->c_str(), &end);
        if (word->empty() || *end != '\0' || !(*number->second >= 0)) return false;
      } else if (*word == "--serve") {
        if (++word == words.end()) return false;
        pipes = *word;
      } else if (*word == "--list") {
        list = true;
      } else if (word->rfind('-', 0) == 0) {
        return false;
      } else {
        patterns.push_back(*word);
      }
    }
    return true;
  }

  bool selects(const std::string& name) const {
    const auto matches = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    return patterns.empty() || std::any_of(patterns.begin(), patterns.end(), matches);
  }
};

struct Record {
  Case subject;
  long steps = 0;  // in one batch; 0 until calibrated
  std::map<Distance, std::vector<double>> microseconds = {};
};

double slowest(double seconds) {
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

// Has every pair of ranks connect, and touch the memory that an MPI keeps for them, so that no case
// pays for what happens once in a job.
void warm_up(int rank, int size) {
  std::vector<char> out(2 * MiB);
  std::vector<char> in(out.size());
  for (const int bytes : {2 << 20, 200 << 10, 4 << 10}) {
    for (int shift = 1; shift < size; ++shift) {
      MPI_Sendrecv(out.data(), bytes, MPI_BYTE, (rank + shift) % size, 0, in.data(), bytes,
                   MPI_BYTE, (rank + size - shift) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  for (int root = 0; root < size; ++root)
    MPI_Bcast(in.data(), 2 << 20, MPI_BYTE, root, MPI_COMM_WORLD);
}

class Runner final : public Batch {
 public:
  Runner(int world_rank, int world_size, const Options& options)
      : options_(options), probe_(world_rank, world_size, options.far_ns) {
    rank = world_rank;
    size = world_size;
    warm_up(rank, size);
  }

  void run_passes(std::vector<Record>& records) {
    const double start = seconds_now();
    const auto finished = [&](const Record& record) { return has_enough(record); };
    do {
      for (Record& record : records) {
        if (!finished(record)) run_batch(record);
      }
    } while (slowest(seconds_now() - start) < options_.seconds &&
             !std::all_of(records.begin(), records.end(), finished));
  }

  // Answers each name with one line: the distance and microseconds of each of a few batches. Ranks
  // sleep in between, which lets jobs of several MPIs take turns at a case.
  void serve(std::vector<Record>& records) {
    constexpr int most_batches = 3;
    constexpr double long_enough = 0.03;
    std::ifstream names(options_.pipes + "/" + std::to_string(rank));
    std::ofstream answers(rank == 0 ? options_.pipes + "/answers" : "/dev/null");
    // Ranks that wake together often land on one CPU, so they are dealt out again, by chance.
    std::vector<int> cpus_by_rank(size);
    std::iota(cpus_by_rank.begin(), cpus_by_rank.end(), 0);
    std::minstd_rand dice;
    answers << std::endl;
    for (std::string name; std::getline(names, name); answers << std::endl) {
      Record& record = *std::find_if(records.begin(), records.end(),
                                     [&](const Record& each) { return each.subject.name == name; });
      std::shuffle(cpus_by_rank.begin(), cpus_by_rank.end(), dice);
      move_to_cpu(cpus_by_rank[rank]);
      const double start = seconds_now();
      for (int batch = 0; batch < most_batches; ++batch) {
        run_batch(record);
        if (slowest(seconds_now() - start) > long_enough) break;
      }
      for (const auto& [distance, times] : std::exchange(record.microseconds, {})) {
        for (const double each : times) answers << name_of(distance) << ' ' << each << ' ';
      }
    }
  }

  void check(bool right) override {
    if (right) return;
    std::fprintf(stderr, "%s: wrong result on rank %d\n", record_->subject.name.c_str(), rank);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

 private:
  struct alignas(4096) Page {
    unsigned char bytes[4096];
  };

  bool has_enough(const Record& record) const {
    const auto& all = record.microseconds;
    return std::any_of(all.begin(), all.end(), [&](const auto& at_distance) {
      return static_cast<double>(at_distance.second.size()) >= options_.batches;
    });
  }

  void run_batch(Record& record) {
    record_ = &record;
    buffers_in_use_ = 0;
    seed += 1000003;  // leaves room for cases to add a rank or an index
    record.subject.run(*this);
  }

  void* allocate(std::size_t bytes) override {
    if (buffers_in_use_ == buffers_.size()) buffers_.emplace_back();
    std::vector<Page>& pages = buffers_[buffers_in_use_++];
    const std::size_t needed = bytes / sizeof(Page) + 1;
    if (pages.size() < needed) pages = std::vector<Page>(needed);
    return pages.data();
  }

  void measure(int operations, const std::function<double(long)>& repeat) override {
    long& steps = record_->steps;
    if (steps == 0) steps = calibrate(repeat);
    const Distance before = probe_.measure();
    repeat(steps / 4 + 1);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = seconds_now();
    const double timed = repeat(steps);
    const double elapsed = seconds_now() - start;
    const double each = slowest(timed) * 1e6 / static_cast<double>(steps * operations);
    if (probe_.measure() == before) record_->microseconds[before].push_back(each);
    steps = steps_to_fill_batch(steps, slowest(elapsed));
  }

  long calibrate(const std::function<double(long)>& repeat) const {
    repeat(1);  // pays for connections and first touches
    for (long steps = 1;; steps *= 4) {
      const double start = seconds_now();
      repeat(steps);
      const long fitting = steps_to_fill_batch(steps, slowest(seconds_now() - start));
      if (fitting <= 8 * steps) return fitting;
    }
  }

  long steps_to_fill_batch(long steps, double seconds) const {
    const double scale = std::min(options_.batch_ms * 1e-3 / seconds, 16.0);
    return std::max(1L, static_cast<long>(static_cast<double>(steps) * scale));
  }

  const Options& options_;
  DistanceProbe probe_;
  Record* record_ = nullptr;
  std::vector<std::vector<Page>> buffers_;
  std::size_t buffers_in_use_ = 0;
};

void print(Record& record) {
  for (auto& [distance, times] : record.microseconds) {
    std::sort(times.begin(), times.end());
    const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
    std::printf("%-40s %-8s %12.5g %4zu\n", record.subject.name.c_str(), name_of(distance), median,
                times.size());
  }
}

int run(const std::vector<std::string>& words) {
  int rank = 0;
  Cases cases;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &cases.ranks);
  Options options;
  if (!options.parse(words)) {
    if (rank == 0) std::fputs(usage, stderr);
    return 2;
  }
  for (const Topic::Function add_cases : Topic::all()) add_cases(cases);
  std::vector<Record> records;
  for (Case& candidate : cases.list) {
    if (options.selects(candidate.name)) records.push_back({std::move(candidate)});
  }
  if (records.empty()) {
    if (rank == 0) std::fprintf(stderr, "no case for %d ranks matches\n", cases.ranks);
    return 2;
  }
  if (!options.list) {
    Runner runner(rank, cases.ranks, options);
    options.pipes.empty() ? runner.run_passes(records) : runner.serve(records);
  }
  if (rank != 0) return 0;
  for (Record& record : records) {
    if (options.list) std::puts(record.subject.name.c_str());
    print(record);
  }
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const bool multiple = std::getenv("BENCH_THREAD_MULTIPLE") != nullptr;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, multiple ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  const int status = bench::run({argv + 1, argv + argc});
  MPI_Finalize();
  return status;
}
