#include <minimpi/join.hpp>
#include <thread>

#include "api/cpp/background_call.hpp"
#include "api/cpp/regroup.hpp"
#include "collectives/settings.hpp"
#include "runtime/bootstrap/embedded.hpp"
#include "runtime/bootstrap/environment.hpp"
#include "runtime/bootstrap/join_address.hpp"
#include "runtime/bootstrap/peer_table.hpp"
#include "runtime/bootstrap/rank_threads.hpp"
#include "runtime/bootstrap/threads.hpp"
#include "runtime/error.hpp"
#include "runtime/net/resolver.hpp"
#include "runtime/os/text.hpp"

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
  if (options.min_size < 1 || options.min_size > kMostMembers) {
    fail(Fault::invalid_count, "min_size is 1 to {}, not {}", kMostMembers, options.min_size);
  }
  if (options.min_size != 1) settings.set("group.min_size", std::to_string(options.min_size));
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
  options.rendezvous = join_address_text(host, port);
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

bool leaves_it_to_environment(const Options& options) {
  return count_ways_to_meet(options) == 0 && options.size == 0 && options.contacts.empty();
}

std::unique_ptr<Bootstrap> find_members(const Options& options, JoinRequest request,
                                        const Limit& limit) {
  request.rank = options.rank;
  request.size = options.size;
  request.limit = {*limit.deadline, limit.stop};
  if (leaves_it_to_environment(options)) return bootstrap_from_environment(request.limit);
  if (count_ways_to_meet(options) == 0 && options.size == 0) return nullptr;
  if (count_ways_to_meet(options) != 1) {
    fail(Fault::invalid_argument, "give exactly one of rendezvous, store and allgather");
  }
  check_group_size(options.size);
  if (options.rank < 0 || options.rank >= options.size) {
    fail(Fault::invalid_rank, "there is no rank {} in a group of {}", options.rank, options.size);
  }
  if (options.allgather) return join_embedded(request, exchange_through(options.allgather));
  if (options.rendezvous.empty())
    return join_embedded(request, exchange_through(options.store, request));
  return join_embedded(request, exchange_at(options.rendezvous, request));
}

// A member that has contacts but was not told where to listen takes any port.
std::unique_ptr<AdmissionListener> listener_for(const Options& options,
                                                const embed::Enrolment& enrolment) {
  if (options.listen.empty() && options.contacts.empty()) return nullptr;
  const char* anywhere =
      enrolment.credentials.identity().this_host_only ? "127.0.0.1:0" : "0.0.0.0:0";
  return std::make_unique<AdmissionListener>(
      options.listen.empty() ? anywhere : options.listen, enrolment.settings.text("tcp.advertise"),
      enrolment.credentials, options.name, shared_settings(enrolment.settings));
}

std::shared_ptr<embed::Enrolment> enrol(const Options& options, const Limit& limit) {
  for (const std::string& contact : options.contacts) parse_join_address(contact, "contact");
  Settings settings = settings_for(options);
  if (!options.advertise.empty()) {
    const std::vector<std::string> found =
        resolve(options.advertise, {*limit.deadline, limit.stop});
    if (found.empty()) {
      fail(Fault::invalid_argument, "cannot resolve '{}', the host to advertise",
           options.advertise);
    }
    settings.set("tcp.advertise", found.front());
  }
  auto enrolment = std::make_shared<embed::Enrolment>(embed::Enrolment{
      settings,
      log_for(options, settings),
      options.timeout,
      {0, 1, passphrase_in(options), {}, encryption_named(settings.text("tcp.encrypt"))},
      options.name,
      options.contacts,
      options.on_change});
  enrolment->listener = listener_for(options, *enrolment);
  return enrolment;
}

Limit with_deadline(const Limit& limit) {
  return limit.deadline ? limit : Limit{kTimeToJoin, limit.stop};
}

// `find` returns the bootstrap of the first group, or null if the member is to call its contacts.
template <class Find>
std::shared_ptr<embed::GroupState> join_with(const Options& options, const Limit& limit,
                                             Find find) try {
  const std::shared_ptr<embed::Enrolment> enrolment = enrol(options, limit);
  std::unique_ptr<Bootstrap> bootstrap = find(*enrolment);
  return embed::await_full_group(
      enrolment, bootstrap ? embed::form_group(enrolment, std::move(bootstrap), limit) : nullptr,
      limit);
} catch (const std::system_error& error) {
  fail(Fault::system, "cannot join the group: {}", error.what());
}

std::shared_ptr<embed::GroupState> join_anyhow(Options options, const Limit& limit) {
  if (leaves_it_to_environment(options) && !variable("WORLD_SIZE").empty()) {
    options = with_master_variables(std::move(options));
  }
  if (leaves_it_to_environment(options)) restore_launch_environment();
  while (true) try {
      return join_with(options, limit, [&](const embed::Enrolment& enrolment) {
        return find_members(options, enrolment.credentials, limit);
      });
    } catch (const MemberRestarted&) {  // All the members begin again.
    }
}

}  // namespace

Group join(const Options& options, const Limit& limit) {
  return embed::replace_group(nullptr, join_anyhow(options, with_deadline(limit)));
}

Request<Group> ijoin(Options options, const Limit& limit) {
  const auto work = [own = std::move(options),
                     deadline = *with_deadline(limit).deadline](const std::stop_token& stop) {
    return join_anyhow(own, {deadline, stop});
  };
  return embed::start_in_background(nullptr, work, limit.stop);
}

std::vector<Group> join_threads(Rank size, const Options& options) {
  check_group_size(size);
  if (count_ways_to_meet(options) != 0) {
    fail(Fault::invalid_argument, "threads need no rendezvous, store or allgather");
  }
  std::vector<std::unique_ptr<Bootstrap>> bootstraps = thread_bootstraps(size);
  std::vector<Group> groups(size);
  const auto join_one = [&](Rank rank) {
    const auto find = [&](const embed::Enrolment&) { return std::move(bootstraps[rank]); };
    groups[rank] = embed::replace_group(nullptr, join_with(options, with_deadline({}), find));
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
