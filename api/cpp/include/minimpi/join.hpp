#pragma once

#include <minimpi/group.hpp>
#include <string>

#include "runtime/bootstrap/store.hpp"
#include "runtime/observe/log_sink.hpp"

namespace minimpi {

// How a group differs from the last one that this member was in, by name.
struct Change {
  std::vector<std::string> joined;
  std::vector<std::string> left;
};

// Give one of `rendezvous`, `store` and `allgather`, with `rank` and `size`; or give `contacts`.
// With none of them, the group is that of the environment: MASTER_ADDR and its fellows, minirun or
// PMI, or else this process alone.
struct Options {
  // "host:port", where rank 0 listens until all have come. Members may start in any order.
  std::string rendezvous = {};
  Store store = {};
  Allgather allgather = {};
  Rank rank = 0;
  Rank size = 0;
  // Text that all members share, which keys their encryption: `minimpi secret` makes one. With
  // fewer than 32 characters, the group is confined to one host.
  std::string secret = {};
  // Or the file that holds it.
  std::string secret_file = {};

  // For operations that are given no deadline. Without it they wait as long as their peers live.
  std::optional<Limit::Clock::duration> timeout = {};
  // Advances nonblocking operations while the caller computes: the setting `progress.thread`.
  bool progress_thread = false;
  // Keys and values, such as {"transport", "tcp"}. They override MINIMPI_* variables.
  std::vector<std::pair<std::string, std::string>> settings = {};
  // Gets the remarks that the setting `log.level` selects. Nothing is ever printed.
  LogSink log = {};
  // Any text, such as your service's version. Members that differ in it cannot join each other.
  std::string version = {};
  // Lets shrink() leave silent members out without a majority. After a partition each side then
  // has a group of its own. All members must give the same.
  bool allow_minority = false;

  // "host:port", where this member takes calls from newcomers; port 0 is any. A group can grow if
  // its members have this or `contacts`.
  std::string listen = {};
  // The "host:port" of some members, or names that resolve to them. If none of them is in a group,
  // those that `listen` at one of these found it.
  std::vector<std::string> contacts = {};
  // join(), regroup() and shrink() never give a smaller group. All members must give the same.
  Rank min_size = 1;
  // No two members have the same. By default it is the address of `listen`, or else the first rank.
  std::string name = {};
  // The host by which the others reach this member, if its ports are forwarded from there.
  std::string advertise = {};
  // Called with each new group, on the thread that is about to get it from join(), regroup() or
  // shrink(), or from the request of one.
  std::function<void(const Group&, const Change&)> on_change = {};
};

// Returns when all members have come, or this one is admitted. Without a deadline, that may take a
// minute.
[[nodiscard]] MINIMPI_PUBLIC Group join(const Options& options = {}, const Limit& limit = {});
MINIMPI_PUBLIC Request<Group> ijoin(Options options = {}, const Limit& limit = {});

// All the members of a new group, for threads of this process to take one each.
[[nodiscard]] MINIMPI_PUBLIC std::vector<Group> join_threads(Rank size,
                                                             const Options& options = {});

// Runs `body` as each member of such a group, and waits for all. Rethrows the first exception.
MINIMPI_PUBLIC void run_threads(Rank size, const std::function<void(Group&)>& body,
                                const Options& options = {});

// For Options::log: a pointer to the host's own spdlog logger, of any version.
template <class LoggerPointer>
LogSink log_to(LoggerPointer logger) {
  return [own = std::move(logger)](LogLevel level, std::string_view remark) {
    const std::string text(remark);
    if (level == LogLevel::debug) return own->debug(text);
    if (level == LogLevel::info) return own->info(text);
    return own->warn(text);
  };
}

}  // namespace minimpi
