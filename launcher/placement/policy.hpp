#pragma once

// What the user has asked of the placement of ranks: first on hosts, then on each host's CPUs.
// The parsers throw Fault::invalid_argument.

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace minimpi::launcher {

// The parts of a machine, from the smallest up. One core, or one socket, is an object of its level.
enum class Level { unset, hwthread, core, l1cache, l2cache, l3cache, numa, socket, host };

std::string_view name_of(Level level);

// CPUs by number, such as the "2-3" of "0,2-3", or the cores "1:2-3" of socket 1.
struct CpuRange {
  static constexpr int kAny = -1;

  int socket = kAny;
  int first = 0;
  int last = kAny;  // for all from `first` on

  static auto fields(auto& self) { return std::tie(self.socket, self.first, self.last); }
};
using CpuList = std::vector<CpuRange>;

// "0,2-3", "1:0-2", "0:*;1:3"
CpuList parse_cpu_list(std::string_view text);

// How a host places its ranks on its CPUs. It cuts them into domains, deals its ranks to those, and
// binds each rank to the next objects of its domain.
struct Binding {
  enum class Mode {
    unset,    // as `objects` if a domain or a width is given, as `shares` for OpenMP, else `none`
    none,     // ranks are not bound
    objects,  // of `level`
    shares,   // equal ones
    slots,    // the cores in `places`
    numbers,  // the CPUs in `places`, by the system's numbers
  };

  static constexpr int kOpenMpWidth = -1;  // stands for OMP_NUM_THREADS, until that is known

  Mode mode = Mode::unset;
  Level domain = Level::unset;  // for the whole host
  int domain_width = 1;         // objects in each domain
  int ranks_per_domain = 0;     // 0 deals them round
  Level level = Level::unset;
  int width = 0;  // objects for each rank, or hardware threads of its share; 0 for one, or all
  int cpus_per_rank = 0;         // cores; in place of `level` and `width`, unless 0
  bool counts_threads = false;   // a "core" in these numbers is a hardware thread
  Level rank_by = Level::unset;  // ranks are numbered round these, or for cores, along them
  CpuList usable;                // cores, in the order of their use; empty for all
  std::vector<CpuList> places;   // by a rank's place on its host, counting round

  static auto fields(auto& self) {
    return std::tie(self.mode, self.domain, self.domain_width, self.ranks_per_domain, self.level,
                    self.width, self.cpus_per_rank, self.counts_threads, self.rank_by, self.usable,
                    self.places);
  }
};

// A line of a rank file: "rank 3=b slot=1:0-2".
struct PinnedRank {
  std::string host;  // or "+n2" for the third of the job's hosts
  CpuList cores;
};

struct Placement {
  enum class Numbering { as_mapped, host_by_host, round_the_hosts };
  // What becomes of more ranks than slots. `in_blocks` gives each host as many as `wraps` does,
  // but numbers them host by host, as Open MPI does.
  enum class Excess { wraps, in_blocks, refused };

  bool map_by_host = false;      // one rank to each host in turn
  bool in_listed_order = false;  // a host that is listed again gets its ranks there, not earlier
  Numbering numbering = Numbering::as_mapped;
  bool skips_this_host = false;
  Excess excess = Excess::wraps;
  std::vector<PinnedRank> pinned;  // by rank; empty without a rank file
  Binding binding;

  // The values of the options of these names. map_by() returns the ranks for each host, or 0.
  int map_by(std::string_view policy);
  void rank_by(std::string_view policy);
  void bind_to(std::string_view policy);
};

std::vector<PinnedRank> parse_rank_file(std::string_view text, std::string_view path);
std::vector<PinnedRank> read_rank_file(const std::string& path);

}  // namespace minimpi::launcher
