#include "runtime/settings/settings.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi {

const SettingsTable& runtime_settings_table() {
  return lasting([] {
    using Type = Setting::Type;
    SettingsTable rows = {
        {"transport",
         Type::choice,
         "auto",
         "`auto` uses shared memory within a host and TCP between hosts; `shm` refuses to use "
         "TCP; `tcp` uses it between all ranks",
         {"auto", "shm", "tcp"}},
        {"log.level",
         Type::choice,
         "warning",
         "The least important remarks that are shown",
         {"debug", "info", "warning", "off"}},
        {"check", Type::flag, "false",
         "Makes every send wait for its receive, and compares types, counts and operations between "
         "ranks; `minirun --check` sets it"},
        {"fault_tolerant", Type::flag, "false",
         "Has a job go on when a rank dies; `minirun --fault-tolerant` sets it"},
        {"connect.timeout", Type::integer, "180",
         "Seconds that `MPI_Comm_connect` waits for the other side to accept; 0 for no limit"},
        {"shuffle", Type::text, "",
         "A seed that decides the order in which messages arrive; `minirun --shuffle` sets it"},
        {"inject", Type::text, "",
         "Ranks or links to slow, and ranks to kill; `minirun --inject` adds to it"},
        {"network", Type::text, "",
         "The pretend network to run on, in virtual time; `minirun --network` sets it"},
        {"network.ranks_per_host", Type::integer, "1",
         "How many ranks each of its hosts has; `minirun --ppn` sets it"},
        {"network.computing", Type::flag, "true",
         "Counts the time between a rank's calls; without it, only messages take time"},
        {"network.patience", Type::integer, "5",
         "Seconds for which one rank may keep the others waiting for their turn, under `--network` "
         "or `--shuffle`"},
        {"deadlock.detect", Type::flag, "true", "Has minirun end a job that can never go on"},
        {"report.signals", Type::flag, "true",
         "Has minirun's ranks say where they were at a crash or at Ctrl-C, by handling those "
         "signals that the program does not"},
        {"launch.grace", Type::integer, "2",
         "Seconds from SIGTERM to SIGKILL when a job is interrupted or times out, in which its "
         "ranks can write a checkpoint"},
        {"launch.fanout", Type::integer, "32",
         "The most hosts that minirun, or a relay in its tree, logs in to; 0 for no tree"},
        {"abi.redirect",
         Type::choice,
         "auto",
         "How minirun has a program that was built for Open MPI or MPICH load minimpi: by "
         "`LD_AUDIT`, by `LD_LIBRARY_PATH`, or not at all. `auto` is `audit` from glibc 2.35 on",
         {"auto", "audit", "path", "off"}},
        {"launch.pmix_library", Type::text, "libpmix.so.2",
         "The library that a rank loads when a PMIx server has started it"},
        {"trace.events", Type::integer, "2M",
         "How many events a trace keeps, split evenly among the ranks; from 1K to 1M for each"},
        {"unexpected_limit", Type::integer, "48M",
         "Bytes that a rank holds for messages that it has not received yet"},
        {"malloc.keep_freed", Type::integer, "32M",
         "Bytes of freed memory that glibc's `malloc` keeps for reuse after `MPI_Init`, so that "
         "work arrays find their pages again; at most 62M, and 0 leaves `malloc` alone"},
        {"wait.spin_us", Type::integer, "2000",
         "Microseconds that a waiting rank polls before it sleeps"},
        {"wait.adaptive", Type::flag, "false",
         "Has a waiting rank poll only briefly unless polling has lately paid, so that a lightly "
         "used one takes next to no CPU; on by default in an embedded group"},
        {"wait.spread", Type::flag, "true",
         "Lets a waiting rank move to a CPU that has fewer of its job's ranks; off in an embedded "
         "group"},
        {"progress.help", Type::flag, "true",
         "Has a thread finish a computing rank's part of an operation when a peer waits for it"},
        {"progress.thread", Type::flag, "false",
         "Runs a thread that polls while the program computes, so that operations advance even "
         "when no peer waits for them"},
        {"shm.eager_limit", Type::integer, "256K",
         "The largest message sent over shared memory before its receive is posted; at most 1M"},
        {"shm.cross_copy", Type::flag, "true",
         "Lets a receiver read a large message from the memory of a sender that is busy, or that "
         "had it from MPI_Alloc_mem"},
        {"shm.prefetch", Type::flag, "true",
         "Has a sender fetch the cache lines of its next short messages ahead of time"},
        {"shm.timed_copies", Type::flag, "true",
         "Has a sender time several ways to write shared memory, and keep to the fastest"},
        {"shm.reply_buffers", Type::flag, "true",
         "Lets a rank reply through the cache lines that it has just read"},
        {"tcp.batch_sends", Type::flag, "true",
         "Lets short sends share a packet when more are expected to follow at once"},
        {"tcp.unpaced_on_one_machine", Type::flag, "true",
         "Uses Reno congestion control, which does not pace, between ranks of one machine"},
        {"tcp.eager_limit", Type::integer, "1M",
         "The largest message sent over TCP before its receive is posted; at most 1M"},
        {"tcp.encrypt",
         Type::choice,
         "auto",
         "`auto` encrypts connections that leave the host; `always` those over loopback too; `off` "
         "none, for a trusted network",
         {"auto", "always", "off"}},
        {"tcp.interface", Type::text, "",
         "The interfaces, addresses or subnets to use between hosts, such as `ib0,10.1.0.0/16`, or "
         "after a `^` those to avoid; found by itself if empty"},
        {"tcp.advertise", Type::text, "",
         "The numeric address by which other hosts reach this rank, if its ports are forwarded "
         "from there; the `advertise` option sets it"},
        {"tcp.port_range", Type::text, "",
         "The ports to listen on, such as 7000-7099; any if empty"},
        {"tcp.timeout", Type::integer, "25",
         "Seconds after which a host that does not answer counts as lost"},
        {"test.cpus", Type::integer, "0",
         "Pretends that each machine has this many CPUs, to try the code for ranks with a core "
         "each; 0 counts the real ones"},
        {"group.version", Type::text, "",
         "Any text that all ranks must share in order to join; the `version` option sets it"},
        {"group.allow_minority", Type::flag, "false",
         "Lets an embedded group shrink past silent members without a majority"},
        {"group.min_size", Type::integer, "1",
         "The fewest members that an embedded group may have; the `min_size` option sets it"},
        {"test.topology", Type::text, "",
         "Pretends that ranks fill a machine of SOCKETSxCACHESxCORES in order, such as 2x8x8, to "
         "try the collectives for many cores"},
        {"test.hosts", Type::integer, "0",
         "Deals the ranks round-robin onto this many pretended hosts, to try mixed transports on "
         "one machine"},
    };
    for (Setting& row : rows) {
      row.shared = row.key == "transport" || row.key == "check" || row.key == "fault_tolerant" ||
                   row.key == "unexpected_limit" || row.key == "shuffle" ||
                   row.key.starts_with("network") || row.key == "tcp.encrypt" ||
                   row.key.starts_with("group.") || row.key.starts_with("test.");
    }
    return rows;
  });
}

}  // namespace minimpi
