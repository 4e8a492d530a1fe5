#include "runtime/bootstrap/pmi.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>

#include "runtime/bootstrap/words.hpp"
#include "runtime/error.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/fork.hpp"

namespace minimpi {
namespace {

// Names the process that holds the rank, for the programs that it starts.
constexpr const char* kHolderVariable = "MINIRUN_PMI_HOLDER";
constexpr std::size_t kLongestPmiLine = 4096;

class PmiBootstrap final : public Bootstrap {
 public:
  explicit PmiBootstrap(os::Descriptor socket) : socket_(std::move(socket)) {
    ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
    store_ = ask("cmd=get_my_kvsname", "my_kvsname").field("kvsname");
    if (rank_ == 0) put("secret", secret_to_text(random_secret()));
    barrier();
    secret_ = secret_from_text(get("secret"));
  }

  Rank rank() const override { return rank_; }
  Rank size() const override { return size_; }
  Secret secret() const override { return secret_; }
  int control_descriptor() const override { return socket_.get(); }

  std::vector<std::string> exchange(std::string_view card) override {
    const auto key = [round = round_++](Rank owner) {
      return fmt::format("card{}-{}", round, owner);
    };
    // The mark in front lets a card be empty, which a value cannot.
    put(key(rank_), fmt::format("c{}", card));
    barrier();
    std::vector<std::string> cards;
    cards.reserve(size_);
    for (Rank owner = 0; owner < size_; ++owner) cards.push_back(get(key(owner)).erase(0, 1));
    return cards;
  }

  bool abort(int code, std::string_view reason) override {
    if (::getpid() != owner_) return false;
    // The launcher may kill this process as soon as it hears, and shows no reason itself.
    os::write_all(STDERR_FILENO, fmt::format("minimpi: rank {}: {}\n", rank_, reason));
    os::send_all(socket_.get(),
                 fmt::format("cmd=abort exitcode={}\n", (code & 0xff) != 0 ? code & 0xff : 1));
    return true;
  }

  void finish() override {
    if (::getpid() != owner_) return;
    finishing_ = true;
    ask("cmd=finalize", "finalize_ack");
  }

  // The server speaks only when asked, so all there is to notice is its death.
  bool serve_control() override {
    char next = 0;
    const ssize_t count = ::recv(socket_.get(), &next, 1, MSG_PEEK | MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return true;
    if (count <= 0 && !finishing_) ::kill(::getpid(), SIGKILL);
    return false;
  }

 private:
  // Slurm takes each request from a single read, so they are never sent ahead.
  PmiReply ask(const std::string& request, std::string_view answer) {
    os::send_all(socket_.get(), request + '\n');
    std::string line(kLongestPmiLine, '\0');
    std::size_t length = 0;
    while (length == 0 || line[length - 1] != '\n') {
      if (length == line.size()) fail(Fault::protocol, "the PMI server's {} is too long", answer);
      const std::size_t count = os::read_some(socket_.get(), &line[length], line.size() - length);
      if (count == 0) fail(Fault::peer_died, "the PMI server hung up before its {}", answer);
      length += count;
    }
    line.resize(length);
    return {line, answer};
  }

  void put(std::string_view key, std::string_view value) {
    ask(fmt::format("cmd=put kvsname={} key=minimpi-{} value={}", store_, key, value),
        "put_result");
  }

  std::string get(std::string_view key) {
    return ask(fmt::format("cmd=get kvsname={} key=minimpi-{}", store_, key), "get_result")
        .field("value");
  }

  void barrier() { ask("cmd=barrier_in", "barrier_out"); }

  const os::Descriptor socket_;
  const Rank size_ = integer_variable("PMI_SIZE", 1, INT_MAX);
  const Rank rank_ = integer_variable("PMI_RANK", 0, size_ - 1);
  const pid_t owner_ = ::getpid();
  std::string store_;
  Secret secret_{};
  int round_ = 0;
  std::atomic<bool> finishing_ = false;
};

// A descriptor that is closed on exec cannot have come from the launcher.
bool is_inherited_socket(int descriptor) {
  struct stat file {};
  return ::fcntl(descriptor, F_GETFD) == 0 && ::fstat(descriptor, &file) == 0 &&
         S_ISSOCK(file.st_mode);
}

}  // namespace

PmiReply::PmiReply(std::string_view line, std::string_view command) {
  for (const std::string_view word : split(line, " \n")) fields_.emplace(cut(word, '='));
  // The line itself is not shown, because it may hold the secret.
  if (field("cmd") != command) {
    fail(Fault::protocol, "the PMI server sent '{}' in place of '{}'", field("cmd"), command);
  }
  if (fields_.contains("rc") && field("rc") != "0") {
    fail(Fault::protocol, "the PMI server's {} reports error {}", command, field("rc"));
  }
}

const std::string& PmiReply::field(std::string_view key) const {
  const auto found = fields_.find(key);
  if (found == fields_.end()) fail(Fault::protocol, "the PMI server's answer has no '{}'", key);
  return found->second;
}

std::unique_ptr<Bootstrap> join_pmi() {
  const int descriptor = integer_variable(kPmiDescriptorVariable, 0, INT_MAX);
  if (is_inherited_socket(descriptor)) {
    ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    os::close_on_fork(descriptor);
    ::setenv(kHolderVariable, std::to_string(::getpid()).c_str(), 1);
    return std::make_unique<PmiBootstrap>(os::Descriptor(descriptor));
  }
  const std::optional<int> holder = parse_integer(variable(kHolderVariable));
  if (holder == ::getpid())
    fail(Fault::invalid_argument, "a process can join its PMI job only once");
  if (holder) return nullptr;
  fail(Fault::invalid_setting,
       "{}={} is not an open socket; a wrapper around this program may have closed it",
       kPmiDescriptorVariable, descriptor);
}

}  // namespace minimpi
