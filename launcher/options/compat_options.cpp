#include "launcher/options/compat_options.hpp"

#include <algorithm>

#include "collectives/settings.hpp"
#include "launcher/output/text.hpp"
#include "launcher/placement/policy.hpp"
#include "runtime/error.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::launcher {
namespace {

// The values that take more than pasting into one of minirun's options.

GivenOptions btl(const std::string& list) {
  const bool excludes = list.starts_with('^');
  const auto names = [&](std::string_view parts) {
    return std::ranges::any_of(split(list, "^,"), [&](auto part) { return is_among(part, parts); });
  };
  const bool names_memory = names("vader sm smcuda");
  if (excludes ? names("tcp") : names("openib uct ofi usnic ugni")) return {{"fabric", list}};
  if (excludes ? names_memory && !names("openib uct") : names("tcp") && !names_memory) {
    return {{"transport", "tcp"}};
  }
  return {};
}

GivenOptions fabric(const std::string& name) {
  if (name == "tcp") return {{"transport", name}};
  const auto is_fabric = [](auto part) {
    return is_among(part, "ucx cm yalla ofi psm psm2 dapl ofa tmi");
  };
  if (!std::ranges::any_of(split(name, ":,"), is_fabric) || name.starts_with('^')) return {};
  return {{"fabric", name}};
}

// UCX and libfabric have names of their own for transports and devices.
GivenOptions provider(const std::string& list) {
  const auto is_ours = [](auto part) {
    return is_among(part, "all tcp sockets ofi_rxm self sm shm posix sysv cma");
  };
  if (list.starts_with('^') || std::ranges::all_of(split(list, ",;"), is_ours)) return {};
  return {{"fabric", list}};
}

GivenOptions devices(const std::string& list) {
  return list == "all" ? GivenOptions{} : GivenOptions{{"devices", list}};
}

GivenOptions parameter_files(const std::string& /*paths*/) {
  return {{"unsupported", "give the file's parameters with --mca"}};
}

GivenOptions launcher(const std::string& name) {
  if (is_among(name, "tm pbsdsh")) return {{"launcher", "pbs"}};
  if (name == "blaunch") return {{"launcher", "lsf"}};
  return {{"launcher", name == "isolated" ? "fork" : name}};
}

// Open MPI's "rsh" runs ssh.
GivenOptions plm(const std::string& name) {
  return launcher(name.starts_with('^') || name == "rsh" ? "ssh" : name);
}

// "ssh : rsh" lists alternatives.
GivenOptions rsh_agent(const std::string& list) {
  return {{"launch-agent", std::string(cut(list, ':').first)}};
}

// Slurm sets this for Hydra and Open MPI. minirun's srun line has its effect, and ssh would refuse.
GivenOptions launcher_arguments(const std::string& words) {
  return words == "--external-launcher" ? GivenOptions{} : GivenOptions{{"launcher-args", words}};
}

GivenOptions srun_arguments(const std::string& words) {
  return launcher_arguments(words).empty() ? GivenOptions{} : GivenOptions{{"srun-args", words}};
}

GivenOptions port_range(const std::string& range) {
  if (is_among(range, "0:0 0")) return {};
  return {
      {"set", fmt::format("tcp.port_range={}-{}", cut(range, ':').first, cut(range, ':').second)}};
}

GivenOptions per_host(const std::string& count) {
  if (count == "all") return {{"map-by", "ppr:1:hwthread"}};
  return count == "allcores" ? GivenOptions{} : GivenOptions{{"ppn", count}};
}

GivenOptions intel_pinning(const std::string& on) {
  return is_among(lower_case(on), "0 off no disable false") ? GivenOptions{{"bind-to", "none"}}
                                                            : GivenOptions{};
}

GivenOptions intel_order(const std::string& order) {
  if (order == "compact") return {};
  if (order != "scatter") return {{"unsupported", "use --map-by and --rank-by"}};
  return {{"map-by", "socket"}, {"rank-by", "socket"}};
}

GivenOptions intel_cell(const std::string& cell) {
  if (cell == "unit") return {};  // Intel MPI's default
  return {{"unsupported", "use --bind-to core"}};
}

// "socket", "4" or "omp:scatter". Domains of a given size are spread evenly over the host.
GivenOptions intel_domain(const std::string& domain) {
  const auto [size, layout] = cut(domain, ':');
  GivenOptions meaning = layout == "scatter" ? intel_order("scatter") : GivenOptions{};
  const std::string unit = size == "omp" || parse_integer(size) ? "share:" : "";
  meaning.push_back({"bind-to", size == "auto" ? "share" : unit + std::string(size)});
  return meaning;
}

// One CPU for each rank, also in a range.
GivenOptions intel_processors(const std::string& list) {
  if (is_among(list, "all allcores")) return {{"bind-to", list == "all" ? "hwthread" : "core"}};
  constexpr int kMostCpus = 1 << 12;
  std::string places = "user:";
  for (const CpuRange& range : parse_cpu_list(list)) {
    for (int cpu = range.first; cpu <= std::min(range.last, kMostCpus); ++cpu) {
      places += fmt::format("{},", cpu);
    }
  }
  return {{"bind-to", places}};
}

// "0,1:2,3"
GivenOptions cpus_of_each_rank(const std::string& list) {
  std::string places = list;
  std::ranges::replace(places, ',', '+');
  std::ranges::replace(places, ':', ',');
  return {{"bind-to", "user:" + places}};
}

// "depth", "core" or "list:0,1:2,3", perhaps after "verbose,".
GivenOptions pals_binding(const std::string& given) {
  const std::string how = given.starts_with("verbose,") ? given.substr(8) : given;
  if (!how.starts_with("list:")) return {{"bind-to", how == "depth" ? "core" : how}};
  return cpus_of_each_rank(how.substr(5));
}

GivenOptions output_folder(const std::string& given) {
  const auto [folder, modifier] = cut(given, ':');
  GivenOptions meaning = {{"output-dir", std::string(folder)}};
  if (lower_case(modifier) == "nocopy") meaning.push_back({"output-to-files-only", std::nullopt});
  return meaning;
}

// Open MPI 5's "tag,timestamp,dir=logs".
GivenOptions output_directives(const std::string& list) {
  GivenOptions meaning;
  for (const std::string_view directive : split(list, ",")) {
    const std::string key = lower_case(cut(directive, '=').first);
    if (is_among(key, "dir directory")) {
      const GivenOptions more = output_folder(std::string(cut(directive, '=').second));
      meaning.insert(meaning.end(), more.begin(), more.end());
    } else if (is_among(key, "tag timestamp")) {
      meaning.push_back({key + "-output", std::nullopt});
    } else if (key.starts_with("merge")) {
      meaning.push_back({"merge-stderr-to-stdout", std::nullopt});
    } else {
      fail(Fault::invalid_argument, "--output takes tag, timestamp, merge and dir=FOLDER");
    }
  }
  return meaning;
}

// Open MPI means the folder that it is installed in, and HPE's MPT a start for each line.
GivenOptions prefix(const std::string& given) {
  if (given.find('%') == std::string::npos) return {};
  std::string pattern = given;
  for (std::size_t at = 0; (at = pattern.find('%', at)) != pattern.npos; at += 2) {
    const std::size_t field = std::string_view("gw@%").find(pattern[at + 1]);
    if (field == pattern.npos) {
      fail(Fault::invalid_argument,
           "-prefix knows %g for the rank and %@ for its host; or use --tag-output");
    }
    pattern[at + 1] = "rrh%"[field];
  }
  return {{"prepend-pattern", pattern}};
}

GivenOptions input_rank(const std::string& rank) {
  if (rank == "none") return {{"no-input", std::nullopt}};
  if (rank == "0") return {};
  fail(Fault::invalid_argument, "standard input goes to rank 0 only; let the others read a file");
}

GivenOptions variable_list(const std::string& list) {
  GivenOptions meaning;
  for (const std::string_view each : split(list, ";")) meaning.push_back({"x", std::string(each)});
  return meaning;
}

GivenOptions with_ft(const std::string& kind) {
  return is_among(kind, "no false") ? GivenOptions{}
                                    : GivenOptions{{"fault-tolerant", std::nullopt}};
}

struct Spelling {
  // Separated by spaces: `-flag`, `-option=` if it takes a value, `mca_parameter`, `VARIABLE`.
  std::string_view names;
  // minirun's options for it, separated by spaces, as `flag` or `option=value`, where {} stands for
  // the value given. A parameter without {} is a switch. Empty for what minirun does anyway.
  // After a `!` comes advice on what to use instead.
  std::string_view meaning;
  GivenOptions (*convert)(const std::string& value) = nullptr;  // in place of `meaning`
};

// Where variables conflict, the later row counts.
constexpr Spelling kSpellings[] = {
    // Hosts
    {"-c= -n=", "np={}"},
    {"-hosts= -hostlist=", "host={} map-by=:listed"},
    {"-f= -machinefile= -machine=", "hostfile={} map-by=:listed"},
    {"-default-hostfile= orte_default_hostfile prte_default_hostfile", "default-hostfile={}"},
    {"HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE", "default-hostfile={} map-by=:listed"},
    {"orte_set_default_slots prte_set_default_slots", "default-slots={}"},
    {"-npernode= -perhost= -grr= rmaps_ppr_n_pernode I_MPI_PERHOST", "", per_host},
    {"-pernode rmaps_ppr_pernode", "ppn=1"},
    {"-bynode -rr -loopnodesfirst rmaps_base_bynode", "map-by=node"},
    {"-loadbalance", "map-by=node rank-by=slot"},
    {"-byslot rmaps_base_byslot", "map-by=slot"},
    {"-skip-launch-node rmaps_base_no_schedule_local", "nolocal"},
    {"-oversubscribe rmaps_base_oversubscribe", "map-by=:oversubscribe"},
    {"-nooversubscribe rmaps_base_no_oversubscribe", "map-by=:nooversubscribe"},
    {"-rf= rmaps_rank_file_path orte_rankfile", "rankfile={}"},
    {"-configfile=", "app={}"},
    {"orte_default_dash_host prte_default_dash_host", "!name the hosts with -H"},
    {"-rankmap= -vcoordfile= -order-nodes rmaps", "!use --map-by, or --rankfile"},
    // CPUs
    {"rmaps_base_mapping_policy rmaps_default_mapping_policy HYDRA_MAPPING", "map-by={}"},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy", "rank-by={}"},
    {"hwloc_base_binding_policy hwloc_default_binding_policy HYDRA_BINDING", "bind-to={}"},
    {"-bycore", "map-by=core"},
    {"-bysocket", "map-by=socket"},
    {"-ppr=", "map-by=ppr:{}"},
    {"-npersocket= rmaps_ppr_n_persocket", "map-by=ppr:{}:socket"},
    {"-bind-to-core hwloc_base_bind_to_core mpi_paffinity_alone", "bind-to=core"},
    {"-bind-to-socket hwloc_base_bind_to_socket", "bind-to=socket"},
    {"-bind-to-none", "bind-to=none"},
    {"-cpus-per-proc= -cpus-per-rank= -depth= rmaps_base_cpus_per_rank", "map-by=:pe={}"},
    {"-use-hwthread-cpus hwloc_base_use_hwthreads_as_cpus", "map-by=:hwtcpus"},
    {"-cpu-set= -cpu-list= -slot-list= hwloc_base_cpu_set hwloc_base_cpu_list",
     "map-by=:pe-list={}"},
    {"-cpu-bind=", "", pals_binding},
    {"MV2_CPU_MAPPING", "", cpus_of_each_rank},
    {"I_MPI_PIN_PROCESSOR_LIST", "", intel_processors},
    {"I_MPI_PIN_DOMAIN", "", intel_domain},
    {"I_MPI_PIN_ORDER", "", intel_order},
    {"I_MPI_PIN_CELL", "", intel_cell},
    {"I_MPI_PIN", "", intel_pinning},
    {"-binding= I_MPI_PIN_PROCESSOR_EXCLUDE_LIST", "!use --bind-to, or --cpu-set"},
    {"-membind= -mem-bind= HYDRA_MEMBIND", "!run the program under numactl"},
    {"-gpus-per-proc=", "!choose a device in a wrapper script, by $MINIRUN_LOCAL_RANK"},
    // Starting agents
    {"-bootstrap= HYDRA_BOOTSTRAP HYDRA_LAUNCHER I_MPI_HYDRA_BOOTSTRAP", "", launcher},
    {"plm", "", plm},
    {"-launcher-exec= -bootstrap-exec= HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC "
     "I_MPI_HYDRA_BOOTSTRAP_EXEC",
     "launcher-program={}"},
    {"plm_rsh_agent plm_ssh_agent orte_rsh_agent", "", rsh_agent},
    {"-bootstrap-exec-args= HYDRA_LAUNCH_EXTRA_ARGS HYDRA_LAUNCHER_EXTRA_ARGS "
     "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
     "", launcher_arguments},
    {"plm_rsh_args plm_ssh_args", "ssh-args={}"},
    {"plm_slurm_args", "", srun_arguments},
    {"plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn", "set=launch.fanout=0"},
    {"plm_rsh_disable_qrsh plm_ssh_disable_qrsh", "launcher=ssh"},
    // Networks
    {"FI_TCP_IFACE FI_SOCKETS_IFACE", "set=tcp.interface={}"},
    {"UCX_NET_DEVICES FI_VERBS_IFACE MV2_IBA_HCA btl_openib_if_include btl_openib_if_exclude "
     "oob_tcp_if_include oob_tcp_if_exclude prte_if_include prte_if_exclude",
     "", devices},
    {"UCX_TLS FI_PROVIDER I_MPI_OFI_PROVIDER", "", provider},
    {"-iface= HYDRA_IFACE I_MPI_HYDRA_IFACE I_MPI_TCP_NETMASK btl_tcp_if_include "
     "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE",
     "set=tcp.interface={}"},
    {"btl_tcp_if_exclude", "set=tcp.interface=^{}"},
    {"btl_tcp_port_min_v4", "first-port={}"},
    {"btl_tcp_port_range_v4", "port-count={}"},
    {"MPIR_CVAR_CH3_PORT_RANGE MPIEXEC_PORT_RANGE MPICH_PORT_RANGE I_MPI_PORT_RANGE", "",
     port_range},
    {"MPIR_CVAR_NOLOCAL MPIR_CVAR_NO_LOCAL MPICH_NO_LOCAL", "transport=tcp"},
    {"btl", "", btl},
    {"pml mtl I_MPI_FABRICS", "", fabric},
    {"-tune= -am=", "!give the file's parameters with --mca or -x"},
    {"mca_base_param_files mca_param_files", "", parameter_files},
    // What ranks get, and how they end
    {"-wd= -gwdir=", "wdir={}"},
    {"mca_base_env_list", "", variable_list},
    {"-envnone -genvnone", "!give `env -u NAME` as a wrapper to remove a variable"},
    {"-stdin=", "", input_rank},
    {"-xterm=", "!give xterm as the program: minirun -np 2 xterm -e ./app"},
    {"-preload-binary -preload-files=", "!put the files at the same path on every host"},
    {"I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT MPIEXEC_TIMEOUT", "timeout={}"},
    {"odls_base_sigkill_timeout", "set=launch.grace={}"},
    {"-disable-auto-cleanup -enable-recovery", "fault-tolerant"},
    {"-with-ft=", "", with_ft},
    // Output
    {"-prepend-rank orte_tag_output", "tag-output"},
    {"-prefix=", "", prefix},
    {"-debug-daemons", "verbose"},
    {"-output-filename=", "", output_folder},
    {"-output=", "", output_directives},
    {"-display-map -display-devel-map -display-allocation -print-rank-map -display= "
     "hwloc_base_report_bindings rmaps_base_display_map",
     "report-bindings"},
    // What minirun does anyway
    {"rmaps_base_inherit -allow-run-as-root -hetero-nodes -envall -e= -exports= "
     "-genvall -envlist= -genvlist= -q -quiet -noprefix -rmk= -demux= -disable-x -cleanup "
     "-leave-session-attached -print-all-exitcodes -ordered-output -tmpdir= -localhost= "
     "-disable-hostname-propagation -line-buffer hwloc_base_mem_bind_failure_action",
     ""},
};

// `name` is spelled as in the table.
const Spelling* find_spelling(std::string_view name) {
  const auto row = std::ranges::find_if(
      kSpellings, [&](const Spelling& each) { return is_among(name, each.names); });
  return row != std::end(kSpellings) ? row : nullptr;
}

GivenOptions translate(const Spelling& row, std::string_view spelled, const std::string& value) {
  if (row.convert != nullptr) return row.convert(value);
  if (row.meaning.starts_with('!')) {
    fail(Fault::invalid_argument, "{} is not supported; {}", spelled, row.meaning.substr(1));
  }
  const bool is_switch = row.meaning.find("{}") == row.meaning.npos;
  if (is_switch && is_among(lower_case(value), "0 false no off")) return {};
  GivenOptions meaning;
  for (const std::string_view option : split(row.meaning, " ")) {
    const auto [name, pattern] = cut(option, '=');
    GivenOption& given = meaning.emplace_back(GivenOption{std::string(name), std::nullopt});
    if (name != option) given.value = fmt::format(fmt::runtime(pattern), value);
  }
  return meaning;
}

// An MCA parameter or a variable. Most tune parts that minimpi does not have, and mean nothing.
GivenOptions translate_setting(std::string_view name, const std::string& value,
                               std::string_view spelled) {
  const Spelling* const row = name.starts_with('-') ? nullptr : find_spelling(name);
  if (row == nullptr && (name.starts_with("rmaps_") || name.starts_with("hwloc_base_")) &&
      !name.ends_with("verbose")) {
    fail(Fault::invalid_argument, "{} is not supported; use --map-by and --bind-to", spelled);
  }
  if (row == nullptr || value.empty()) return {};
  GivenOptions meaning = translate(*row, spelled, value);
  for (GivenOption& option : meaning) option.origin = fmt::format("{}={}", spelled, excerpt(value));
  return meaning;
}

// The name of the table under which a variable may stand; empty if there is none.
std::string_view table_name(std::string_view variable_name) {
  for (const std::string_view prefix : {"OMPI_MCA_", "PRTE_MCA_"}) {
    if (variable_name.starts_with(prefix)) return variable_name.substr(prefix.size());
  }
  for (const std::string_view prefix : {"HYDRA_", "I_MPI_", "MPI", "MV2_", "UCX_", "FI_"}) {
    if (variable_name.starts_with(prefix)) return variable_name;
  }
  return {};
}

}  // namespace

