// Times the C++ API beside the C API, the Asio adapter and Gloo, all in one job.
// Usage: minirun -np RANKS minimpi-embedding-bench [COLUMN]...
//        minirun -np RANKS minimpi-embedding-bench join|admit HOST:PORT
//
// The contenders take turns at short batches, so that all meet the same machine. A time is the
// median over the batches of the slowest rank's microseconds for one operation, and a ratio is the
// median of those between neighbouring batches.

#include <mpi.h>

#include <algorithm>
#include <asio/io_context.hpp>
#include <cmath>
#include <cstdio>
#include <map>
#include <minimpi/asio.hpp>

#include "contender.hpp"

namespace bench {
namespace {

using minimpi::Group;

constexpr int kPasses = 11;
constexpr double kBatchMicroseconds = 4000;
constexpr std::array kKindNames{"pingpong", "allreduce", "broadcast", "allgather"};

double slowest_microseconds(const std::function<void()>& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  work();
  double elapsed = (MPI_Wtime() - start) * 1e6;
  MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return elapsed;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Repeat by_c_api(const Group& group, const Case& it) {
  const int count = static_cast<int>(it.data.size());
  float* data = it.data.data();
  switch (it.kind) {
    case Kind::pingpong:
      return repeating([=, rank = group.rank()](int) {
        if (rank == 0) MPI_Send(data, count, MPI_FLOAT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(data, count, MPI_FLOAT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(data, count, MPI_FLOAT, 0, 0, MPI_COMM_WORLD);
      });
    case Kind::allreduce:
      return repeating([=](int) {
        MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      });
    case Kind::broadcast:
      return repeating([=, size = group.size()](int step) {
        MPI_Bcast(data, count, MPI_FLOAT, step % size, MPI_COMM_WORLD);
      });
    default:
      return repeating([=](int) {
        MPI_Allgather(data, count, MPI_FLOAT, it.all.data(), count, MPI_FLOAT, MPI_COMM_WORLD);
      });
  }
}

Repeat by_cpp_api(Group& group, const Case& it) {
  switch (it.kind) {
    case Kind::pingpong:
      return repeating([&group, it, rank = group.rank()](int) {
        if (rank == 0) group.send(it.data, 1);
        group.recv(it.data, 1 - rank);
        if (rank == 1) group.send(it.data, 0);
      });
    case Kind::allreduce:
      return repeating([&group, it](int) { group.allreduce(it.data, minimpi::sum); });
    case Kind::broadcast:
      return repeating(
          [&group, it, size = group.size()](int step) { group.broadcast(it.data, step % size); });
    default:
      return repeating([&group, it](int) { group.allgather(it.data, it.all); });
  }
}

Repeat by_asio(Group& group, const Case& it) {
  if (it.kind == Kind::pingpong) return {};
  return [&group, it, loop = std::make_shared<asio::io_context>()](int steps) {
    int step = 0;
    const std::function<void(std::error_code)> next = [&](std::error_code error) {
      if (error) throw std::system_error(error);
      if (step == steps) return;
      const int root = step++ % group.size();
      minimpi::async(loop->get_executor(),
                     it.kind == Kind::allreduce   ? group.iallreduce(it.data, minimpi::sum)
                     : it.kind == Kind::broadcast ? group.ibroadcast(it.data, root)
                                                  : group.iallgather(it.data, it.all),
                     std::cref(next));
    };
    next({});
    loop->restart();
    loop->run();
  };
}

void check_one_step(const Group& group, const Case& it, const Repeat& repeat) {
  const auto size = static_cast<float>(group.size());
  std::ranges::fill(it.data, static_cast<float>(group.rank() + 1));
  std::ranges::fill(it.all, 0.0F);
  MPI_Barrier(MPI_COMM_WORLD);
  repeat(1);
  const bool right = it.kind == Kind::allgather   ? it.all.front() == 1 && it.all.back() == size
                     : it.kind == Kind::allreduce ? it.data.back() == size * (size + 1) / 2
                                                  : it.data.back() == 1;
  if (!right) throw std::runtime_error("a wrong result");
  MPI_Barrier(MPI_COMM_WORLD);
  std::ranges::fill(it.data, 0.0F);  // so that sums stay finite
}

// For each column, its time in each pass.
std::map<std::string, std::vector<double>> time_case(const Group& group, const Case& it,
                                                     const std::vector<Contender>& contenders) {
  struct Runner {
    std::string column;
    Repeat repeat;
    int steps;
    std::vector<double> times = {};
  };
  std::vector<Runner> runners;
  for (const Contender& contender : contenders) {
    const Repeat repeat = contender.prepare(it);
    if (!repeat) continue;
    check_one_step(group, it, repeat);
    int steps = group.size();
    const auto is_short = [&] {
      return slowest_microseconds([&] { repeat(steps); }) < kBatchMicroseconds / 2;
    };
    // Twice in a row, so that one stall does not settle on a batch too short to trust.
    for (int long_enough = 0; long_enough < 2;) {
      long_enough = is_short() ? 0 : long_enough + 1;
      if (long_enough == 0) steps *= 2;
    }
    runners.push_back({contender.column, repeat, steps});
  }
  for (int pass = 0; pass < kPasses; ++pass) {
    for (Runner& runner : runners) {
      runner.repeat(runner.steps / 4);
      const int operations = runner.steps * (it.kind == Kind::pingpong ? 2 : 1);
      runner.times.push_back(slowest_microseconds([&] { runner.repeat(runner.steps); }) /
                             operations);
    }
  }
  std::map<std::string, std::vector<double>> fastest;
  for (const Runner& runner : runners) {
    std::vector<double>& best = fastest[runner.column];
    if (best.empty() || median(runner.times) < median(best)) best = runner.times;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return fastest;
}

void compare(Group& group, const std::vector<std::string>& columns) {
  std::vector<Contender> contenders{{"c", [&](const Case& it) { return by_c_api(group, it); }},
                                    {"c++", [&](const Case& it) { return by_cpp_api(group, it); }},
                                    {"asio", [&](const Case& it) { return by_asio(group, it); }}};
#ifdef WITH_GLOO
  const auto is_gloo = [](const std::string& column) { return column.starts_with("gloo"); };
  if (std::ranges::any_of(columns, is_gloo)) {
    std::ranges::move(gloo_contenders(group), std::back_inserter(contenders));
  }
#endif
  std::erase_if(contenders, [&](const Contender& contender) {
    return contender.column != "c++" && std::ranges::count(columns, contender.column) == 0;
  });

  std::string table = "case, bytes, microseconds with c++, then each column's time over that\n";
  std::map<std::string, std::vector<double>> logarithms;
  std::array<char, 100> cell{};
  for (const Kind kind : {Kind::pingpong, Kind::allreduce, Kind::broadcast, Kind::allgather}) {
    if (kind == Kind::pingpong && group.size() != 2) continue;
    for (std::size_t bytes = 8; bytes * group.size() <= 32 << 20; bytes *= 8) {
      std::vector<float> data(bytes / sizeof(float));
      std::vector<float> all(kind == Kind::allgather ? data.size() * group.size() : 0);
      auto times = time_case(group, {kind, data, all}, contenders);
      const std::vector<double> ours = times.extract("c++").mapped();
      std::snprintf(cell.data(), cell.size(), "%-10s %8zu %10.3f",
                    kKindNames[static_cast<int>(kind)], bytes, median(ours));
      table += cell.data();
      for (auto& [column, ratios] : times) {
        std::ranges::transform(ratios, ours, ratios.begin(), std::divides());
        logarithms[column].push_back(std::log(std::min(median(ratios), 4.0)));
        std::snprintf(cell.data(), cell.size(), "  %s %5.2f", column.c_str(), median(ratios));
        table += cell.data();
      }
      table += "\n";
    }
  }
  if (group.rank() != 0) return;
  std::fputs(table.c_str(), stdout);
  for (const auto& [column, values] : logarithms) {
    double sum = 0;
    for (const double value : values) sum += value;
    std::printf("%s: geometric mean %.2f, each ratio capped at 4; least %.2f\n", column.c_str(),
                std::exp(sum / static_cast<double>(values.size())),
                std::exp(std::ranges::min(values)));
  }
}

// From when all ranks begin to join until the last has the result of a first collective.
void time_joining(const minimpi::Options& options) {
  std::vector<double> times;
  for (int pass = 0; pass < 4 * kPasses; ++pass) {
    Group group;
    times.push_back(slowest_microseconds([&] {
      group = minimpi::join(options);
      group.barrier();
    }));
  }
  if (options.rank != 0) return;
  std::printf("%d members joined in %.1f ms (median), %.1f ms (most)\n", options.size,
              median(times) / 1000, std::ranges::max(times) / 1000);
}

// From when the last rank calls a group of the others until all have passed a barrier in the new
// one.
void time_admission(minimpi::Options options) {
  const int size = options.size--;
  const bool is_newcomer = options.rank == size - 1;
  options.listen = "127.0.0.1:0";
  std::vector<double> times;
  for (int pass = 0; pass < 4 * kPasses; ++pass) {
    Group group = is_newcomer ? Group() : minimpi::join(options);
    std::array<char, 64> contact{};
    if (options.rank == 0)
      group.address_of(pass % group.size()).copy(contact.data(), contact.size() - 1);
    MPI_Bcast(&contact, contact.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
    times.push_back(slowest_microseconds([&] {
      if (is_newcomer) group = minimpi::join({.contacts = {contact.data()}});
      while (group.size() < size) group = group.regroup();
      group.barrier();
    }));
  }
  if (options.rank != 0) return;
  std::printf("%d members admitted another in %.1f ms (median), %.1f ms (most)\n", size - 1,
              median(times) / 1000, std::ranges::max(times) / 1000);
}

// The C API has taken the launcher's place for this rank, so the group forms through it.
std::vector<std::string> allgather_by_mpi(const std::string& own, int size) {
  constexpr int kLongest = 512;
  std::vector<std::array<char, kLongest>> cards(size + 1);
  own.copy(cards.back().data(), kLongest - 1);
  MPI_Allgather(&cards.back(), kLongest, MPI_CHAR, cards.data(), kLongest, MPI_CHAR,
                MPI_COMM_WORLD);
  std::vector<std::string> all;
  for (int rank = 0; rank < size; ++rank) all.emplace_back(cards[rank].data());
  return all;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  minimpi::Options options;
  MPI_Comm_rank(MPI_COMM_WORLD, &options.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &options.size);
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && (words[0] == "join" || words[0] == "admit")) {
    options.rendezvous = words[1];
    words[0] == "join" ? bench::time_joining(options) : bench::time_admission(options);
  } else {
    options.allgather = [&](const std::string& own) {
      return bench::allgather_by_mpi(own, options.size);
    };
    minimpi::Group group = minimpi::join(options);
    bench::compare(group, words);
  }
  MPI_Finalize();
}
