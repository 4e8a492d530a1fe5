#include "runtime/bootstrap/pmi.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <mutex>

#include "runtime/bootstrap/card.hpp"
#include "runtime/bootstrap/control.hpp"
#include "runtime/bootstrap/pmi_client.hpp"
#include "runtime/error.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/net/resolver.hpp"
#include "runtime/net/service_thread.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/text.hpp"

namespace minimpi {
namespace {

// "PID PORT": the process that holds the rank, and its PMI_PORT. The programs that it starts
// inherit the launcher's variables, and learn from this that those are not meant for them.
constexpr const char* kHolderVariable = "MINIRUN_PMI_HOLDER";

// The server computes nothing, so rank 0 reads all the cards and puts their summary for the others.
class PmiBootstrap final : public Bootstrap, LauncherLink {
 public:
  PmiBootstrap(PmiClient server, Rank rank, Rank size) : server_(std::move(server)) {
    server_.init();
    if (rank == 0) server_.put("secret", secret_to_text(random_secret()));
    server_.barrier();
    membership_ = {{secret_from_text(server_.get("secret")), rank}, size, {}, server_.limit};
  }

  std::string exchange(Round round, std::string_view card) override {
    server_.put(key_of(round, rank()), card);
    server_.barrier();
    if (round == Round::addresses) return {};
    const std::string summary_key = key_of(round, size());
    if (rank() == 0) {
      std::vector<std::string> cards;
      for (Rank each = 0; each < size(); ++each) cards.push_back(server_.get(key_of(round, each)));
      server_.put(summary_key, summarize(round, cards));
    }
    server_.barrier();
    return server_.get(summary_key);
  }

  void look_up(Rank peer, const std::function<void(const std::string&)>& answer) override {
    std::unique_lock lock(asking_);
    renew_limit();
    const std::string address = server_.get(key_of(Round::addresses, peer));
    lock.unlock();
    answer(address);
  }

  LauncherLink& launcher() override { return *this; }

 private:
  static std::string key_of(Round round, Rank owner) {
    return fmt::format("{}-{}", static_cast<int>(round), owner);
  }

  // The limit on joining is long past, but a frozen server must not hold a rank for ever.
  void renew_limit() { server_.limit = {TimeLimit::Clock::now() + std::chrono::minutes(5)}; }

  // The server speaks only when asked, so all there is to notice is its death.
  void serve_on(ServiceThread& service) override {
    service.watch(server_.descriptor(), [this] {
      char next = 0;
      const ssize_t count = ::recv(server_.descriptor(), &next, 1, MSG_PEEK | MSG_DONTWAIT);
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) return true;
      if (count <= 0 && !finishing_) ::kill(::getpid(), SIGKILL);
      return false;
    });
  }

  bool abort(int code, std::string_view reason) override {
    if (::getpid() != owner_) return false;
    // The launcher may kill this process as soon as it hears, and shows no reason itself.
    os::write_all(STDERR_FILENO, fmt::format("minimpi: rank {}: {}\n", rank(), reason));
    server_.send(fmt::format("cmd=abort exitcode={}", (code & 0xff) != 0 ? code & 0xff : 1));
    return true;
  }

  void finish() override {
    if (::getpid() != owner_) return;
    finishing_ = true;
    const std::lock_guard lock(asking_);
    renew_limit();
    server_.ask("cmd=finalize", "finalize_ack");
  }

  PmiClient server_;
  std::mutex asking_;  // once the rank has joined, two threads do
  const pid_t owner_ = ::getpid();
  std::atomic<bool> finishing_ = false;
};

// A descriptor that is closed on exec cannot have come from the launcher.
bool is_inherited_stream_socket(int descriptor) {
  int type = 0;
  socklen_t size = sizeof type;
  ::getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &size);
  return type == SOCK_STREAM && ::fcntl(descriptor, F_GETFD) == 0;
}

bool has_pmi_descriptor() {
  const std::string_view number = variable("PMI_FD");
  if (number.empty()) return false;
  // minirun sets it too, to catch other MPI libraries, but to a socket of another type.
  return number != variable(control::kDecoyVariable) ||
         is_inherited_stream_socket(parse_integer(number).value_or(-1));
}

void hold_rank() {
  ::setenv(kHolderVariable, fmt::format("{} {}", ::getpid(), variable("PMI_PORT")).c_str(), 1);
}

std::unique_ptr<Bootstrap> join_by_port(const TimeLimit& limit) {
  const std::string address(variable("PMI_PORT"));
  const std::size_t colon = address.rfind(':');
  const int port = parse_integer(address.substr(colon + 1)).value_or(0);
  const int id = integer_variable("PMI_ID", 0, INT_MAX);
  os::Descriptor socket;
  for (const std::string& host : resolve(address.substr(0, colon), limit)) {
    if (!socket) socket = connect_unauthenticated({host, port}, limit);
  }
  if (!socket) fail(Fault::system, "cannot reach the launcher at PMI_PORT={}", address);
  hold_rank();
  PmiClient server(std::move(socket), limit);
  server.ask(fmt::format("cmd=initack pmiid={}", id), "initack");
  const int size = parse_integer(server.receive("set").field("size")).value_or(0);
  const int rank = parse_integer(server.receive("set").field("rank")).value_or(-1);
  server.receive("set");  // whether to print for debugging
  if (rank < 0 || rank >= size) {
    fail(Fault::protocol, "the PMI server names rank {} of {}", rank, size);
  }
  return std::make_unique<PmiBootstrap>(std::move(server), rank, size);
}

}  // namespace

bool started_through_pmi() { return has_pmi_descriptor() || !variable("PMI_PORT").empty(); }

std::unique_ptr<Bootstrap> join_pmi(const TimeLimit& limit) {
  const int descriptor = has_pmi_descriptor() ? integer_variable("PMI_FD", 0, INT_MAX) : -1;
  if (is_inherited_stream_socket(descriptor)) {
    const Rank size = integer_variable("PMI_SIZE", 1, INT_MAX);
    const Rank rank = integer_variable("PMI_RANK", 0, size - 1);
    ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    os::close_on_fork(descriptor);
    hold_rank();
    return std::make_unique<PmiBootstrap>(PmiClient(os::Descriptor(descriptor), limit), rank, size);
  }
  const auto [holder, holders_port] = cut(variable(kHolderVariable), ' ');
  if (!holder.empty() && holders_port == variable("PMI_PORT")) {
    if (parse_integer(holder) != ::getpid()) return nullptr;
    fail(Fault::invalid_argument, "a process can join its PMI job only once");
  }
  if (!variable("PMI_PORT").empty()) return join_by_port(limit);
  fail(Fault::invalid_setting,
       "PMI_FD={} is not an open socket; a wrapper around this program may have closed it",
       descriptor);
}

}  // namespace minimpi
