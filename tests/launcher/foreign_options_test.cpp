// Other launchers' options and variables that concern hosts, logins and networks.
#include <fmt/format.h>

#include "runtime/transport/tcp/addresses.hpp"
#include "tests/launcher/command_lines.hpp"

namespace minimpi::launcher {
namespace {

// The command that reaches the last host.
std::string login(const std::string& line) {
  return fmt::format("{}", fmt::join(plan_of(line + " app").hosts.back().route.command, " "));
}

TEST(ForeignOptions, MpichKeepsTheOrderOfItsMachineFile) {
  const ScopedFile file("a:2\nb\na\nb:2\n");
  EXPECT_EQ(placement("-f " + file.path + " app"), "aababb");
  EXPECT_EQ(placement("-machinefile " + file.path + " -ppn 1 -n 3 app"), "aba");
  EXPECT_EQ(placement("HYDRA_HOST_FILE=" + file.path + " app"), "aababb");
  EXPECT_EQ(placement("--hostfile " + file.path + " app"), "aaabbb");
}

TEST(ForeignOptions, HostFileVariablesYieldOnlyToTheCommandLine) {
  const ScopedFile file("a\nb:3\n");
  for (const std::string name : {"OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile",
                                 "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"}) {
    const std::string set = "LSB_MCPU_HOSTS='z 1' " + name + "=" + file.path;
    EXPECT_EQ(placement(set + " app"), "abbb");
    EXPECT_EQ(placement(set + " -H c app"), "c");
    EXPECT_EQ(placement("OMPI_MCA_orte_set_default_slots=2 " + set + " app"), "aabbb");
    EXPECT_EQ(placement("I_MPI_PERHOST=2 " + set + " app"), "aabb");
  }
}

TEST(ForeignOptions, AHostListChoosesFromAHostFile) {
  const ScopedFile file("a slots=2\nb slots=3\nc port=7 user=me\n");
  const std::string hosts = "--hostfile " + file.path;
  EXPECT_EQ(placement(hosts + " -H b app"), "bbb");
  EXPECT_EQ(placement("-H b:1,a " + hosts + " app"), "baa");
  EXPECT_EQ(login(hosts + " -H c:2"), "ssh -p 7 -x -T -o BatchMode=yes me@c");
  EXPECT_TRUE(is_refused([&] { placement(hosts + " -H d app"); }, "d is not in it"));
}

TEST(ForeignOptions, AMappingOnTheCommandLineReplacesThatOfAVariable) {
  const std::string site = "OMPI_MCA_rmaps_base_mapping_policy=ppr:1:node:PE=4 -H a:2,b:2 ";
  EXPECT_EQ(placement(site + "--oversubscribe app"), "ab");
  EXPECT_EQ(placement(site + "--map-by slot app"), "aabb");
  EXPECT_EQ(options_of(site + "--map-by slot app").placement.binding.cpus_per_rank, 0);
  EXPECT_EQ(options_of("I_MPI_PERHOST=3 --map-by ppr:1:socket app").ranks_per_host, 0);
  EXPECT_EQ(options_of("I_MPI_PERHOST=3 --map-by socket app").ranks_per_host, 3);
}

TEST(ForeignOptions, NoVariableThatPlacesRanksIsDropped) {
  EXPECT_EQ(options_of("MV2_CPU_MAPPING=0,1:2-3:4 app").placement.binding.places.size(), 3U);
  EXPECT_TRUE(is_refused([] { options_of("OMPI_MCA_orte_default_dash_host=a app"); }, "with -H"));
}

TEST(ForeignOptions, OlderLaunchersSpellingsAreKnown) {
  EXPECT_EQ(placement("-np 5 -H a:4,b:4 -loadbalance app"), "aaabb");
  EXPECT_EQ(options_of("-prefix '%g on %@, 5%% ' app").output.tag, "%r on %h, 5%% ");
}

TEST(ForeignOptions, ABadVariableDoesNotHideTheVersion) {
  const ScopedVariable refused("HYDRA_MEMBIND=local");
  EXPECT_FALSE(parse_options({"--version"}).has_value());
}

TEST(ForeignOptions, AnAppFileHasAProgramOnEachLine) {
  const ScopedFile file(
      "# all\r\n-genv A 1\r\n-host c -np 2 x 'a b' \"c\\\"\" # two\r\n\r\n-np 2 \\\r\n  -x B=2 y "
      ":\r\n");
  const std::string line = "-H a,b --app " + file.path;
  EXPECT_EQ(placement(line), "ccab");
  const Options options = options_of(line);
  using Words = std::vector<std::string>;
  EXPECT_EQ(options.variables, Words{"A=1"});
  EXPECT_EQ(options.programs[0].arguments, (Words{"x", "a b", "c\""}));
  EXPECT_EQ(options.programs[1].variables, Words{"B=2"});
  for (const auto& [text, reason] :
       {std::pair{"-n 1 x\n-n 1 y 'z", "line 2: a ' is never closed"},
        std::pair{"# none", "names no program"}, std::pair{"--app other", "cannot name another"}}) {
    const ScopedFile bad(text);
    EXPECT_TRUE(is_refused([&] { placement("-configfile " + bad.path); }, reason)) << text;
  }
}

TEST(ForeignOptions, SshGetsItsArguments) {
  const std::string usual = " -x -T -o BatchMode=yes ";
  for (const char* given :
       {"-mca plm_rsh_args '-p 7 -i key'", "PRTE_MCA_plm_ssh_args='-p 7 -i key'",
        "-bootstrap=ssh -bootstrap-exec-args '-p 7 -i key'",
        "HYDRA_LAUNCH_EXTRA_ARGS='-p 7 -i key'",
        "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS='-p 7 -i key'"}) {
    EXPECT_EQ(login(given + std::string(" -H a")), "ssh -p 7 -i key" + usual + "a") << given;
  }
  const ScopedFile file("localhost port=7\nlocalhost slots=2 port=8 user=me\n");
  EXPECT_EQ(login("--hostfile " + file.path), "ssh -p 8" + usual + "me@localhost");
  EXPECT_FALSE(plan_of("--hostfile " + file.path + " app").hosts.front().local);
  EXPECT_EQ(login("--mca plm_rsh_agent 'my ssh : rsh' -H a"), "my ssh a");
  EXPECT_EQ(login("--mca plm_rsh_agent ssh:rsh -H a"), "ssh a");
  EXPECT_EQ(options_of("--ssh-args '-o \"ProxyJump gate\"' app").launcher.ssh_arguments,
            (std::vector<std::string>{"-o", "ProxyJump gate"}));
  EXPECT_EQ(login("-launcher rsh -H a"), "rsh a");
  EXPECT_EQ(login("-launcher fork -H a"), "");
}

TEST(ForeignOptions, ABatchSystemStartsOnlyItsOwnHosts) {
  const std::string slurm =
      "SLURM_JOB_NODELIST=a,b SLURM_TASKS_PER_NODE=1,1 OMPI_MCA_plm_rsh_args=-q "
      "HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher ";
  EXPECT_TRUE(login(slurm).starts_with("srun "));
  EXPECT_EQ(login(slurm).find(" -q"), std::string::npos);
  EXPECT_NE(login(slurm + "-H b.example").find(" --nodelist=b "), std::string::npos);
  EXPECT_TRUE(login(slurm + "-H c").starts_with("ssh -q "));
  EXPECT_TRUE(login(slurm + "--mca plm rsh").starts_with("ssh -q "));
  EXPECT_EQ(login(slurm + "--launch-agent mine"), "mine -q b");
  const std::string newer_slurm = slurm + "HYDRA_BOOTSTRAP=slurm ";
  EXPECT_EQ(login(newer_slurm + "--launch-agent mine"), "mine -q b");
  EXPECT_EQ(login(newer_slurm + "OMPI_MCA_plm_rsh_agent=mine"), "mine -q b");
  EXPECT_TRUE(login(newer_slurm + "-launcher-exec my-srun").starts_with("my-srun --nodes=1 "));
}

TEST(ForeignOptions, HostsOfABatchJobMayDifferOnlyInTheirDomains) {
  EXPECT_EQ(login("LSB_MCPU_HOSTS='n1.east 1 n1.west 1'"), "blaunch n1.west");
}

TEST(ForeignOptions, ABatchSystemsNameForThisHostNeedsNoLogin) {
  const std::string name = std::string(cut(own_host_name(), '.').first) + ".cluster.example";
  EXPECT_TRUE(plan_of("LSB_MCPU_HOSTS='" + name + " 2' app").hosts.front().local);
  EXPECT_FALSE(plan_of("-H " + name + " app").hosts.front().local);
}

TEST(ForeignOptions, NetworksBecomeSettings) {
  const std::array<const char*, 3> cases[] = {
      {"-mca btl_tcp_if_include eth0,10.0.0.0/8", "tcp.interface", "eth0,10.0.0.0/8"},
      {"OMPI_MCA_btl_tcp_if_exclude=lo,docker0", "tcp.interface", "^lo,docker0"},
      {"HYDRA_IFACE=eth0 -iface ib0", "tcp.interface", "ib0"},
      {"HYDRA_IFACE=eth0 MINIMPI_TCP_INTERFACE=ib0", "tcp.interface", "ib0"},
      {"-mca btl_tcp_port_range_v4 10 -mca btl_tcp_port_min_v4 7000", "tcp.port_range",
       "7000-7009"},
      {"-mca btl_tcp_port_range_v4 10", "tcp.port_range", "1024-1033"},
      {"OMPI_MCA_btl_tcp_port_min_v4=9000 --set tcp.port_range=70-79", "tcp.port_range", "70-79"},
      {"-x OMPI_MCA_btl_tcp_if_include=ib0", "tcp.interface", "ib0"},
      {"MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE=ib0", "tcp.interface", "ib0"},
      {"FI_TCP_IFACE=ib0", "tcp.interface", "ib0"},
      {"FI_TCP_IFACE=ib0 I_MPI_HYDRA_IFACE=eth0", "tcp.interface", "eth0"},
      {"MPIR_CVAR_NOLOCAL=1", "transport", "tcp"},
      {"MPIR_CVAR_CH3_PORT_RANGE=7000:7009", "tcp.port_range", "7000-7009"},
      {"-mca btl ^vader", "transport", "tcp"},
      {"-mca btl ^openib", "transport", "auto"},
      {"-mca btl tcp,vader,self", "transport", "auto"},
      {"-mca plm_rsh_no_tree_spawn true", "launch.fanout", "0"},
      {"-mca plm_rsh_no_tree_spawn 0", "launch.fanout", "32"},
      {"-mca odls_base_sigkill_timeout 30", "launch.grace", "30"},
  };
  for (const auto& [line, key, value] : cases) {
    EXPECT_EQ(options_of(line + std::string(" app")).settings.text(key), value) << line;
  }
  EXPECT_EQ(options_of("--mca pml ucx app").fabric, "pml=ucx");
  EXPECT_EQ(options_of("--mca pml ^ucx --mca btl ^openib app").fabric, "");
  EXPECT_EQ(options_of("FI_PROVIDER=verbs UCX_TLS=tcp,self app").fabric, "FI_PROVIDER=verbs");
  EXPECT_EQ(options_of("-x UCX_NET_DEVICES=mlx5_0:1 app").devices, "UCX_NET_DEVICES=mlx5_0:1");
}

TEST(ForeignOptions, ASitesVariableIsWarnedOfOnce) {
  const std::pair<std::string, const char*> cases[] = {
      {"I_MPI_PIN_ORDER=spread", "I_MPI_PIN_ORDER=spread is ignored; use --map-by"},
      {"I_MPI_PIN_CELL=core", "I_MPI_PIN_CELL=core is ignored; use --bind-to"},
      {"OMPI_MCA_mca_base_param_files=site", "OMPI_MCA_mca_base_param_files=site is ignored"},
      {"HYDRA_BOOTSTRAP=ll", "'ll' is none of the launchers"},
  };
  for (const auto& [assignment, start] : cases) {
    const std::vector<std::string> warnings = options_of(assignment + " app").warnings;
    ASSERT_EQ(warnings.size(), 1U) << assignment;
    EXPECT_TRUE(warnings[0].starts_with(start)) << warnings[0];
  }
  EXPECT_TRUE(options_of("I_MPI_PIN_ORDER=compact I_MPI_PIN_CELL=unit app").warnings.empty());
}

TEST(InterfaceList, TakesNamesAndSubnetsOrLeavesThemOut) {
  const std::vector<os::InterfaceAddress> own = {{"lo", "127.0.0.1", true},
                                                 {"docker0", "172.17.0.1"},
                                                 {"eth0", "10.1.2.3"},
                                                 {"ib0", "10.9.2.3"},
                                                 {"ib0", "fd00::3"}};
  const auto offered = [&](const char* list) {
    return fmt::format("{}", fmt::join(tcp::addresses_to_offer(own, list, "10.1.2.3"), " "));
  };
  const std::pair<const char*, const char*> cases[] = {
      {"", "10.1.2.3"},
      {"lo,eth7,ib0,eth0", "10.9.2.3"},
      {"10.8.0.0/15", "10.9.2.3"},
      {"fd00::/64", "fd00::3"},
      {"^lo,docker0", "10.1.2.3"},
      {"^172.16.0.0/12,eth0", "10.9.2.3 fd00::3"},
  };
  for (const auto& [list, addresses] : cases) EXPECT_EQ(offered(list), addresses) << list;
  for (const char* list : {"10.8.0.0/16", "^0.0.0.0/0,ib0"}) {
    EXPECT_TRUE(is_refused([&] { offered(list); }, "this host has only: lo")) << list;
  }
  EXPECT_TRUE(is_refused([&] { offered("10.0.0.0/33"); }, "is no subnet"));
}

}  // namespace
}  // namespace minimpi::launcher
