#include "launcher/agent/relay.hpp"

#include <csignal>

#include "launcher/agent/agent.hpp"
#include "launcher/links/agent_tree.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/net/signals.hpp"
#include "runtime/os/channels.hpp"

namespace minimpi::launcher {
namespace {

class Relay {
 public:
  Relay(os::Descriptor in, os::Descriptor out)
      : up_(loop_, std::move(in), std::move(out),
            {.message = std::bind_front(&Relay::on_message, this),
             .closed = [this](const std::string&) { loop_.stop(); }}) {}

  void run() {
    heartbeat_.start(kWaitForPlan);
    loop_.run();
  }

 private:
  void on_message(const Message& message) {
    heartbeat_.heard();
    if (message.kind == Kind::branch) return start_branch(message.body);
    if (message.kind != Kind::routed || !branch_) return;
    const auto [host, inner] = unrouted(message);
    if (inner.kind == Kind::suspend) {
      control::unpack<bool>(inner.body) ? heartbeat_.stop() : heartbeat_.start(silence_limit_);
    }
    branch_->send(host, inner);
  }

  void start_branch(std::string_view body) {
    const auto [rules, routes] = control::unpack<AgentTree::Rules, std::vector<Route>>(body);
    silence_limit_ = Milliseconds(rules.silence_limit_ms);
    heartbeat_.start(silence_limit_);
    adopt_environment(rules.environment);
    branch_.emplace(loop_, rules, [this](std::size_t host, const Message& message) {
      up_.send(routed(host, message));
    });
    const Route here{routes.at(0).host, {}};
    branch_->start({&here, 1});
    branch_->start(std::span(routes).subspan(1));
  }

  void reap() {
    if (!branch_) return;
    branch_->reap();
    if (!branch_->all_ended()) return;
    up_.send({Kind::done});
    up_.when_sent([this] { loop_.stop(); });
  }

  EventLoop loop_;
  // A batch system sends SIGTERM to every process. The agents act on it, and still need the relay.
  Signals signals_{loop_, {SIGCHLD, SIGTERM}, [this](int) { reap(); }};
  Channel up_;
  Heartbeat heartbeat_{loop_, [this] { up_.send({Kind::heartbeat}); }, [this] { loop_.stop(); }};
  Milliseconds silence_limit_{};
  std::optional<AgentTree> branch_;
};

}  // namespace

void serve_as_relay(os::Descriptor in, os::Descriptor out) {
  os::set_process_name("minirun-relay");
  os::write_all(out.get(), AgentBanner::text());
  Relay(std::move(in), std::move(out)).run();
}

}  // namespace minimpi::launcher
