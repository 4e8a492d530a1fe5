#include "runtime/bootstrap/minirun.hpp"

#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <map>
#include <mutex>
#include <utility>

#include "runtime/bootstrap/card.hpp"
#include "runtime/bootstrap/control_socket.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/report_channel.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/net/secret.hpp"
#include "runtime/net/service_thread.hpp"
#include "runtime/os/text.hpp"

namespace minimpi {
namespace {

using control::Kind;

Error minirun_is_late() {
  return {Fault::deadline, "not all the ranks that minirun started have joined in time"};
}

AuthenticatedSocket call_agent(const Identity& identity, const TimeLimit& limit) {
  const Endpoint agent{fmt::format("@{}", variable(control::kSocketVariable))};
  DialResult result = dial({{agent}, identity, control::kAgent}, limit, minirun_is_late);
  if (!result.connection) {
    fail(Fault::system,
         "cannot reach minirun ({}); it may have ended, or a wrapper may have put this rank into "
         "another network namespace",
         result.detail);
  }
  return std::move(result.connection);
}

// A rank that minirun has started. It talks to minirun through the agent of its host.
class MinirunBootstrap final : public Bootstrap, LauncherLink, diagnosis::ReportChannel {
 public:
  explicit MinirunBootstrap(const Membership& membership)
      : agent_(call_agent(membership.identity, membership.limit)) {
    membership_ = membership;
  }

  control::Admission await_admission() {
    const auto [admission, earlier_programs] =
        control::unpack<control::Admission, int>(await(Kind::admission));
    // A script may run one MPI program after another, and they must not connect to each other.
    Secret& secret = membership_.identity.secret;
    secret = derive_secret(secret, fmt::format("program {}", earlier_programs));
    if (earlier_programs == 0) parent_port_ = variable(control::kParentVariable);
    return admission;
  }

  std::string exchange(Round round, std::string_view card) override {
    send(Kind::card, control::pack(round, card));
    try {
      std::string summary = await(Kind::summary);
      if (round != Round::addresses) return summary;
      pages_[0] = control::unpack<std::vector<std::string>>(summary);
      return {};
    } catch (const Error&) {
      // No other rank counts on this one yet, so it may try again.
      if (round == Round::locations) send(Kind::withdraw, {});
      throw;
    }
  }

  void look_up(Rank peer, const std::function<void(const std::string&)>& answer) override {
    const int page = peer / control::kAddressesPerPage;
    if (const auto known = pages_.find(page); known != pages_.end()) {
      return answer(known->second.at(peer % control::kAddressesPerPage));
    }
    if (!awaiting_page_.contains(page)) send(Kind::look_up, control::pack(page));
    awaiting_page_.emplace(page, [this, peer, answer] { look_up(peer, answer); });
  }

  LauncherLink& launcher() override { return *this; }

 private:
  void serve_on(ServiceThread& service) override {
    service_ = &service;
    service.watch(agent_.descriptor(), [this] { return serve(); });
    service.post([this] { serve(); });  // what came along with the last summary
  }

  void report_death(Rank peer) override { send(Kind::peer_died, control::pack(peer)); }
  bool report_unreachable(Rank peer, std::string_view cause) override {
    return send(Kind::unreachable, control::pack(peer, cause));
  }

  void ask_whether_left(Rank peer, const std::function<void(bool)>& answer) override {
    awaiting_fate_.emplace(peer, answer);
    send(Kind::has_left, control::pack(peer));
  }

  std::vector<Rank> take_deaths() override {
    const std::lock_guard lock(deaths_mutex_);
    return std::exchange(deaths_, {});
  }

  bool abort(int code, std::string_view reason) override {
    return send(Kind::abort, control::pack(code, reason));
  }

  void finish() override { finished_ = send(Kind::finish, {}); }

  bool request(std::string_view request,
               const std::function<void(const std::string&)>& answer) override {
    std::uint64_t number = 0;
    service_->call([&] { awaiting_answer_.emplace(number = ++requests_, answer); });
    return send(Kind::request, control::pack(number, request));
  }
  std::string parent_port() const override { return parent_port_; }
  std::uint64_t family() const override {
    const std::string_view name = variable(control::kFamilyVariable);
    return name.empty() ? 0 : digest_of(name);
  }

