#include <minimpi/join.hpp>
#include <thread>

#include "api/cpp/group_state.hpp"
#include "collectives/context.hpp"
#include "collectives/settings.hpp"
#include "runtime/bootstrap/embedded.hpp"
#include "runtime/bootstrap/environment.hpp"
#include "runtime/bootstrap/threads.hpp"
#include "runtime/error.hpp"
#include "runtime/os/descriptor_limit.hpp"
#include "runtime/os/text.hpp"
#include "runtime/rank_threads.hpp"

namespace minimpi {
namespace {

constexpr std::chrono::minutes kTimeToJoin{1};
constexpr Rank kMostMembers = 1 << 20;

Settings settings_for(const Options& options) {
  if (options.timeout && options.timeout->count() <= 0) {
    fail(Fault::invalid_argument, "the timeout must be positive");
  }
  Settings settings = settings_from_environment();
  for (const auto& [key, value] : options.settings) settings.set(key, value);
  if (options.progress_thread) settings.set("progress.thread", "true");
  if (!options.version.empty()) settings.set("group.version", options.version);
  if (options.allow_minority) settings.set("group.allow_minority", "true");
  if (settings.text("coll.backend") != "own") {
    fail(Fault::invalid_setting, "an embedded group cannot use coll.backend=ucc");
  }
  // Else a peer could read a buffer after its send was given up.
  settings.set("shm.cross_copy", "false", "the embedding library");
  // Where the host's threads run is the host's business.
  settings.set("wait.spread", "false", "the embedding library");
  if (!settings.given().contains("wait.adaptive")) settings.set("wait.adaptive", "true");
  return settings;
}

Log log_for(const Options& options, const Settings& settings) {
  if (!options.log) return {};
  return {Log::threshold_for(settings.text("log.level")),
          [sink = options.log](LogLevel level, std::string_view remark) {
            try {
              sink(level, remark);
            } catch (...) {  // A remark is not worth failing for, least of all on our own threads.
            }
          }};
}

int count_ways_to_meet(const Options& options) {
  const bool has_store = options.store.set || options.store.get;
  return (options.rendezvous.empty() ? 0 : 1) + (has_store ? 1 : 0) + (options.allgather ? 1 : 0);
}

void check_group_size(Rank size) {
  if (size < 1 || size > kMostMembers) {
    fail(Fault::invalid_count, "a group has 1 to {} members, not {}", kMostMembers, size);
  }
}

// The variables that PyTorch's launchers set.
Options with_master_variables(Options options) {
  const std::string_view host = variable("MASTER_ADDR");
  if (host.empty()) fail(Fault::invalid_setting, "WORLD_SIZE is set, but MASTER_ADDR is not");
  const int port = integer_variable("MASTER_PORT", 1, 65535);
  const bool needs_brackets = host.find(':') != std::string_view::npos && !host.starts_with('[');
  options.rendezvous =
      needs_brackets ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
  options.size = integer_variable("WORLD_SIZE", 1, kMostMembers);
  options.rank = integer_variable("RANK", 0, options.size - 1);
  if (options.secret.empty() && options.secret_file.empty()) {
    options.secret = variable("MASTER_SECRET");
    options.secret_file = variable("MASTER_SECRET_FILE");
  }
  return options;
}

std::string passphrase_in(const Options& options) {
  if (options.secret_file.empty()) return options.secret;
  if (!options.secret.empty()) fail(Fault::invalid_argument, "give a secret or its file, not both");
  return read_passphrase(options.secret_file);
}

std::unique_ptr<Bootstrap> find_members(const Options& options, const Limit& limit) {
  if (count_ways_to_meet(options) == 0 && options.size == 0) {
    if (variable("WORLD_SIZE").empty())
      return bootstrap_from_environment({*limit.deadline, limit.stop});
    return find_members(with_master_variables(options), limit);
  }
  if (count_ways_to_meet(options) != 1) {
    fail(Fault::invalid_argument, "give exactly one of rendezvous, store and allgather");
  }
  check_group_size(options.size);
  if (options.rank < 0 || options.rank >= options.size) {
    fail(Fault::invalid_rank, "there is no rank {} in a group of {}", options.rank, options.size);
  }
  const JoinRequest request{options.rank,
                            options.size,
                            passphrase_in(options),
                            {*limit.deadline, limit.stop},
                            encryption_named(settings_for(options).text("tcp.encrypt"))};
  if (options.allgather) return join_embedded(request, exchange_through(options.allgather));
  if (options.rendezvous.empty())
    return join_embedded(request, exchange_through(options.store, request));
  return join_embedded(request, exchange_at(options.rendezvous, request));
}

// Only a connection tells at once of a death on another host, so each such pair makes one now. The
// lower rank calls, and the higher one answers.
Task connect_all(Context& ctx) {
  const Rank self = ctx.rank();
  Batch greetings(ctx);
  for (const bool calling : {true, false}) {
    for (Rank other = 0; other < ctx.size(); ++other) {
      if (ctx.comm().host_of(other) == ctx.comm().host_of(self)) continue;
      (self < other) == calling ? greetings.send({}, other) : greetings.recv({}, other);
    }
    co_await greetings;
  }
}

void require_descriptors_for(const Communicator& world) {
  std::size_t remote = 0;
  for (Rank other = 0; other < world.size(); ++other) {
    if (world.host_of(other) != world.host_of(world.rank())) ++remote;
  }
  os::require_descriptors(remote, fmt::format("connections to {} members", remote));
}

template <class Find>
Group join_with(const Options& options, Limit limit, Find find) try {
  if (!limit.deadline) limit = {kTimeToJoin, limit.stop};
  Settings settings = settings_for(options);
  Log log = log_for(options, settings);
  const auto member = std::make_shared<embed::Member>(find(limit), std::move(settings),
                                                      std::move(log), options.timeout);
  require_descriptors_for(member->world());
  Group group(std::make_shared<embed::GroupState>(member, member->world()));
  group.run(connect_all, limit);
  return group;
} catch (const std::system_error& error) {
  fail(Fault::system, "cannot join the group: {}", error.what());
}

}  // namespace

Group join(const Options& options, const Limit& limit) {
  const Limit whole = limit.deadline ? limit : Limit{kTimeToJoin, limit.stop};
  while (true) try {
      return join_with(options, whole,
                       [&](const Limit& own) { return find_members(options, own); });
    } catch (const MemberRestarted&) {  // All the members begin again.
    }
}

std::vector<Group> join_threads(Rank size, const Options& options) {
  check_group_size(size);
  if (count_ways_to_meet(options) != 0) {
    fail(Fault::invalid_argument, "threads need no rendezvous, store or allgather");
  }
  std::vector<std::unique_ptr<Bootstrap>> bootstraps = thread_bootstraps(size);
  std::vector<Group> groups(size);
  const auto join_one = [&](Rank rank) {
    groups[rank] =
        join_with(options, {}, [&](const Limit&) { return std::move(bootstraps[rank]); });
  };
  run_on_threads(size, join_one, [&](Rank rank) { bootstraps[rank].reset(); });
  return groups;
}

void run_threads(Rank size, const std::function<void(Group&)>& body, const Options& options) {
  std::vector<Group> groups = join_threads(size, options);
  run_on_threads(
      size, [&](Rank rank) { body(groups[rank]); }, [&](Rank rank) { groups[rank] = {}; });
}

}  // namespace minimpi
