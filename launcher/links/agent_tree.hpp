#pragma once

// The connections from minirun to its agents. With few hosts each is direct. With more, minirun
// splits them into branches and starts a relay on the first host of each, which does the same with
// the rest of its branch:
//
//   minirun - relay on a - agent on a
//           |            - agent on b
//           - relay on c - agent on c
//                        - agent on d
//
// So no process starts, watches or broadcasts to more than `fanout` others, and the number of
// logins that follow each other grows with the logarithm of the hosts.

#include <deque>
#include <map>
#include <span>

#include "launcher/links/agent_link.hpp"
#include "launcher/options/options.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::launcher {

// A message to or from a host behind a relay.
Message routed(std::size_t host, const Message& message);
std::pair<std::size_t, Message> unrouted(const Message& message);

class AgentTree {
 public:
  // What every relay is told.
  struct Rules {
    std::size_t fanout = 0;
    int silence_limit_ms = 0;
    std::vector<std::string> environment;  // NAME=value, for remote ranks

    static auto fields(auto& self) {
      return std::tie(self.fanout, self.silence_limit_ms, self.environment);
    }
  };

  // Gets all that concerns a host: its agent's messages, Kind::login_output, and last of all
  // Kind::host_ended.
  using Receiver = std::function<void(std::size_t host, const Message&)>;

  AgentTree(EventLoop& loop, Rules rules, Receiver receiver);

  // Takes over the agent that start_local_agent() has made.
  void adopt(std::size_t host, AgentProcess process);
  void start(std::span<const Route> routes);
  // `host` may be kEveryHost.
  void send(std::size_t host, const Message& message);
  void broadcast(const Message& message);
  // Collects every child process that has ended, and returns those that were not the tree's.
  std::vector<os::Exit> reap();

  // Whether minirun has started this host's agent itself, and not through a relay.
  bool is_direct(std::size_t host) const { return !branch_of_.at(host)->relayed; }
  bool all_ended() const { return running_branches_ == 0; }

 private:
  struct Branch {
    std::optional<AgentLink> link;
    std::vector<std::size_t> running;  // the hosts that have not ended; the first was logged in to
    bool relayed = false;
    bool watched = false;  // with heartbeats
    bool has_answered = false;
  };

  Branch& add(std::vector<std::size_t> hosts, AgentProcess process);
  void on_message(Branch& branch, std::size_t first_host, const Message& message);
  void on_ended(Branch& branch, const std::string& problem);

  EventLoop& loop_;
  Rules rules_;
  Receiver receiver_;
  std::deque<Branch> branches_;
  std::map<std::size_t, Branch*> branch_of_;  // by host
  std::size_t running_branches_ = 0;
  bool ending_ = false;
};

AgentTree::Rules tree_rules(const Options& options);

// How long an ending job waits for a silent host, or an interrupted one for its output's reader.
inline constexpr Milliseconds kFinalWait{5000};

}  // namespace minimpi::launcher
