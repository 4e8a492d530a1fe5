#include "launcher/placement/survey.hpp"

#include <unistd.h>

#include <csignal>

#include "launcher/links/agent_tree.hpp"
#include "launcher/placement/batch_systems.hpp"
#include "launcher/placement/cpus.hpp"
#include "launcher/placement/plan.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/net/signals.hpp"
#include "runtime/os/channels.hpp"

namespace minimpi::launcher {

std::vector<int> survey_places(const Options& options, const Hosts& hosts) {
  const Binding& binding = options.placement.binding;
  const Router router(options.launcher, options.settings);
  std::vector<int> counts(hosts.size());
  std::vector<Route> routes;
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    if (router.is_local(hosts[host])) {
      counts[host] = count_places(Machine::of_this_process(), binding);
    } else {
      routes.push_back(router.route(hosts[host], host));
    }
  }
  if (routes.empty()) return counts;

  EventLoop loop;
  std::vector<std::string> login_output(hosts.size());
  std::size_t waiting = routes.size();
  const auto give_up = [&](std::size_t host, Fault fault, const std::string& problem) {
    os::write_all(STDERR_FILENO, login_output[host]);
    fail(fault, "cannot start on host {}: {}", hosts[host].name, problem);
  };
  AgentTree agents(loop, tree_rules(options), [&](std::size_t host, const Message& message) {
    if (message.kind == Kind::hello) {
      agents.send(host, {Kind::survey, control::kEveryRank, control::pack(binding)});
    } else if (message.kind == Kind::login_output) {
      login_output[host] += message.body;
    } else if (message.kind == Kind::survey) {
      const auto [count, problem] = control::unpack<int, std::string>(message.body);
      if (count == 0) give_up(host, Fault::invalid_argument, problem);
      counts[host] = count;
    } else if (message.kind == Kind::host_ended && counts[host] != 0) {
      if (--waiting == 0) loop.stop();
    } else if (message.kind == Kind::host_ended) {
      const auto [problem, fell_silent] = control::unpack<std::string, bool>(message.body);
      if (fell_silent || agents.is_direct(host)) give_up(host, Fault::system, problem);
      const Route route = router.route(hosts[host], host);
      agents.start({&route, 1});
    }
  });
  const Signals children(loop, {SIGCHLD}, [&](int) { agents.reap(); });
  agents.start(routes);
  loop.run();
  return counts;
}

}  // namespace minimpi::launcher
