#include "runtime/bootstrap/pmix.hpp"

#include <unistd.h>

#include <csignal>
#include <mutex>

#include "runtime/bootstrap/card.hpp"
#include "runtime/bootstrap/pmix_client.hpp"
#include "runtime/error.hpp"
#include "runtime/os/channels.hpp"
#include "runtime/os/text.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi {
namespace {

// "PID NAMESPACE": the process that holds the rank. The programs that it starts inherit the
// launcher's variables, and learn from this that those are not meant for them.
constexpr const char* kPmixHolderVariable = "MINIRUN_PMIX_HOLDER";

// The server computes nothing, so rank 0 reads all the cards and puts their summary for the others.
class PmixBootstrap final : public Bootstrap, LauncherLink {
 public:
  PmixBootstrap(const std::string& library, const TimeLimit& limit)
      : server_(library, [] { ::kill(::getpid(), SIGKILL); }) {
    if (const auto number = server_.program_number()) {
      ::setenv("MINIRUN_APPNUM", std::to_string(*number).c_str(), 1);
    }
    if (server_.rank() == 0) server_.put("minimpi.secret", secret_to_text(random_secret()));
    server_.fence(limit);
    const Secret secret = secret_from_text(server_.get(0, "minimpi.secret"));
    membership_ = {{secret, server_.rank()}, server_.size(), {}, limit};
  }

  std::string exchange(Round round, std::string_view card) override {
    server_.put(key_of("card", round), card);
    server_.fence(membership_.limit);
    if (round == Round::addresses) return {};
    if (rank() == 0) {
      std::vector<std::string> cards;
      for (Rank each = 0; each < size(); ++each) {
        cards.push_back(server_.get(each, key_of("card", round)));
      }
      server_.put(key_of("summary", round), summarize(round, cards));
    }
    server_.fence(membership_.limit);
    return server_.get(0, key_of("summary", round));
  }

  void look_up(Rank peer, const std::function<void(const std::string&)>& answer) override {
    std::unique_lock lock(asking_);
    const std::string address = server_.get(peer, key_of("card", Round::addresses));
    lock.unlock();
    answer(address);
  }

  LauncherLink& launcher() override { return *this; }

 private:
  static std::string key_of(std::string_view what, Round round) {
    return fmt::format("minimpi.{}{}", what, static_cast<int>(round));
  }

  bool abort(int code, std::string_view reason) override {
    if (::getpid() != owner_) return false;
    // The launcher may kill this process as soon as it hears, and may show no reason itself.
    os::write_all(STDERR_FILENO, fmt::format("minimpi: rank {}: {}\n", rank(), reason));
    server_.abort((code & 0xff) != 0 ? code & 0xff : 1, std::string(reason));
    return true;
  }

  void finish() override {
    const std::lock_guard lock(asking_);
    if (::getpid() == owner_) server_.finalize();
  }

  PmixClient server_;
  std::mutex asking_;  // once the rank has joined, two threads do
  const pid_t owner_ = ::getpid();
};

}  // namespace

bool started_through_pmix() { return !variable("PMIX_NAMESPACE").empty(); }

std::unique_ptr<Bootstrap> join_pmix(const TimeLimit& limit) {
  const std::string job(variable("PMIX_NAMESPACE"));
  if (const auto [holder, holders_job] = cut(variable(kPmixHolderVariable), ' ');
      holders_job == job) {
    if (parse_integer(holder) != ::getpid()) return nullptr;
    fail(Fault::invalid_argument, "a process can join its PMIx job only once");
  }
  ::setenv(kPmixHolderVariable, fmt::format("{} {}", ::getpid(), job).c_str(), 1);
  constexpr std::string_view kSetting = "launch.pmix_library";
  const std::string given(variable(variable_name(kSetting).c_str()));
  return std::make_unique<PmixBootstrap>(given.empty() ? Settings().text(kSetting) : given, limit);
}

}  // namespace minimpi
