#include "launcher/links/agent_tree.hpp"

#include <algorithm>

#include "launcher/agent/agent.hpp"
#include "launcher/agent/relay.hpp"
#include "launcher/placement/plan.hpp"
#include "runtime/bootstrap/fields.hpp"

namespace minimpi::launcher {

Message routed(std::size_t host, const Message& message) {
  return {Kind::routed, message.rank, control::pack(host, message.kind, message.body)};
}

std::pair<std::size_t, Message> unrouted(const Message& message) {
  auto [host, kind, body] = control::unpack<std::size_t, Kind, std::string>(message.body);
  return {host, {kind, message.rank, std::move(body)}};
}

AgentTree::Rules tree_rules(const Options& options) {
  constexpr std::uint64_t kDay = 86400;
  const std::uint64_t fanout = options.settings.integer("launch.fanout");
  const auto seconds = std::clamp<std::uint64_t>(options.settings.integer("tcp.timeout"), 1, kDay);
  return {fanout != 0 ? fanout : kMaxRanks, static_cast<int>(seconds * 1000),
          exported_environment()};
}

AgentTree::AgentTree(EventLoop& loop, Rules rules, Receiver receiver)
    : loop_(loop), rules_(std::move(rules)), receiver_(std::move(receiver)) {}

void AgentTree::adopt(std::size_t host, AgentProcess process) { add({host}, std::move(process)); }

void AgentTree::start(std::span<const Route> routes) {
  for (std::size_t left = std::min(rules_.fanout, routes.size()); left > 0; --left) {
    const std::span<const Route> share = routes.first(routes.size() / left);
    routes = routes.subspan(share.size());
    std::vector<std::size_t> hosts;
    for (const Route& route : share) hosts.push_back(route.host);
    const bool relayed = share.size() > 1;
    Branch& branch =
        add(std::move(hosts), start_remote(share.front(), relayed ? kRelayOption : kAgentOption));
    branch.watched = true;
    branch.link->limit_silence(Milliseconds(rules_.silence_limit_ms));
    branch.link->send(
        relayed
            ? Message{Kind::branch, control::kEveryRank, control::pack(rules_, share)}
            : Message{Kind::environment, control::kEveryRank, control::pack(rules_.environment)});
  }
}

AgentTree::Branch& AgentTree::add(std::vector<std::size_t> hosts, AgentProcess process) {
  Branch& branch = branches_.emplace_back();
  const std::size_t first = hosts.front();
  for (const std::size_t host : hosts) branch_of_[host] = &branch;
  branch.relayed = hosts.size() > 1;
  branch.running = std::move(hosts);
  ++running_branches_;
  branch.link.emplace(
      loop_, std::move(process),
      AgentLink::Handlers{
          .message = [this, &branch,
                      first](const Message& message) { on_message(branch, first, message); },
          .error_output =
              [this, first](std::string_view text) {
                receiver_(first, {Kind::login_output, control::kEveryRank, std::string(text)});
              },
          .ended = [this, &branch](const std::string& problem) { on_ended(branch, problem); }});
  return branch;
}

void AgentTree::send(std::size_t host, const Message& message) {
  if (host == kEveryHost) return broadcast(message);
  Branch& branch = *branch_of_.at(host);
  branch.link->send(branch.relayed ? routed(host, message) : message);
}

void AgentTree::broadcast(const Message& message) {
  const Message for_relays = routed(kEveryHost, message);
  const Milliseconds limit(rules_.silence_limit_ms);
  const bool begins_the_end = message.kind == Kind::end && !std::exchange(ending_, true);
  for (Branch& branch : branches_) {
    branch.link->send(branch.relayed ? for_relays : message);
    if (!branch.watched) continue;
    if (begins_the_end) {
      branch.has_answered ? branch.link->limit_silence(std::min(kFinalWait, limit))
                          : branch.link->cancel();
    } else if (message.kind == Kind::suspend) {
      control::unpack<bool>(message.body) ? branch.link->allow_silence()
                                          : branch.link->limit_silence(limit);
    }
  }
}

std::vector<os::Exit> AgentTree::reap() {
  std::vector<os::Exit> others;
  while (const std::optional<os::Exit> ended = os::reap()) {
    const auto branch = std::ranges::find(branches_, ended->pid,
                                          [](const Branch& each) { return each.link->pid(); });
    branch != branches_.end() ? branch->link->process_exited(ended->status)
                              : others.push_back(*ended);
  }
  return others;
}

void AgentTree::on_message(Branch& branch, std::size_t first_host, const Message& message) {
  branch.has_answered = true;
  if (!branch.relayed) return receiver_(first_host, message);
  const auto [host, inner] = unrouted(message);
  const auto owner = branch_of_.find(host);
  if (owner == branch_of_.end() || owner->second != &branch) {
    fail(Fault::protocol, "its relay speaks for a host that is not in its branch");
  }
  if (inner.kind == Kind::host_ended) std::erase(branch.running, host);
  receiver_(host, inner);
}

// A relay takes its whole branch with it.
void AgentTree::on_ended(Branch& branch, const std::string& problem) {
  --running_branches_;
  const Message ended{Kind::host_ended, control::kEveryRank,
                      control::pack(problem, branch.link->fell_silent())};
  for (const std::size_t host : std::exchange(branch.running, {})) receiver_(host, ended);
}

}  // namespace minimpi::launcher
