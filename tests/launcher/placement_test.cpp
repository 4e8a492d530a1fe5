#include "runtime/os/process.hpp"
#include "tests/launcher/command_lines.hpp"

namespace minimpi::launcher {
namespace {

std::string listing(const Hosts& hosts) {
  std::string text;
  for (const Host& host : merged(hosts)) text += fmt::format("{}:{} ", host.name, host.slots);
  return text;
}

TEST(Placement, FollowsSlotsAndWrapsAround) {
  const std::pair<const char*, const char*> cases[] = {
      {"-H a:2,b:3 app", "aabbb"},
      {"-H a,b,a app", "aab"},
      {"-H a:2 -H b app", "aab"},
      {"-np 3 -H a:2,b:3 app", "aab"},
      {"-np 7 -H a:2,b app", "aabaaba"},
      {"-np 7 --oversubscribe -H a:2,b app", "aaaaabb"},
      {"-np 4 --oversubscribe --map-by node:span -H a,b app", "abab"},
      {"--map-by ppr:2:node:SPAN -H a,b app", "aabb"},
      {"--map-by node -H a:3,b,c:2 app", "abcaca"},
      {"-ppn 2 -hosts a:9,b app", "aabb"},
      {"-npernode 2 -n3 -host a,b app", "aab"},
      {"--map-by ppr:2:node -H a,b app", "aabb"},
      {"--map-by node --rank-by slot -np 3 -H a:2,b:2 app", "aab"},
      {"--map-by ppr:2:node --rank-by node -H a,b app", "abab"},
      {"--map-by seq -H a,b,a app", "aba"},
      {"-nolocal -H localhost,a app", "a"},
      {"-pernode -H a:4,b:4 app", "ab"},
      {"-H a:2,b:2 -n 1 x : -n 3 y", "aabb"},
      {"-n 1 -host a x : -host b:2 y", "abb"},
      {"--np=2 --oversubscribe --allow-run-as-root --mca pml ob1 --bind-to none -H a app", "aa"},
  };
  for (const auto& [line, hosts] : cases) EXPECT_EQ(placement(line), hosts) << line;
}

TEST(Placement, NamesForThisHostShareOneAgent) {
  const JobPlan plan = plan_job(options_of("-H localhost,a,127.0.0.1:2 app"));
  ASSERT_EQ(plan.hosts.size(), 2U);
  EXPECT_TRUE(plan.hosts[0].local);
  EXPECT_EQ(plan.hosts[0].ranks(), (std::vector<Rank>{0, 2, 3}));
  EXPECT_FALSE(plan.hosts[1].local);
}

TEST(CommandLine, LeavesTheProgramItsArguments) {
  using Words = std::vector<std::string>;
  EXPECT_EQ(options_of("-n 2 app -n 3 --help --").programs[0].arguments,
            (Words{"app", "-n", "3", "--help", "--"}));
  EXPECT_EQ(options_of("-- cut -d : -f 1").programs[0].arguments,
            (Words{"cut", "-d", ":", "-f", "1"}));
  const Options options = options_of("-genv A 1 -env B=2 -x C=[3,4] x : -env D -5 y");
  EXPECT_EQ(options.variables, (Words{"A=1", "C=[3,4]"}));
  EXPECT_EQ(options.programs[0].variables, Words{"B=2"});
  EXPECT_EQ(options.programs[1].variables, Words{"D=-5"});
  EXPECT_EQ(options_of("-mca btl self,tcp x").settings.text("transport"), "tcp");
}

TEST(CommandLine, PassesOnOpenMpisTuning) {
  const JobPlan plan =
      plan_job(options_of("--mca coll_tuned_dynamic_rules_filename rules -wdir /tmp x"));
  os::Environment environment;
  for (const std::string& each : plan.hosts[0].programs[0].variables) environment.set(each);
  EXPECT_EQ(std::filesystem::weakly_canonical(environment.get("MINIMPI_COLL_RULES_FILE")),
            std::filesystem::current_path() / "rules");
}

TEST(CommandLine, NamesEachMistake) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "no program"},
      {"-np 2 app :", "no program"},
      {"-np", "needs a value"},
      {"-np app", "not 'app'"},
      {"-np 65537 app", "from 1 to 65536"},
      {"-H a:65536,b app", "at most 65536 ranks"},
      {"-n 1 x : y", "each needs -np"},
      {"--tagoutput app", "did you mean --tag-output"},
      {"--tag-output=no app", "takes no value"},
      {"--transport udp app", "did you mean 'tcp'"},
      {"--set transprot=tcp app", "did you mean 'transport'"},
      {"--mca coll_tuned_reduce_algoritm 3 app", "did you mean"},
      {"--set transport app", "KEY=VALUE"},
      {"-x MINIMPI_TRANSPORT=udp app", "bad value 'udp'"},
      {"--timeout soon app", "whole number of seconds"},
      {"--rankfile /no/ranks app", "cannot read rank file"},
      {"--map-by socket:span app", "--map-by takes"},
      {"--map-by ppr:2:slot app", "--map-by takes"},
      {"--rank-by span app", "--rank-by takes"},
      {"--bind-to gpu app", "--bind-to takes"},
      {"-n 1 --bind-to core x : -n 1 --bind-to numa y", "holds for all programs"},
      {"--nooversubscribe -np 3 -H a:2 app", "may not oversubscribe"},
      {"-nolocal app", "leaves no host"},
      {"-launcher ll -H a app", "none of the launchers"},
      {"-launcher ll app", "none of the launchers"},
      {"-genv I_MPI_PIN_ORDER spread app", "I_MPI_PIN_ORDER=spread: it is not supported; use"},
      {"-genv I_MPI_PIN_CELL core app", "use --bind-to core"},
      {"--mca mca_base_param_files mine app", "parameters with --mca"},
      {"--inject kill:0:MPI_Barier app", "did you mean MPI_Barrier?"},
      {"--set inject=kill:0:MPIX_Comm_agree,kill:0:MPI_send:2 app", "did you mean MPI_Send?"},
      {"-prefix '%l ' app", "use --tag-output"},
      {"-membind interleave app", "under numactl"},
      {"--mca rmaps_dist_device mlx5_0 app", "use --map-by"},
      {"I_MPI_PIN_DOMAIN=[55,aa] app", "I_MPI_PIN_DOMAIN=[55,aa]: --bind-to takes"},
      {"-H -oProxyCommand=x app", "not a host name"},
      {"-H a;b app", "not a host name"},
      {"-f /no/such/file app", "No such file"},
      {"-f / app", "Is a directory"},
      {"-f /dev/zero app", "over 16 MiB"},
  };
  for (const auto& [line, reason] : cases) {
    EXPECT_TRUE(is_refused([text = line] { placement(text); }, reason)) << line;
  }
}

