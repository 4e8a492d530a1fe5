// Joining at the address of the `rendezvous` option. Rank 0 listens there until all the others have
// called. In each exchange they send it a `card`, and it answers with all the `cards`, or with
// `abort` and the reason.
#include "runtime/bootstrap/join_address.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/bootstrap/control_socket.hpp"
#include "runtime/bootstrap/embedded.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/net/authenticated_listener.hpp"
#include "runtime/net/dial.hpp"
#include "runtime/net/resolver.hpp"
#include "runtime/os/addresses.hpp"
#include "runtime/os/descriptor_limit.hpp"
#include "runtime/os/socket.hpp"
#include "runtime/os/text.hpp"

namespace minimpi {

JoinAddress parse_join_address(std::string_view text, std::string_view option, int lowest_port) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const int port = parse_integer(text.substr(colon + 1)).value_or(-1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || host.empty() || port < lowest_port || port > 65535 ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    fail(Fault::invalid_argument, "bad {} address '{}'; expected one like node0:7000 or [::1]:7000",
         option, text);
  }
  return {std::string(host), port, std::string(text)};
}

std::string join_address_text(std::string_view host, int port) {
  const bool needs_brackets = host.find(':') != std::string_view::npos && !host.starts_with('[');
  return needs_brackets ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::vector<std::string> resolve_for(const JoinAddress& address, const JoinRequest& request) {
  // All members must mean the same address by "localhost", whichever their resolver puts first.
  std::vector<std::string> found =
      resolve(address.host == "localhost" ? "127.0.0.1" : address.host, request.limit);
  if (!std::ranges::all_of(found, os::is_loopback)) {
    require_long_secret(request.identity(),
                        fmt::format("the address {} is beyond loopback, so it", address.text));
  }
  return found;
}

// A name may mean loopback here and a real interface to the others, so rank 0 listens on all of
// them. So it does for an address that is not its own, such as that of a port forwarder.
std::string where_to_listen(const JoinAddress& address, const JoinRequest& request) {
  if (request.identity().this_host_only || address.host == "localhost") {
    const std::vector<std::string> found = resolve_for(address, request);
    if (found.empty()) fail(Fault::system, "cannot resolve '{}'", address.host);
    return found.front();
  }
  if (os::is_own_address(address.host)) return address.host;
  const bool has_ipv6 = std::ranges::any_of(os::interface_addresses(), [](const auto& own) {
    return own.address.find(':') != std::string::npos;
  });
  return has_ipv6 ? "::" : "0.0.0.0";
}

void fail_if_secret_is_refused(DialResult::Outcome outcome, const JoinAddress& address) {
  if (outcome == DialResult::Outcome::other_secret) {
    fail(Fault::invalid_argument, "the group at {} has another secret", address.text);
  }
  if (outcome == DialResult::Outcome::other_user) {
    fail(Fault::invalid_argument,
         "the group at {} is not known to be this user's, so it needs a secret", address.text);
  }
}

namespace {

[[noreturn]] void fail_gone(Rank rank) {
  throw Error(Fault::peer_died, fmt::format("rank {} went away while the group was forming", rank),
              rank);
}

// Rank 0's side.
class JoinServer final : public TextExchange {
 public:
  JoinServer(JoinAddress address, JoinRequest request)
      : address_(std::move(address)), request_(std::move(request)), members_(request_.size) {}

  std::vector<std::string> allgather(std::string_view own) override {
    try {
      if (!std::exchange(all_have_called_, true)) await_members();
      return relay(own);
    } catch (const Error& error) {
      tell_members(error);
      throw;
    }
  }

  std::string reachable_address() const override {
    for (const auto& member : members_) {
      if (!member) continue;
      std::string own = os::local_address(member->descriptor());
      if (!os::is_loopback(own)) return own;
    }
    return {};
  }

 private:
  // Until all have come, a member that has died may be replaced.
  bool is_missing(Rank rank) const { return !members_[rank] || members_[rank]->hung_up(); }

  std::vector<Rank> missing_ranks() const {
    std::vector<Rank> ranks;
    for (Rank rank = 1; rank < request_.size; ++rank) {
      if (is_missing(rank)) ranks.push_back(rank);
    }
    return ranks;
  }

  Error name_the_missing() const {
    constexpr std::size_t kMostNamed = 20;
    const std::vector<Rank> ranks = missing_ranks();
    if (ranks.empty()) return {Fault::deadline, "the last member came too late"};
    const std::span named = std::span(ranks).first(std::min(ranks.size(), kMostNamed));
    return {Fault::deadline,
            fmt::format("rank{} {}{} did not call {} in time", ranks.size() > 1 ? "s" : "",
                        fmt::join(named, ", "), ranks.size() > kMostNamed ? ", ..." : "",
                        address_.text),
            ranks.front()};
  }

  void await_members() {
    constexpr std::size_t kOwnDescriptors = 16;
    os::require_descriptors(request_.size + kOwnDescriptors,
                            fmt::format("{} members", request_.size));
    Rank arrivals = 1;
    const auto answer = [&](Rank caller) {
      const bool wanted = caller > 0 && caller < request_.size && is_missing(caller);
      return wanted ? handshake::Answer::admitted : handshake::Answer::declined;
    };
    const auto admitted = [&](Rank caller, AuthenticatedSocket connection) {
      os::tune_connection(connection.get(), std::chrono::seconds(25));
      members_[caller].emplace(std::move(connection));
      ++arrivals;
    };
    EventLoop loop;
    AuthenticatedListener listener(loop, {where_to_listen(address_, request_), address_.port});
    listener.open(request_.identity(), request_.size, {answer, admitted});
    while (arrivals < request_.size || !missing_ranks().empty()) {
      loop.run_one(request_.limit.next_wait([&] { return name_the_missing(); }));
    }
  }

  std::vector<std::string> relay(std::string_view own) {
    Rank rank = 0;
    const auto overdue = [&] {
      return Error(Fault::deadline, fmt::format("rank {} did not answer in time", rank), rank);
    };
    std::vector<std::string> texts{std::string(own)};
    for (rank = 1; rank < request_.size; ++rank) {
      std::optional<control::Message> card = members_[rank]->receive(request_.limit, overdue);
      if (!card) fail_gone(rank);
      texts.push_back(std::move(card->body));
    }
    const control::Message all{control::Kind::cards, 0, control::pack(texts)};
    for (rank = 1; rank < request_.size; ++rank) members_[rank]->send(all, request_.limit, overdue);
    return texts;
  }

  // Without waiting, since the limit may have been reached.
  void tell_members(const Error& error) {
    const Error told =
        error.fault() == Fault::cancelled ? Error(Fault::withdrawn, "rank 0 gave up", 0) : error;
    const control::Message message{control::Kind::abort, told.rank().value_or(control::kEveryRank),
                                   control::pack(told.fault(), std::string_view(told.what()))};
    for (auto& member : members_) {
      if (member) member->send_if_room(message);
    }
  }

  JoinAddress address_;
  JoinRequest request_;
  std::vector<std::optional<control::Socket>> members_;  // by rank
  bool all_have_called_ = false;
};

// Every other rank's side.
class JoinClient final : public TextExchange {
 public:
  JoinClient(JoinAddress address, JoinRequest request)
      : address_(std::move(address)), request_(std::move(request)) {}

  std::vector<std::string> allgather(std::string_view own) override {
    const auto overdue = [] {
      return Error(Fault::deadline, "rank 0 did not have all the members in time", 0);
    };
    // Until its first answer, rank 0 may restart.
    const bool first = !server_;
    while (true) {
      if (first) server_.emplace(call_until_admitted());
      server_->send({control::Kind::card, request_.rank, std::string(own)}, request_.limit,
                    overdue);
      if (const auto answer = server_->receive(request_.limit, overdue)) return texts_in(*answer);
      if (!first) fail_gone(0);
    }
  }

  std::string reachable_address() const override {
    return os::local_address(server_->descriptor());
  }

 private:
  static std::vector<std::string> texts_in(const control::Message& answer) {
    if (answer.kind == control::Kind::cards) {
      return control::unpack<std::vector<std::string>>(answer.body);
    }
    const auto [fault, reason] = control::unpack<Fault, std::string>(answer.body);
    throw Error(fault, reason, answer.rank >= 0 ? std::optional(answer.rank) : std::nullopt);
  }

  AuthenticatedSocket call_until_admitted() const {
    constexpr std::chrono::seconds kPatience{4};
    std::string trouble = "no handshake came";
    const auto overdue = [&] {
      return Error(Fault::deadline,
                   fmt::format("rank 0 did not answer at {} in time ({})", address_.text, trouble),
                   0);
    };
    for (Backoff backoff;; backoff.pause(request_.limit.next_wait(overdue))) {
      const std::vector<std::string> hosts = resolve_for(address_, request_);
      if (hosts.empty()) trouble = "the name does not resolve";
      // One at a time: two that lead to the same listener would both claim this rank.
      for (const std::string& host : hosts) {
        DialResult result = dial({{{host, address_.port}}, request_.identity(), 0, kPatience},
                                 request_.limit, overdue);
        if (result.connection) return std::move(result.connection);
        fail_if_turned_away(result.outcome);
        trouble = result.detail;
      }
    }
  }

  void fail_if_turned_away(DialResult::Outcome outcome) const {
    fail_if_secret_is_refused(outcome, address_);
    if (outcome == DialResult::Outcome::declined) {
      fail(Fault::invalid_rank, "the group at {} has a rank {} already, or is too small for one",
           address_.text, request_.rank);
    }
  }

  JoinAddress address_;
  JoinRequest request_;
  std::optional<control::Socket> server_;
};

}  // namespace

std::unique_ptr<TextExchange> exchange_at(std::string_view address, const JoinRequest& request) {
  if (request.rank == 0)
    return std::make_unique<JoinServer>(parse_join_address(address, "rendezvous"), request);
  return std::make_unique<JoinClient>(parse_join_address(address, "rendezvous"), request);
}

}  // namespace minimpi
