#include "runtime/bootstrap/meeting.hpp"

#include <sodium/crypto_generichash.h>

#include <algorithm>
#include <thread>

#include "runtime/bootstrap/words.hpp"
#include "runtime/error.hpp"
#include "runtime/os/machine.hpp"

namespace minimpi {
namespace {

Secret keyed_hash(const Secret& key, std::string_view text) {
  Secret hash;
  crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(text.data()),
                     text.size(), key.data(), key.size());
  return hash;
}

class MeetingBootstrap final : public Bootstrap {
 public:
  MeetingBootstrap(Invitation invitation, std::unique_ptr<Venue> venue)
      : invitation_(std::move(invitation)), venue_(std::move(venue)) {}

  Rank rank() const override { return invitation_.rank; }
  Rank size() const override { return invitation_.size; }
  Secret secret() const override { return secret_; }
  std::optional<Clock::time_point> deadline() const override { return invitation_.deadline; }
  std::string reachable_address() const override { return venue_->reachable_address(); }

  std::vector<std::string> exchange(std::string_view card) override {
    std::vector<std::string> cards = venue_->exchange(card);
    if (std::ssize(cards) != size()) {
      fail(Fault::invalid_count, "{} members have come, but this one expects {}", cards.size(),
           size());
    }
    return cards;
  }

  // The card is "signature,rank,size,host,nonce".
  void introduce() {
    const std::string host = fmt::format("{}/{}", os::boot_id(), os::network_namespace());
    const std::string own =
        fmt::format("{},{},{},{}", rank(), size(), host, secret_to_text(random_secret()));
    const std::vector<std::string> cards = exchange(sign(own) + "," + own);
    std::string all = "job";
    for (Rank other = 0; other < size(); ++other) {
      check_introduction(cards[other], other, host);
      all += cards[other];
    }
    secret_ = keyed_hash(key_, all);
  }

 private:
  std::string sign(std::string_view text) const { return secret_to_text(keyed_hash(key_, text)); }

  void check_introduction(std::string_view card, Rank other, std::string_view own_host) const {
    const auto [signature, claims] = cut(card, ',');
    const std::vector<std::string_view> fields = split(claims, ",");
    if (fields.size() != 4) fail(Fault::protocol, "the card of rank {} is unreadable", other);
    if (signature != sign(claims)) {
      fail(Fault::invalid_argument, "ranks {} and {} have different secrets", rank(), other);
    }
    if (parse_integer(fields[0]) != other) {
      fail(Fault::invalid_rank, "the member in place {} says that it is rank {}", other, fields[0]);
    }
    if (parse_integer(fields[1]) != size()) {
      fail(Fault::invalid_count, "rank {} expects {} members, and rank {} expects {}", rank(),
           size(), other, fields[1]);
    }
    if (invitation_.passphrase.empty() && fields[2] != own_host) {
      fail(Fault::invalid_argument, "rank {} is on another host, so the group needs a secret",
           other);
    }
  }

  Invitation invitation_;
  std::unique_ptr<Venue> venue_;
  Secret key_ = invitation_.key();
  Secret secret_{};
};

}  // namespace

Secret Invitation::key() const { return keyed_hash({}, passphrase); }

Clock::duration Invitation::time_to_wait(const std::function<Error()>& missing) const {
  constexpr Clock::duration kLookAtStop = std::chrono::milliseconds(20);
  if (stop.stop_requested()) fail(Fault::cancelled, "joining was cancelled");
  const Clock::time_point now = Clock::now();
  if (now >= deadline) throw missing();
  return std::min(deadline - now, stop.stop_possible() ? kLookAtStop : std::chrono::seconds(10));
}

void Backoff::pause(Clock::duration longest) {
  constexpr Clock::duration kSlowest = std::chrono::milliseconds(50);
  std::this_thread::sleep_for(std::min(next_, longest));
  next_ = std::min(next_ + next_ / 4, kSlowest);
}

std::unique_ptr<Bootstrap> meet(Invitation invitation, std::unique_ptr<Venue> venue) {
  auto bootstrap = std::make_unique<MeetingBootstrap>(std::move(invitation), std::move(venue));
  bootstrap->introduce();
  return bootstrap;
}

}  // namespace minimpi
