// Joining through a service's own key-value store, or its own allgather.
//
// In round n of a store, each member sets the key PREFIX/n/RANK and waits for the others' keys. A
// member that restarts finds its key of round 1 set, and the others may have read it. So it sets
// PREFIX/restart to a new name. Everyone who waits looks at that key, and on a change begins again
// under PREFIX/NAME/n/RANK. If several restart at once, all follow the name that was set last.
#include "runtime/bootstrap/embedded.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

template <class Function, class... Arguments>
auto call_service(std::string_view name, const Function& function, const Arguments&... arguments) {
  try {
    return function(arguments...);
  } catch (const std::exception& error) {
    fail(Fault::system, "the {} failed: {}", name, error.what());
  }
}

class StoreExchange final : public TextExchange {
 public:
  StoreExchange(Store store, JoinRequest request)
      : store_(std::move(store)), request_(std::move(request)) {}

  std::vector<std::string> allgather(std::string_view own) override {
    if (++round_ == 1) choose_attempt();
    set(key_of(request_.rank), std::string(own));
    std::vector<std::string> texts;
    for (Rank rank = 0; rank < request_.size; ++rank) texts.push_back(await_text(rank));
    return texts;
  }

  void close() override { set("formed", "yes"); }

 private:
  void choose_attempt() {
    if (get("formed")) {
      fail(Fault::invalid_argument, "a group has formed under the store's prefix '{}' before",
           store_.prefix);
    }
    attempt_ = get("restart");
    if (!get(key_of(request_.rank))) return;
    attempt_ = own_attempts() + secret_to_text(random_secret()).substr(0, 16);
    set("restart", *attempt_);
  }

  // How the names start that this rank gives to attempts.
  std::string own_attempts() const { return fmt::format("{}-", request_.rank); }

  std::string await_text(Rank rank) const {
    const auto overdue = [&] {
      return Error(Fault::deadline,
                   fmt::format("rank {} did not set the key '{}/{}' in time", rank, store_.prefix,
                               key_of(rank)),
                   rank);
    };
    for (Backoff backoff;; backoff.pause(request_.limit.next_wait(overdue))) {
      if (std::optional<std::string> text = get(key_of(rank))) return std::move(*text);
      const std::optional<std::string> latest = get("restart");
      if (!latest || latest == attempt_) continue;
      if (latest->starts_with(own_attempts())) {
        fail(Fault::invalid_rank, "another process has joined as rank {}", request_.rank);
      }
      request_.limit.next_wait(overdue);
      throw MemberRestarted();
    }
  }

  std::string key_of(Rank rank) const {
    return fmt::format("{}{}/{}", attempt_ ? *attempt_ + "/" : "", round_, rank);
  }
  std::optional<std::string> get(const std::string& key) const {
    return call_service("store", store_.get, store_.prefix + "/" + key);
  }
  void set(const std::string& key, const std::string& value) const {
    call_service("store", store_.set, store_.prefix + "/" + key, value);
  }

  Store store_;
  JoinRequest request_;
  std::optional<std::string> attempt_;  // its name; the first has none
  int round_ = 0;
};

class AllgatherExchange final : public TextExchange {
 public:
  explicit AllgatherExchange(Allgather allgather) : allgather_(std::move(allgather)) {}

  std::vector<std::string> allgather(std::string_view own) override {
    return call_service("allgather", allgather_, std::string(own));
  }

 private:
  Allgather allgather_;
};

}  // namespace

std::unique_ptr<TextExchange> exchange_through(Store store, const JoinRequest& request) {
  if (!store.set || !store.get) fail(Fault::invalid_argument, "a store needs both set and get");
  return std::make_unique<StoreExchange>(std::move(store), request);
}

std::unique_ptr<TextExchange> exchange_through(Allgather allgather) {
  return std::make_unique<AllgatherExchange>(std::move(allgather));
}

}  // namespace minimpi
