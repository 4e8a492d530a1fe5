// Placement on the CPUs of machines that hwloc makes up.
#include "launcher/placement/cpus.hpp"
#include "tests/launcher/command_lines.hpp"

namespace minimpi::launcher {
namespace {

// Core N has the CPUs 2N and 2N + 1. A cache has 4 CPUs, a memory node 8 and a socket 16.
constexpr const char* kTwoSockets = "HWLOC_SYNTHETIC='package:2 numa:2 l3:2 core:2 pu:2' ";

// Each rank's CPUs, on the first host.
std::string bindings(const std::string& line, bool openmp = false,
                     const char* shape = kTwoSockets) {
  ::unsetenv("OMP_NUM_THREADS");
  return with_options(shape + line, [&](const Options& options) {
    const HostPlan host = plan_job(options).hosts.front();
    if (!may_bind(host.binding, openmp)) return std::string();
    std::string row;
    for (const std::vector<int>& cpus :
         bind_ranks(Machine::of_this_process(), host.binding, host.ranks().size(), openmp)) {
      row += (row.empty() ? "" : " ") + describe_numbers(cpus);
    }
    return row;
  });
}

TEST(Binding, FollowsEachLaunchersOptions) {
  const std::pair<const char*, const char*> cases[] = {
      {"-np 2", ""},
      {"-np 2 --map-by node", ""},
      {"-np 2 --map-by socket --bind-to none", ""},
      {"-np 33 --map-by core", ""},
      {"-np 3 --bind-to hwthread", "0 1 2"},
      {"-np 3 --bind-to core", "0-1 2-3 4-5"},
      {"-np 3 --bind-to l3cache", "0-3 4-7 8-11"},
      {"-np 3 --bind-to numa", "0-7 8-15 16-23"},
      {"-np 3 --bind-to-socket", "0-15 16-31 0-15"},
      {"-np 3 --bind-to share", "0-9 10-19 20-31"},
      {"-np 3 --map-by L3cache", "0-3 4-7 8-11"},
      {"-np 4 --map-by socket --bind-to core", "0-1 16-17 2-3 18-19"},
      {"-np 4 --map-by socket --rank-by core --bind-to core", "0-1 2-3 16-17 18-19"},
      {"-np 3 --map-by core --bind-to socket", "0-15 0-15 0-15"},
      {"--map-by ppr:2:socket", "0-15 0-15 16-31 16-31"},
      {"-npersocket 1 --bind-to core", "0-1 16-17"},
      {"--map-by ppr:2:package:PE=2", "0-3 4-7 16-19 20-23"},
      {"--map-by ppr:2:socket:pe=2 --rank-by socket", "0-3 16-19 4-7 20-23"},
      {"--map-by ppr:1:numa:PE=3 --bind-to core", "0-5 8-13 16-21 24-29"},
      {"--map-by ppr:2:node:PE=3", "0-5 6-11"},
      {"-np 3 --map-by socket:PE=2,OVERSUBSCRIBE", "0-3 16-19 4-7"},
      {"-np 2 --map-by core:PE=3", "0-5 6-11"},
      {"-np 2 --cpus-per-proc 3", "0-5 6-11"},
      {"-np 2 --use-hwthread-cpus --map-by slot:PE=3", "0-2 3-5"},
      {"-np 2 --cpu-set 2,4-5", "4-5,8-11 4-5,8-11"},
      {"-np 3 --cpu-list 7,1,4 --bind-to cpu-list:ordered", "14-15 2-3 8-9"},
      {"-np 2 -bind-to core:2", "0-3 4-7"},
      {"-np 2 -bind-to core -map-by core:4", "0-1 8-9"},
      {"-np 4 -bind-to user:0+2,5-6,9", "0,2 5-6 9 0,2"},
      {"-np 2 --depth 4 --cpu-bind depth", "0-7 8-15"},
      {"-np 2 --cpu-bind=verbose,list:1,3:8-9", "1,3 8-9"},
      {"OMPI_MCA_hwloc_base_binding_policy=numa -np 2", "0-7 8-15"},
      {"OMPI_MCA_hwloc_base_binding_policy=numa -np 2 --bind-to core", "0-1 2-3"},
      {"I_MPI_PIN_DOMAIN=socket -np 2", "0-15 16-31"},
      {"I_MPI_PIN=off I_MPI_PIN_DOMAIN=socket -np 2", ""},
      {"-np 2 -genv I_MPI_PIN_DOMAIN 6:compact", "0-5 16-21"},
      {"-np 4 -genv I_MPI_PIN_DOMAIN=omp -genv I_MPI_PIN_ORDER=scatter", "0-7 16-23 8-15 24-31"},
      {"OMP_NUM_THREADS=3 I_MPI_PIN_DOMAIN=omp -np 2", "0-2 16-18"},
      {"I_MPI_PIN_DOMAIN=core I_MPI_PIN_ORDER=scatter -np 3", "0-1 16-17 2-3"},
      {"OMP_NUM_THREADS=3 I_MPI_PIN_DOMAIN=omp:scatter -np 4 -genv OMP_NUM_THREADS 4,2",
       "0-3 16-19 8-11 24-27"},
      {"I_MPI_PIN_PROCESSOR_LIST=4-5,1 -np 3", "4 5 1"},
  };
  for (const auto& [line, cpus] : cases)
    EXPECT_EQ(bindings(line + std::string(" app")), cpus) << line;
}

TEST(Binding, GivesOpenMpRanksTheirOwnCores) {
  EXPECT_EQ(bindings("-np 4 app", true), "0-7 8-15 16-23 24-31");
  EXPECT_EQ(bindings("--map-by ppr:2:socket app", true), "0-7 8-15 16-23 24-31");
  EXPECT_EQ(bindings("-np 2 --bind-to none app", true), "");
  EXPECT_EQ(bindings("-np 3 app", true, "HWLOC_SYNTHETIC='core:2 pu:2' "), "0 1 2-3");
  EXPECT_EQ(bindings("-np 3 app", true, "HWLOC_SYNTHETIC=pu:2 "), "0 0 1");
}

TEST(Binding, KeepsTheThreadsOfACoreTogetherHoweverTheyAreNumbered) {
  const char* shape = "HWLOC_SYNTHETIC='package:2 core:32 pu:2(indexes=2*64:1*2)' ";
  EXPECT_EQ(bindings("--map-by ppr:2:socket:PE=16 app", false, shape),
            "0-15,64-79 16-31,80-95 32-47,96-111 48-63,112-127");
}

TEST(Binding, FollowsARankFile) {
  const ScopedFile file(
      "# cores\r\nrank 1=b slot=0\r\nrank 0 = a slot = 1:0-1\r\n"
      "rank 2=a slot=0,2\r\nrank 3=a slot=0:7;1:*\r\n");
  EXPECT_EQ(placement("-rf " + file.path + " app"), "abaa");
  EXPECT_EQ(bindings("--map-by rankfile:file=" + file.path + " app"), "16-19 0-1,4-5 14-31");
  EXPECT_EQ(placement("--rankfile " + file.path + " -n 1 x : -n 2 y"), "aba");
  EXPECT_TRUE(is_refused([&] { placement("-np 5 -rf " + file.path + " app"); }, "places only 4"));
  const ScopedFile relative("rank 0=+n1 slot=0\nrank 1=+n0 slot=0\n");
  EXPECT_EQ(placement("-H a:2,b -rf " + relative.path + " app"), "ba");
  EXPECT_TRUE(is_refused([&] { placement("-H a -rf " + relative.path + " app"); }, "host +n1"));
}

TEST(Binding, NamesWhatIsWrongWithARankFile) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "does not place rank 0"},
      {"rank 0=a slot=0\nrank 2=a slot=1", "does not place rank 1"},
      {"rank 0=a slot=0\nrank 0=b slot=1", "line 2: rank 0 is placed twice"},
      {"rank 0=a", "line 1: expected a line like"},
      {"rank 0=-oProxyCommand slot=0", "not a host name"},
      {"rank 0=a slot=3-1", "no list of CPUs"},
      {"rank 0=a slot=1 2", "no list of CPUs"},
  };
  for (const auto& [text, reason] : cases) {
    EXPECT_TRUE(is_refused([file = text] { parse_rank_file(file, "ranks"); }, reason)) << text;
  }
}

TEST(Binding, RefusesWhatTheMachineLacks) {
  const std::pair<const char*, const char*> cases[] = {
      {"-np 1 --bind-to l2cache app", "has no l2cache"},
      {"-np 1 --map-by numa:PE=5 app", "5 cores, but a numa has only 4"},
      {"-np 1 --cpu-set 0-2000000000 app", "no core 16"},
      {"-np 1 --bind-to user:32 app", "CPU 32 is not among"},
  };
  for (const auto& [line, reason] : cases) {
    EXPECT_TRUE(is_refused([text = line] { bindings(text); }, reason)) << line;
  }
}

}  // namespace
}  // namespace minimpi::launcher
