#include "runtime/bootstrap/embedded.hpp"

#include <unistd.h>

#include "runtime/bootstrap/card.hpp"
#include "runtime/error.hpp"
#include "runtime/os/text.hpp"

namespace minimpi {
namespace {

// What a member says first: "signature,rank,size,host,user,nonce".
class Introduction {
 public:
  explicit Introduction(const JoinRequest& request)
      : own_(request.identity()), size_(request.size) {
    const Location location = Location::of_this_process(0);
    host_ = fmt::format("{:x}/{:x}", location.machine, location.network);
  }

  std::string text() const {
    const std::string claims = fmt::format("{},{},{},{},{}", own_.rank, size_, host_, user_,
                                           secret_to_text(random_secret()));
    return sign(claims) + "," + claims;
  }

  // The last two checks are there to name the cause. It is connections that enforce them.
  void check(std::string_view text, Rank other) const {
    const auto [signature, claims] = cut(text, ',');
    const std::vector<std::string_view> fields = split(claims, ",");
    if (fields.size() != 5) fail(Fault::protocol, "the card of rank {} is unreadable", other);
    if (signature != sign(claims)) {
      fail(Fault::invalid_argument, "ranks {} and {} have different secrets", own_.rank, other);
    }
    if (parse_integer(fields[0]) != other) {
      fail(Fault::invalid_rank, "the member in place {} says that it is rank {}", other, fields[0]);
    }
    if (parse_integer(fields[1]) != size_) {
      fail(Fault::invalid_count, "rank {} expects {} members, and rank {} expects {}", own_.rank,
           size_, other, fields[1]);
    }
    if (fields[2] != host_) {
      require_long_secret(own_, fmt::format("rank {} is on another host, so the group", other));
    }
    if (own_.same_user_only && fields[3] != user_) {
      fail(Fault::invalid_argument, "rank {} belongs to another user, so the group needs a secret",
           other);
    }
  }

 private:
  std::string sign(std::string_view text) const {
    return secret_to_text(derive_secret(own_.secret, text));
  }

  Identity own_;
  Rank size_;
  std::string host_;
  std::string user_ = std::to_string(::geteuid());
};

class EmbeddedBootstrap final : public Bootstrap, LauncherLink {
 public:
  EmbeddedBootstrap(const JoinRequest& request, std::unique_ptr<TextExchange> exchange)
      : exchange_(std::move(exchange)) {
    membership_ = {request.identity(), request.size, {}, request.limit};
    const Introduction introduction(request);
    const std::vector<std::string> texts = allgather(introduction.text());
    std::string all = "job";
    for (Rank other = 0; other < size(); ++other) {
      introduction.check(texts[other], other);
      all += texts[other];
    }
    membership_.identity.secret = derive_secret(membership_.identity.secret, all);
    membership_.reachable_address = exchange_->reachable_address();
  }

  std::string exchange(Round round, std::string_view card) override {
    cards_ = allgather(to_base64(card));
    for (std::string& each : cards_) each = from_base64(each);
    return summarize(round, cards_);
  }

  void look_up(Rank peer, const std::function<void(const std::string&)>& answer) override {
    answer(cards_[peer]);
  }

  LauncherLink& launcher() override { return *this; }

 private:
  void serve_on(ServiceThread& /*service*/) override { std::exchange(exchange_, nullptr)->close(); }

  std::vector<std::string> allgather(std::string_view own) {
    std::vector<std::string> texts = exchange_->allgather(own);
    if (std::ssize(texts) != size()) {
      fail(Fault::invalid_count, "{} members have come, but this one expects {}", texts.size(),
           size());
    }
    return texts;
  }

  std::unique_ptr<TextExchange> exchange_;  // until the group has formed
  std::vector<std::string> cards_;          // of the latest round; addresses come last, and so stay
};

}  // namespace

std::unique_ptr<Bootstrap> join_embedded(const JoinRequest& request,
                                         std::unique_ptr<TextExchange> exchange) {
  return std::make_unique<EmbeddedBootstrap>(request, std::move(exchange));
}

}  // namespace minimpi
