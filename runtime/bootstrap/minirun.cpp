#include "runtime/bootstrap/minirun.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <mutex>

#include "runtime/bootstrap/control.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/words.hpp"
#include "runtime/net/handshake.hpp"
#include "runtime/os/channels.hpp"

namespace minimpi {
namespace {

class MinirunBootstrap final : public Bootstrap {
 public:
  Rank rank() const override { return rank_; }
  Rank size() const override { return size_; }
  Secret secret() const override { return secret_; }
  std::string reachable_address() const override { return address_; }
  int control_descriptor() const override { return socket_.get(); }

  control::Admission join() {
    if (!socket_) {
      fail(Fault::system,
           "cannot reach minirun: it has ended, or a wrapper has put this rank into another "
           "network namespace");
    }
    const auto challenge = read_exactly<handshake::Challenge>();
    const handshake::Response response = handshake::respond(secret_, challenge, rank_, kAgent);
    os::send_all(socket_.get(), {reinterpret_cast<const char*>(&response), sizeof response});
    if (!handshake::is_genuine(secret_, response, read_exactly<handshake::Verdict>())) {
      fail(Fault::protocol, "the process behind {} is not this job's minirun",
           control::kSocketVariable);
    }
    return control::unpack<control::Admission>(await(control::Kind::admission));
  }

  std::vector<std::string> exchange(std::string_view card) override {
    send(control::Kind::card, control::pack(card));
    return control::unpack<std::vector<std::string>>(await(control::Kind::cards));
  }

  void report_death(Rank peer) override { send(control::Kind::peer_died, control::pack(peer)); }

  bool abort(int code, std::string_view reason) override {
    return send(control::Kind::abort, control::pack(code, reason));
  }

  void finish() override { finished_ = send(control::Kind::finish, {}); }

  bool takes_reports() const override { return true; }
  diagnosis::Question question() const override { return question_; }
  void report(control::Kind kind, const std::string& body) override { send(kind, body); }

  bool serve_control() override {
    std::array<char, 4096> buffer;
    ssize_t count = 0;
    while ((count = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0) {
      parser_.feed({buffer.data(), static_cast<std::size_t>(count)});
      while (const std::optional<control::Message> message = parser_.next()) serve(*message);
    }
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return true;
    // The agent is dead. Nothing else would end a rank that runs behind a wrapper.
    if (!finished_) ::kill(::getpid(), SIGKILL);
    return false;
  }

 private:
  // Notes what minirun asks. The rank answers when it has nothing better to do.
  void serve(const control::Message& message) {
    if (message.kind != control::Kind::question) {
      fail(Fault::protocol, "minirun sent message {} out of turn",
           static_cast<unsigned>(message.kind));
    }
    question_ = control::unpack<diagnosis::Question>(message.body);
  }

  bool send(control::Kind kind, std::string body) {
    // A forked child shares the socket, but does not speak for the rank.
    if (::getpid() != owner_) return false;
    const std::lock_guard lock(sending_);
    return os::send_all(socket_.get(), control::encode({kind, rank_, std::move(body)})) == 0;
  }

  std::size_t read_some(char* buffer, std::size_t capacity) {
    const std::size_t count = os::read_some(socket_.get(), buffer, capacity);
    if (count == 0) fail(Fault::peer_died, "minirun has ended, or has refused this process");
    return count;
  }

  template <class Record>
  Record read_exactly() {
    Record record;
    for (std::size_t filled = 0; filled < sizeof record;) {
      filled += read_some(reinterpret_cast<char*>(&record) + filled, sizeof record - filled);
    }
    return record;
  }

  std::string await(control::Kind kind) {
    while (true) {
      while (std::optional<control::Message> message = parser_.next()) {
        if (message->kind == kind) return std::move(message->body);
        serve(*message);
      }
      std::array<char, 4096> buffer;
      parser_.feed({buffer.data(), read_some(buffer.data(), buffer.size())});
    }
  }

  const Rank size_ = integer_variable(control::kSizeVariable, 1, INT_MAX);
  const Rank rank_ = integer_variable(control::kRankVariable, 0, size_ - 1);
  const Secret secret_ = secret_from_text(variable(control::kSecretVariable));
  const std::string address_{variable(control::kAddressVariable)};
  const os::Descriptor socket_ = os::connect_local(variable(control::kSocketVariable));
  const pid_t owner_ = ::getpid();
  std::mutex sending_;
  control::Parser parser_;
  std::atomic<diagnosis::Question> question_{};
  std::atomic<bool> finished_ = false;
};

}  // namespace

std::unique_ptr<Bootstrap> join_minirun() {
  auto bootstrap = std::make_unique<MinirunBootstrap>();
  const control::Admission admission = bootstrap->join();
  if (admission == control::Admission::duplicate) {
    fail(Fault::invalid_argument, "this process has joined its minirun job already");
  }
  if (admission == control::Admission::run_alone) return nullptr;
  return bootstrap;
}

}  // namespace minimpi
