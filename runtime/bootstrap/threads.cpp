#include "runtime/bootstrap/threads.hpp"

#include <condition_variable>
#include <mutex>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

struct CardTable {
  const Secret secret = random_secret();
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::string> laid;   // this round's cards so far
  std::vector<std::string> dealt;  // the last full round's
  std::size_t laid_count = 0;
  unsigned round = 0;
  bool abandoned = false;
};

class ThreadBootstrap final : public Bootstrap {
 public:
  ThreadBootstrap(std::shared_ptr<CardTable> table, Rank rank, Rank size)
      : table_(std::move(table)), rank_(rank), size_(size) {}

  // A rank that fails to start must not leave the others waiting for its card.
  ~ThreadBootstrap() override {
    const std::lock_guard lock(table_->mutex);
    table_->abandoned = true;
    table_->changed.notify_all();
  }

  Rank rank() const override { return rank_; }
  Rank size() const override { return size_; }
  Secret secret() const override { return table_->secret; }

  std::vector<std::string> exchange(std::string_view card) override {
    CardTable& table = *table_;
    std::unique_lock lock(table.mutex);
    const unsigned round = table.round;
    table.laid.resize(size_);
    table.laid[rank_] = card;
    if (++table.laid_count == table.laid.size()) {
      table.dealt = table.laid;
      table.laid_count = 0;
      ++table.round;
      table.changed.notify_all();
    }
    table.changed.wait(lock, [&] { return table.round != round || table.abandoned; });
    if (table.round == round) fail(Fault::peer_died, "another rank failed to start");
    return table.dealt;
  }

 private:
  std::shared_ptr<CardTable> table_;
  Rank rank_;
  Rank size_;
};

}  // namespace

std::vector<std::unique_ptr<Bootstrap>> thread_bootstraps(Rank size) {
  const auto table = std::make_shared<CardTable>();
  std::vector<std::unique_ptr<Bootstrap>> bootstraps;
  bootstraps.reserve(size);
  for (Rank rank = 0; rank < size; ++rank) {
    bootstraps.push_back(std::make_unique<ThreadBootstrap>(table, rank, size));
  }
  return bootstraps;
}

}  // namespace minimpi
