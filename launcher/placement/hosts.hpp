#pragma once

// The ways to name hosts. Each parser throws Fault::invalid_argument, naming what it cannot read.

#include <string>
#include <string_view>
#include <vector>

namespace minimpi::launcher {

inline constexpr int kMaxRanks = 65536;

struct Host {
  std::string name;
  int slots = 1;
  int port = 0;               // for ssh; 0 for its usual one
  bool has_count = true;      // or else `slots` is only the default
  int max_slots = kMaxRanks;  // the most ranks that a job may have there
};

// As they were listed, so one may be there several times.
using Hosts = std::vector<Host>;

inline void append_hosts(Hosts& hosts, const Hosts& more) {
  hosts.insert(hosts.end(), more.begin(), more.end());
}

// Each host once, where it is first listed, with all its slots.
Hosts merged(const Hosts& hosts);

// The hosts of a file that a list names, in its order and with its counts where it has any.
Hosts chosen_from(const Hosts& file, const Hosts& list);

// A name goes onto ssh's command line, where it must not pass for an option or shell syntax.
void check_host_name(std::string_view name);
// Asks no resolver. A name for this host that is not recognised merely goes through ssh.
bool is_this_host(const Host& host);
std::string own_host_name();

// "a:4,b,[::1]:2"
Hosts parse_host_list(std::string_view list);

// Lines of `name`, `name:4` or `name slots=4 port=2222 user=me`, with # comments. `path` is for
// error messages.
Hosts parse_host_file(std::string_view text, std::string_view path);
Hosts read_host_file(const std::string& path);

// Slurm's "node[01-03,7],login" and "4(x3),2,1".
Hosts parse_slurm_hosts(std::string_view node_list, std::string_view tasks_per_node);
// The hosts of the Slurm job that this process is in; none outside one.
Hosts slurm_allocation();

// A number from 1 to kMaxRanks. `what` names it in the error.
int parse_count(std::string_view text, std::string_view what);

}  // namespace minimpi::launcher
