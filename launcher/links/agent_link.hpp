#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "launcher/links/channel.hpp"
#include "launcher/links/route.hpp"

namespace minimpi::launcher {

// An agent, or the ssh that leads to one.
struct AgentProcess {
  pid_t pid = 0;
  std::string command;  // what to call it in a message
  os::Descriptor link;
  os::Descriptor error_output;  // ssh's standard error
};

// Forks, so call it before there is a thread or an event loop.
AgentProcess start_local_agent();
// `role` is the option that makes minirun an agent or a relay.
AgentProcess start_remote(const Route& route, std::string_view role);

// The first line that an agent sends, with its protocol version. Over ssh it may come after
// whatever a login script prints.
class AgentBanner {
 public:
  static std::string text();

  // Returns the bytes that follow the banner. Throws Fault::protocol if the agent is of another
  // version, or if too much comes before it.
  std::string_view skip(std::string_view bytes);

 private:
  std::string line_;
  std::size_t skipped_ = 0;
  bool found_ = false;
};

// The upper end of the connection to one agent or relay, from its start until its process is gone.
class AgentLink {
 public:
  struct Handlers {
    std::function<void(Message)> message;
    Source::Receiver error_output;
    // Called once, last. `problem` is empty if the agent finished, or was cancelled.
    std::function<void(const std::string& problem)> ended;
  };

  AgentLink(EventLoop& loop, AgentProcess process, Handlers handlers);

  void send(const Message& message) { channel_.send(message); }
  void when_sent(Callback callback) { channel_.when_sent(std::move(callback)); }
  // Counts the agent as lost once nothing has come from it for this long.
  void limit_silence(Milliseconds limit);
  void allow_silence() { heartbeat_.stop(); }
  bool fell_silent() const { return fell_silent_; }
  // Closes the link. If the agent is running, it notices and ends its ranks.
  void cancel();

  pid_t pid() const { return pid_; }
  void process_exited(int wait_status);

 private:
  void close_link(const std::string& problem, Milliseconds time_to_exit);

  pid_t pid_;  // 0 once it has exited
  std::string command_;
  Handlers handlers_;
  AgentBanner banner_;
  Channel channel_;
  std::optional<Source> error_output_;
  Heartbeat heartbeat_;
  Milliseconds silence_limit_{};
  Timer kill_timer_;
  bool expected_to_end_ = false;
  bool fell_silent_ = false;
  std::string problem_;
};

}  // namespace minimpi::launcher
