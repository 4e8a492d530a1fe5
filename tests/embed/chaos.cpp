// Usage: chaos FIRST_SEED COUNT
//
// Each seed is a job of real processes that run random collectives and check every result. One is
// killed or frozen at a random moment, and often a second in the middle of the shrink that follows.
// The survivors must blame a victim, end up in a group of exactly themselves, and carry on.

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <numeric>
#include <random>
#include <thread>

#include "support.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Numbers = std::vector<long>;
using minimpi::Fault;
using minimpi::Group;
using minimpi::Rank;

constexpr std::chrono::seconds kTimeout{2};
constexpr unsigned kSecondsBeforeAHang = 120;
constexpr int kStepsAfterRecovery = 8;

struct Plan {
  explicit Plan(unsigned number) : seed(number) {
    std::mt19937 random(seed);
    const auto fate = [&] { return random() % 4 == 0 ? SIGSTOP : SIGKILL; };
    size = 3 + static_cast<Rank>(random() % 4);
    hosts = std::array{1, size, 2}[seed % 3];
    victim = static_cast<Rank>(random() % size);
    signal = fate();
    delay = std::chrono::microseconds(random() % 4000);
    if (random() % 2 == 0) {
      second_victim = (victim + 1 + static_cast<Rank>(random() % (size - 1))) % size;
      second_signal = fate();
      tests_before_second = static_cast<int>(random() % 4);
    }
  }

  bool is_victim(Rank rank) const { return rank == victim || rank == second_victim; }
  bool freezes() const { return signal == SIGSTOP || second_signal == SIGSTOP; }
  bool leaves_majority() const { return !freezes() || size > (second_victim < 0 ? 2 : 4); }

  unsigned seed;
  Rank size = 0;
  int hosts = 1;
  Rank victim = 0;
  int signal = 0;
  std::chrono::microseconds delay{};
  Rank second_victim = -1;
  int second_signal = 0;
  int tests_before_second = 0;
};

// What the processes of one job tell its supervisor.
struct Scoreboard {
  std::atomic<int> joined;
  std::atomic<Clock::time_point> struck;
  std::atomic<Clock::time_point> last_to_notice;
};

void require(bool holds, const Plan& plan, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "seed %u: %s\n", plan.seed, what.c_str());
  ::_exit(1);
}

class Member {
 public:
  Member(const Plan& plan, Rank id, const std::string& rendezvous, Scoreboard& board)
      : plan_(plan), id_(id), board_(board) {
    minimpi::Options options{.rendezvous = rendezvous, .rank = id, .size = plan.size};
    options.progress_thread = plan.seed % 5 == 0;
    options.settings = {{"test.hosts", std::to_string(plan.hosts)}};
    if (plan.freezes()) options.timeout = kTimeout;
    options.allow_minority = !plan.leaves_majority();
    group_ = minimpi::join(options);
    ++board.joined;
  }

  void run() {
    while (!is_recovered() || step_ < kStepsAfterRecovery) {
      try {
        take_step();
      } catch (const minimpi::Error& error) {
        if (!recover_from(error)) return;
      }
    }
    const Rank survivors = plan_.size - (plan_.second_victim < 0 ? 1 : 2);
    require(group_.size() == survivors, plan_, "a survivor was left out");
  }

 private:
  bool is_recovered() const {
    return std::ranges::none_of(group_.members(), [&](Rank id) { return plan_.is_victim(id); });
  }

  long value_of(Rank rank, std::size_t index) const {
    return group_.members()[rank] * 1000 + step_ + static_cast<long>(index % 97);
  }

  void take_step() {
    std::minstd_rand random(plan_.seed * 1000 + static_cast<unsigned>(++step_));
    random.discard(2);
    const Rank rank = group_.rank();
    const Rank size = group_.size();
    const std::size_t count = std::array{1, 1, 30, 2000, 20'000, 150'000}[random() % 6];
    const auto root = static_cast<Rank>(random() % size);
    const bool blocking = random() % 2 == 0;
    own_.resize(count);
    for (std::size_t i = 0; i < count; ++i) own_[i] = value_of(rank, i);
    result_.assign(count, -1);
    std::function<long(std::size_t)> expected;

    // A message that times out names its sender, which may only be waiting for the frozen member.
    switch (random() % (plan_.freezes() ? 3 : 4)) {
      case 0:
        blocking ? group_.allreduce(own_, result_, minimpi::sum)
                 : group_.iallreduce(own_, result_, minimpi::sum).wait();
        expected = [&](std::size_t i) {
          long total = 0;
          for (Rank each = 0; each < size; ++each) total += value_of(each, i);
          return total;
        };
        break;
      case 1:
        if (rank == root) result_ = own_;
        blocking ? group_.broadcast(result_, root) : group_.ibroadcast(result_, root).wait();
        expected = [&](std::size_t i) { return value_of(root, i); };
        break;
      case 2:
        result_.resize(count * size, -1);
        blocking ? group_.allgather(own_, result_) : group_.iallgather(own_, result_).wait();
        expected = [&](std::size_t i) { return value_of(static_cast<Rank>(i / count), i % count); };
        break;
      default:
        group_.exchange(own_, (rank + 1) % size, result_, (rank + size - 1) % size);
        expected = [&](std::size_t i) { return value_of((rank + size - 1) % size, i); };
    }
    // Every 61st element, and the last: a stale piece is far longer.
    for (std::size_t i = (result_.size() - 1) % 61; i < result_.size(); i += 61) {
      if (result_[i] != expected(i)) require(false, plan_, "a wrong result passed for a success");
    }
  }