TEST(HostFile, ReadsTheSameHoweverItWasSaved) {
  const std::string expected = "a:2 b.example:4 fd00::1:1 ";
  for (const char* text : {
           "a slots=2\nb.example slots=4\nfd00::1\n",
           "a:2\nb.example:4\n[fd00::1]:1",
           "a\nb.example:3\na\nb.example\nfd00::1 slots=1\n",
           "\xEF\xBB\xBF# hosts\r\n\r\n\ta\tslots=2 # mine\r\nb.example : 4\r\nfd00::1\r\n",
           "a:2 max_slots=8\n[b.example] max_slots=4\n[fd00::1]:1 max_slots=8\n",
           "a slots = 2 max_slots=8\rb.example max-slots=4\r[fd00::1]\r",
       }) {
    EXPECT_EQ(listing(parse_host_file(text, "hosts")), expected) << text;
  }
}

TEST(HostFile, MaxSlotsIsALimit) {
  const ScopedFile file("a slots=1 max_slots=2\nb\n");
  const std::string hosts = " --hostfile " + file.path + " app";
  EXPECT_EQ(placement("-np 4" + hosts), "abab");
  for (const std::string options : {"-np 5", "-np 5 --oversubscribe", "-ppn 3", "-H a:3"}) {
    EXPECT_TRUE(is_refused([&] { placement(options + hosts); }, "3 ranks, but has max_slots=2"))
        << options;
  }
}

TEST(HostFile, NamesABadLine) {
  for (const std::string line : {"b:", "b:0", "b:x", "b:1:2", "b 4", "b slots=", "b,c", "[::1]4"}) {
    EXPECT_TRUE(is_refused([&] { parse_host_file("a\r\n\r\n" + line, "hosts"); }, "hosts, line 3:"))
        << line;
  }
  EXPECT_TRUE(is_refused([] { parse_host_file("# none\n", "hosts"); }, "names no host"));
  EXPECT_TRUE(is_refused([] { parse_host_file({"\xFF\xFEz\0", 4}, "hosts"); }, "UTF-16"));
}

TEST(SlurmHosts, ExpandsRangesAndRepeats) {
  EXPECT_EQ(listing(parse_slurm_hosts("n[09-10,7],login,r[1-2]x[3]", "4(x3),2,1(x2)")),
            "n09:4 n10:4 n7:4 login:2 r1x3:1 r2x3:1 ");
  EXPECT_TRUE(is_refused([] { parse_slurm_hosts("n[1-3]", "4(x2)"); }, "does not match"));
  EXPECT_TRUE(is_refused([] { parse_slurm_hosts("n[0-2147483647]", "1"); }, "over 65536"));
}

}  // namespace
}  // namespace minimpi::launcher