  diagnosis::ReportChannel* reports() override { return this; }
  diagnosis::Question question() const override { return question_; }
  void report(Kind kind, const std::string& body) override { send(kind, body); }
  void report_signal(const diagnosis::SignalReport& report) const override {
    agent_.send_from_handler(Kind::signalled, std::as_bytes(std::span(&report, 1)));
  }

  bool serve() {
    while (const std::optional<control::Message> message = agent_.try_receive()) handle(*message);
    // The agent is dead. Nothing else would end a rank that runs behind a wrapper.
    if (agent_.ended() && !finished_) ::kill(::getpid(), SIGKILL);
    return !agent_.ended();
  }

  void handle(const control::Message& message) {
    if (message.kind == Kind::question) {
      // The rank answers when it has nothing better to do.
      question_ = control::unpack<diagnosis::Question>(message.body);
    } else if (message.kind == Kind::addresses) {
      auto [page, addresses] = control::unpack<int, std::vector<std::string>>(message.body);
      pages_[page] = std::move(addresses);
      while (const auto waiting = awaiting_page_.extract(page)) waiting.mapped()();
    } else if (message.kind == Kind::death) {
      const std::lock_guard lock(deaths_mutex_);
      deaths_.push_back(control::unpack<Rank>(message.body));
    } else if (message.kind == Kind::fate) {
      const auto [peer, left] = control::unpack<Rank, bool>(message.body);
      if (const auto waiting = awaiting_fate_.extract(peer)) waiting.mapped()(left);
    } else if (message.kind == Kind::answer) {
      const auto [number, answer] = control::unpack<std::uint64_t, std::string>(message.body);
      if (const auto waiting = awaiting_answer_.extract(number)) waiting.mapped()(answer);
    } else {
      fail(Fault::protocol, "minirun sent message {} out of turn",
           static_cast<unsigned>(message.kind));
    }
  }

  bool send(Kind kind, std::string body) {
    // A forked child shares the socket, but does not speak for the rank.
    if (::getpid() != owner_) return false;
    const std::lock_guard lock(sending_);
    return agent_.send({kind, rank(), std::move(body)});
  }

  std::string await(Kind kind) {
    while (auto message = agent_.receive(membership_.limit, minirun_is_late)) {
      if (message->kind == kind) return std::move(message->body);
      handle(*message);
    }
    fail(Fault::peer_died, "minirun has ended");
  }

  control::Socket agent_;
  const pid_t owner_ = ::getpid();
  std::mutex sending_;
  std::atomic<diagnosis::Question> question_{};
  std::atomic<bool> finished_ = false;
  std::mutex deaths_mutex_;
  std::vector<Rank> deaths_;
  std::string parent_port_;
  ServiceThread* service_ = nullptr;

  // Once the rank has joined, only the service thread uses these.
  std::map<int, std::vector<std::string>> pages_;  // of addresses
  std::multimap<int, Callback> awaiting_page_;
  std::multimap<Rank, std::function<void(bool)>> awaiting_fate_;
  std::map<std::uint64_t, std::function<void(const std::string&)>> awaiting_answer_;
  std::uint64_t requests_ = 0;
};

}  // namespace

std::unique_ptr<Bootstrap> join_minirun(const TimeLimit& limit) {
  const Rank size = integer_variable(control::kSizeVariable, 1, INT_MAX);
  const Identity identity{secret_from_text(variable(control::kSecretVariable)),
                          integer_variable(control::kRankVariable, 0, size - 1)};
  auto bootstrap = std::make_unique<MinirunBootstrap>(Bootstrap::Membership{
      identity, size, std::string(variable(control::kAddressVariable)), limit});
  const control::Admission admission = bootstrap->await_admission();
  if (admission == control::Admission::duplicate) {
    fail(Fault::invalid_argument, "this process has joined its minirun job already");
  }
  if (admission == control::Admission::run_alone) return nullptr;
  return bootstrap;
}

}  // namespace minimpi