  // False once a victim has thawed and found itself left out.
  bool recover_from(const minimpi::Error& error) {
    const bool first = !std::exchange(has_failed_, true);
    const bool thawed = id_ == plan_.victim || (id_ == plan_.second_victim && !first);
    if (!thawed) {
      if (first) board_.last_to_notice = Clock::now();
      require(error.rank() && plan_.is_victim(group_.members()[*error.rank()]), plan_,
              "member " + std::to_string(id_) + " blames no victim: " + error.what());
    }
    std::ranges::fill(result_, -2);
    try {
      minimpi::Request<Group> shrinking = group_.ishrink();
      if (first && id_ == plan_.second_victim) {
        for (int i = 0; i < plan_.tests_before_second; ++i) shrinking.test();
        ::raise(plan_.second_signal);
      }
      group_ = shrinking.wait();
    } catch (const minimpi::Error& refusal) {
      require(plan_.is_victim(id_) && refusal.fault() == Fault::expelled, plan_, refusal.what());
      return false;
    }
    require(std::ranges::count(result_, -2) == std::ssize(result_), plan_,
            "a buffer was touched after its operation had failed");
    step_ = 0;
    // Whatever the others said may have been lost when they closed their connections.
    const auto victim = [&](Rank id) { return plan_.is_victim(id); };
    return !std::ranges::all_of(group_.members(), victim);
  }

  const Plan& plan_;
  Rank id_;
  Scoreboard& board_;
  Group group_;
  long step_ = 0;
  bool has_failed_ = false;
  Numbers own_;
  Numbers result_;
};

// The child ends with its parent, and after a while in any case.
template <class Body>
pid_t spawn(Body body) {
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child != 0) return child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::alarm(kSecondsBeforeAHang);
  body();
  ::_exit(0);
}

int status_of(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

// `may_go_on` is called once the job is over, or has nothing to do but wait for a deadline.
void supervise(const Plan& plan, Scoreboard& board, const std::function<void()>& may_go_on) {
  const minimpi::testing::ReservedPort port;
  std::vector<pid_t> members;
  for (Rank id = 0; id < plan.size; ++id) {
    members.push_back(spawn([&] { Member(plan, id, port.text(), board).run(); }));
  }
  while (board.joined < plan.size) std::this_thread::sleep_for(std::chrono::microseconds(200));
  std::this_thread::sleep_for(plan.delay);
  board.struck = Clock::now();
  ::kill(members[plan.victim], plan.signal);
  if (plan.freezes()) may_go_on();

  for (Rank id = 0; id < plan.size; ++id) {
    if (plan.is_victim(id)) continue;
    const int status = status_of(members[id]);
    require(status == 0, plan, "a survivor ended with status " + std::to_string(status));
  }
  for (Rank id = 0; id < plan.size; ++id) {
    if (!plan.is_victim(id)) continue;
    const int signal = id == plan.victim ? plan.signal : plan.second_signal;
    // A second victim that was slow may yet be about to stop itself.
    int status = 0;
    do {
      ::kill(members[id], SIGCONT);
      ::waitpid(members[id], &status, WUNTRACED);
    } while (WIFSTOPPED(status));
    require(status == (signal == SIGKILL ? SIGKILL : 0), plan,
            "a victim ended with status " + std::to_string(status));
  }
}

void report_delays(unsigned first, std::span<const Scoreboard> boards) {
  std::array<std::vector<double>, 2> delays;
  for (unsigned i = 0; i < boards.size(); ++i) {
    const Plan plan(first + i);
    if (plan.signal != SIGKILL || plan.hosts == 2) continue;
    const std::chrono::duration<double, std::milli> delay =
        boards[i].last_to_notice.load() - boards[i].struck.load();
    delays[plan.hosts == 1 ? 0 : 1].push_back(delay.count());
  }
  for (const int tcp : {0, 1}) {
    std::vector<double>& times = delays[tcp];
    if (times.empty()) continue;
    std::ranges::sort(times);
    std::printf("%s: the last survivor knew of %zu deaths after %.1f ms (median), %.1f ms (most)\n",
                tcp != 0 ? "tcp" : "shm", times.size(), times[times.size() / 2], times.back());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto first = static_cast<unsigned>(std::stoul(argv[1]));
  const std::size_t count = std::stoul(argv[2]);
  void* shared = ::mmap(nullptr, count * sizeof(Scoreboard), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const std::span boards(static_cast<Scoreboard*>(shared), count);

  std::vector<pid_t> supervisors;
  for (unsigned i = 0; i < count; ++i) {
    supervisors.push_back(
        spawn([&] { supervise(Plan(first + i), boards[i], [] { ::raise(SIGSTOP); }); }));
    // It stops itself to say that the next job may start.
    siginfo_t news{};
    ::waitid(P_PID, supervisors.back(), &news, WEXITED | WSTOPPED | WNOWAIT);
    ::kill(supervisors.back(), SIGCONT);
  }
  int failures = 0;
  for (unsigned i = 0; i < count; ++i) {
    const int status = status_of(supervisors[i]);
    if (status != 0) std::fprintf(stderr, "seed %u failed with status %d\n", first + i, status);
    failures += status != 0 ? 1 : 0;
  }
  report_delays(first, boards);
  std::printf("%d of %zu jobs failed\n", failures, count);
  return failures == 0 ? 0 : 1;
}
