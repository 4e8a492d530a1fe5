#include "runtime/bootstrap/venues.hpp"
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

class StoreVenue final : public Venue {
 public:
  StoreVenue(Store store, Invitation invitation)
      : store_(std::move(store)), invitation_(std::move(invitation)) {}

  std::vector<std::string> exchange(std::string_view card) override {
    if (++round_ == 1 && get(invitation_.rank)) {
      fail(Fault::invalid_argument, "rank {} has used the store's prefix '{}' before",
           invitation_.rank, store_.prefix);
    }
    call_service("store", store_.set, key_of(invitation_.rank), std::string(card));
    std::vector<std::string> cards;
    for (Rank rank = 0; rank < invitation_.size; ++rank) cards.push_back(await_card(rank));
    return cards;
  }

 private:
  std::string key_of(Rank rank) const {
    return fmt::format("{}/{}/{}", store_.prefix, round_, rank);
  }

  std::optional<std::string> get(Rank rank) const {
    return call_service("store", store_.get, key_of(rank));
  }

  std::string await_card(Rank rank) const {
    const auto missing = [&] {
      return Error(Fault::deadline,
                   fmt::format("rank {} did not set the key '{}' in time", rank, key_of(rank)),
                   rank);
    };
    for (Backoff backoff;; backoff.pause(invitation_.time_to_wait(missing))) {
      if (std::optional<std::string> card = get(rank)) return std::move(*card);
    }
  }

  Store store_;
  Invitation invitation_;
  int round_ = 0;
};

class AllgatherVenue final : public Venue {
 public:
  explicit AllgatherVenue(Allgather allgather) : allgather_(std::move(allgather)) {}

  std::vector<std::string> exchange(std::string_view card) override {
    return call_service("allgather", allgather_, std::string(card));
  }

 private:
  Allgather allgather_;
};

}  // namespace

std::unique_ptr<Venue> store_venue(Store store, const Invitation& invitation) {
  if (!store.set || !store.get) fail(Fault::invalid_argument, "a store needs both set and get");
  return std::make_unique<StoreVenue>(std::move(store), invitation);
}

std::unique_ptr<Venue> allgather_venue(Allgather allgather) {
  return std::make_unique<AllgatherVenue>(std::move(allgather));
}

}  // namespace minimpi
