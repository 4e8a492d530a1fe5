#include "runtime/bootstrap/threads.hpp"

#include <condition_variable>
#include <mutex>

#include "runtime/bootstrap/card.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

// What the threads of one job share in place of a launcher.
struct ThreadJob {
  explicit ThreadJob(Rank size) : cards(size), finished(size) {}

  const Secret secret = random_secret();
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::string> cards;  // of the latest round; addresses come last, and so stay
  std::size_t card_count = 0;
  unsigned full_rounds = 0;
  std::string summary;  // of the last full round
  bool abandoned = false;
  std::vector<bool> finished;
};

class ThreadBootstrap final : public Bootstrap, LauncherLink {
 public:
  ThreadBootstrap(std::shared_ptr<ThreadJob> job, Rank rank, Rank size) : job_(std::move(job)) {
    membership_ = {{job_->secret, rank}, size};
  }

  // A rank that fails to start must not leave the others waiting for its card.
  ~ThreadBootstrap() override {
    const std::lock_guard lock(job_->mutex);
    job_->abandoned = true;
    job_->changed.notify_all();
  }

  std::string exchange(Round round, std::string_view card) override {
    ThreadJob& job = *job_;
    std::unique_lock lock(job.mutex);
    const unsigned before = job.full_rounds;
    job.cards[rank()] = card;
    if (++job.card_count == job.cards.size()) {
      job.summary = summarize(round, job.cards);
      job.card_count = 0;
      ++job.full_rounds;
      job.changed.notify_all();
    }
    job.changed.wait(lock, [&] { return job.full_rounds != before || job.abandoned; });
    if (job.full_rounds == before) fail(Fault::peer_died, "another rank failed to start");
    return job.summary;
  }

  void look_up(Rank peer, const std::function<void(const std::string&)>& answer) override {
    answer(job_->cards[peer]);
  }

  LauncherLink& launcher() override { return *this; }

 private:
  void ask_whether_left(Rank peer, const std::function<void(bool)>& answer) override {
    std::unique_lock lock(job_->mutex);
    const bool left = job_->finished[peer];
    lock.unlock();
    answer(left);
  }

  void finish() override {
    const std::lock_guard lock(job_->mutex);
    job_->finished[rank()] = true;
  }

  std::shared_ptr<ThreadJob> job_;
};

}  // namespace

std::vector<std::unique_ptr<Bootstrap>> thread_bootstraps(Rank size) {
  const auto job = std::make_shared<ThreadJob>(size);
  std::vector<std::unique_ptr<Bootstrap>> bootstraps;
  bootstraps.reserve(size);
  for (Rank rank = 0; rank < size; ++rank) {
    bootstraps.push_back(std::make_unique<ThreadBootstrap>(job, rank, size));
  }
  return bootstraps;
}

}  // namespace minimpi