std::string take_value(std::span<const std::string>& words, std::string_view option) {
  if (words.empty()) fail(Fault::invalid_argument, "{} needs a value", option);
  const std::string& value = words.front();
  words = words.subspan(1);
  return value;
}

GivenOptions take_option(std::span<const std::string>& words) {
  const std::string word = take_value(words, "");
  const std::string_view spelled = cut(word, '=').first;
  const std::string name(spelled.substr(spelled.starts_with("--") ? 2 : 1));
  std::optional<std::string> attached;
  if (spelled != word) attached = cut(word, '=').second;
  const auto value = [&] { return attached ? *attached : take_value(words, spelled); };

  if (name.size() > 1 && name.front() == 'n' && parse_integer(name.substr(1))) {
    return {{"np", name.substr(1)}};
  }
  if (is_among(name, "mca gmca omca prtemca pmixmca")) {
    const std::string key = value();
    const std::string given = take_value(words, spelled);
    if (is_tuned_parameter(key)) return {{"tuned", key + '=' + given}};
    return translate_setting(key, given, key);
  }
  if (is_among(name, "env genv x")) {
    std::string assignment = value();
    if (name != "x" && assignment.find('=') == std::string::npos) {
      assignment += '=' + take_value(words, spelled);
    }
    // Intel MPI's launcher and Open MPI's ranks read their variables from here too.
    const auto [key, given] = cut(assignment, '=');
    GivenOptions meaning = translate_setting(table_name(key), std::string(given), key);
    meaning.push_back({name, assignment});
    return meaning;
  }
  if (const Spelling* row = find_spelling('-' + name + '='))
    return translate(*row, spelled, value());
  if (const Spelling* row = find_spelling('-' + name)) {
    return translate(*row, spelled, attached.value_or(""));
  }
  return {{name, attached}};
}

GivenOptions options_from_environment() {
  std::vector<std::pair<std::ptrdiff_t, GivenOptions>> by_row;
  const os::Environment environment = os::Environment::inherited();
  for (const std::string& assignment : environment.assignments()) {
    const auto [key, value] = cut(assignment, '=');
    const std::string_view name = table_name(key);
    if (name.empty()) continue;
    GivenOptions meaning = translate_setting(name, std::string(value), key);
    if (!meaning.empty()) by_row.emplace_back(find_spelling(name) - kSpellings, std::move(meaning));
  }
  std::ranges::sort(by_row, {}, [](const auto& entry) { return entry.first; });
  GivenOptions all;
  for (const auto& [row, meaning] : by_row) all.insert(all.end(), meaning.begin(), meaning.end());
  return all;
}

}  // namespace minimpi::launcher
