// After the handshake, each exchange is one line up and one line down:
//
//   caller -> rank 0   its card
//   rank 0 -> caller   all cards, with spaces between; or "!<fault> <rank or -> <message>"
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <future>
#include <mutex>

#include "runtime/bootstrap/venues.hpp"
#include "runtime/bootstrap/words.hpp"
#include "runtime/error.hpp"
#include "runtime/net/authenticated_listener.hpp"
#include "runtime/os/addresses.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi {
namespace {

constexpr std::size_t kLongestCard = 512;

struct Address {
  std::string host;
  int port = 0;
  std::string text;
};

Address parse_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const int port = parse_integer(text.substr(colon + 1)).value_or(0);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || host.empty() || port < 1 || port > 65535 ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    fail(Fault::invalid_argument,
         "bad rendezvous address '{}'; expected one like node0:7000 or [::1]:7000", text);
  }
  return {std::string(host), port, std::string(text)};
}

std::vector<std::string> resolve_for(const Address& address, const Invitation& invitation) {
  // Always one family, whichever the resolver would put first.
  std::vector<std::string> found = address.host == "localhost"
                                       ? std::vector<std::string>{"127.0.0.1"}
                                       : os::resolve(address.host);
  if (invitation.passphrase.empty() && !std::ranges::all_of(found, os::is_loopback)) {
    fail(Fault::invalid_argument,
         "the rendezvous address {} is beyond loopback, so it needs a secret", address.text);
  }
  return found;
}

// A name may mean loopback here and a real interface to the others, so it means all of them. So
// does an address that is not ours, such as that of a port forwarder.
std::string where_to_listen(const Address& address, const Invitation& invitation) {
  const std::vector<std::string> found = resolve_for(address, invitation);
  if (invitation.passphrase.empty() || address.host == "localhost") {
    if (found.empty()) fail(Fault::system, "cannot resolve '{}'", address.host);
    return found.front();
  }
  const bool numeric = !found.empty() && found.front() == address.host;
  if (numeric && os::is_loopback(address.host)) return address.host;
  bool has_ipv6 = false;
  for (const os::InterfaceAddress& own : os::interface_addresses()) {
    if (own.address == address.host) return address.host;
    has_ipv6 |= own.address.find(':') != std::string::npos;
  }
  return has_ipv6 ? "::" : "0.0.0.0";
}

// Lines over a connection. Each call fails quietly once the other end has gone.
class LineSocket {
 public:
  LineSocket(os::Descriptor socket, Rank peer, const Invitation& invitation)
      : socket_(std::move(socket)), peer_(peer), invitation_(invitation) {}

  int descriptor() const { return socket_.get(); }

  bool hung_up() const {
    pollfd state{socket_.get(), POLLRDHUP, 0};
    return ::poll(&state, 1, 0) > 0;
  }

  // As much as the socket takes at once.
  std::optional<std::size_t> offer(std::string_view text) {
    return os::send_some(socket_.get(), std::as_bytes(std::span(text)));
  }

  void write(std::string_view line) {
    while (const std::optional<std::size_t> count = offer(line)) {
      line.remove_prefix(*count);
      if (line.empty()) return;
      await(POLLOUT);
    }
  }

  std::optional<std::string> read(std::size_t longest) {
    std::array<char, 4096> buffer;
    std::size_t end = received_.find('\n');
    while (end == std::string::npos) {
      if (received_.size() > longest) fail(Fault::protocol, "rank {} sent too long a card", peer_);
      const auto count = os::receive_some(socket_.get(), std::as_writable_bytes(std::span(buffer)));
      if (!count) return std::nullopt;
      if (*count == 0) await(POLLIN);
      received_.append(buffer.data(), *count);
      end = received_.find('\n', received_.size() - *count);
    }
    std::string line = received_.substr(0, end);
    received_.erase(0, end + 1);
    return line;
  }

 private:
  void await(short event) const {
    const Clock::duration longest = invitation_.time_to_wait([&] {
      const std::string message = peer_ == 0 ? "rank 0 did not have all the members in time"
                                             : fmt::format("rank {} did not answer in time", peer_);
      return Error(Fault::deadline, message, peer_);
    });
    pollfd wanted{socket_.get(), event, 0};
    ::poll(&wanted, 1, std::chrono::ceil<std::chrono::milliseconds>(longest).count());
  }

  os::Descriptor socket_;
  Rank peer_;
  const Invitation& invitation_;
  std::string received_;
};

[[noreturn]] void fail_gone(Rank rank) {
  throw Error(Fault::peer_died, fmt::format("rank {} went away while the group was forming", rank),
              rank);
}

class HostVenue final : public Venue {
 public:
  HostVenue(Address address, Invitation invitation)
      : address_(std::move(address)),
        invitation_(std::move(invitation)),
        seats_(invitation_.size) {}

  std::vector<std::string> exchange(std::string_view card) override {
    try {
      if (!std::exchange(gathered_, true)) gather_callers();
      return relay(card);
    } catch (const Error& error) {
      tell_callers(error);
      throw;
    }
  }

  std::string reachable_address() const override {
    for (const auto& seat : seats_) {
      if (!seat) continue;
      if (std::string own = os::local_address(seat->descriptor()); !os::is_loopback(own))
        return own;
    }
    return {};
  }

 private:
  // Until all have come, a caller that dies gives up its seat to its successor.
  bool is_vacant(Rank rank) const { return !seats_[rank] || seats_[rank]->hung_up(); }

  std::vector<Rank> vacant_ranks() const {
    std::vector<Rank> ranks;
    for (Rank rank = 1; rank < invitation_.size; ++rank) {
      if (is_vacant(rank)) ranks.push_back(rank);
    }
    return ranks;
  }

  Error absentees() const {
    constexpr std::size_t kMostNamed = 20;
    const std::vector<Rank> ranks = vacant_ranks();
    if (ranks.empty()) return {Fault::deadline, "the last member came too late"};
    const std::span named = std::span(ranks).first(std::min(ranks.size(), kMostNamed));
    return {Fault::deadline,
            fmt::format("rank{} {}{} did not call {} in time", ranks.size() > 1 ? "s" : "",
                        fmt::join(named, ", "), ranks.size() > kMostNamed ? ", ..." : "",
                        address_.text),
            ranks.front()};
  }

  void gather_callers() {
    std::mutex mutex;
    std::condition_variable seated;
    Rank arrivals = 1;
    const auto admits = [&](Rank caller) {
      const std::lock_guard lock(mutex);
      return caller > 0 && caller < invitation_.size && is_vacant(caller);
    };
    const auto welcome = [&](Rank caller, os::Descriptor connection) {
      const std::lock_guard lock(mutex);
      os::tune_connection(connection.get(), std::chrono::seconds(25));
      seats_[caller].emplace(std::move(connection), caller, invitation_);
      ++arrivals;
      seated.notify_one();
    };
    ServiceThread service;
    AuthenticatedListener gate(service, {where_to_listen(address_, invitation_), address_.port});
    gate.open({invitation_.key(), 0}, {admits, welcome});
    std::unique_lock lock(mutex);
    while (arrivals < invitation_.size || !vacant_ranks().empty()) {
      seated.wait_for(lock, invitation_.time_to_wait([&] { return absentees(); }));
    }
  }

  std::vector<std::string> relay(std::string_view own) {
    std::vector<std::string> cards{std::string(own)};
    for (Rank rank = 1; rank < invitation_.size; ++rank) {
      std::optional<std::string> card = seats_[rank]->read(kLongestCard);
      if (!card) fail_gone(rank);
      cards.push_back(std::move(*card));
    }
    const std::string line = fmt::format("{}\n", fmt::join(cards, " "));
    for (Rank rank = 1; rank < invitation_.size; ++rank) seats_[rank]->write(line);
    return cards;
  }

  void tell_callers(const Error& error) {
    const bool own_choice = error.fault() == Fault::cancelled;
    const std::string line =
        own_choice ? fmt::format("!{} 0 rank 0 gave up\n", static_cast<int>(Fault::withdrawn))
                   : fmt::format("!{} {} {}\n", static_cast<int>(error.fault()),
                                 error.rank() ? std::to_string(*error.rank()) : "-", error.what());
    for (auto& seat : seats_) {
      if (seat) seat->offer(line);
    }
  }

  Address address_;
  Invitation invitation_;
  std::vector<std::optional<LineSocket>> seats_;
  bool gathered_ = false;
};

class CallerVenue final : public Venue {
 public:
  CallerVenue(Address address, Invitation invitation)
      : address_(std::move(address)), invitation_(std::move(invitation)) {}

  std::vector<std::string> exchange(std::string_view card) override {
    // Until its first answer, rank 0 may restart.
    const bool first = !host_;
    while (true) {
      if (first) call_host();
      host_->write(fmt::format("{}\n", card));
      if (const auto line = host_->read(kLongestCard * (invitation_.size + std::size_t{1}))) {
        return parse_answer(*line);
      }
      if (!first) fail_gone(0);
    }
  }

  std::string reachable_address() const override { return os::local_address(host_->descriptor()); }

 private:
  static std::vector<std::string> parse_answer(std::string_view line) {
    if (line.starts_with('!')) {
      const auto [fault, rest] = cut(line.substr(1), ' ');
      const auto [rank, message] = cut(rest, ' ');
      throw Error(static_cast<Fault>(parse_integer(fault).value_or(0)), std::string(message),
                  parse_integer(rank));
    }
    const std::vector<std::string_view> cards = split(line, " ");
    return {cards.begin(), cards.end()};
  }

  Clock::duration time_to_wait() const {
    return invitation_.time_to_wait([&] {
      return Error(Fault::deadline,
                   fmt::format("rank 0 did not answer at {} in time ({})", address_.text, trouble_),
                   0);
    });
  }

  void call_host() {
    ServiceThread service;
    for (Backoff backoff;; backoff.pause(time_to_wait())) {
      const std::vector<std::string> addresses = resolve_for(address_, invitation_);
      if (addresses.empty()) trouble_ = "the name does not resolve";
      // One at a time: two that lead to the same listener would both claim our seat.
      for (const std::string& address : addresses) {
        if (os::Descriptor connection = call(service, address)) {
          host_.emplace(std::move(connection), 0, invitation_);
          return;
        }
      }
    }
  }

  os::Descriptor call(ServiceThread& service, const std::string& address) {
    constexpr std::chrono::seconds kPatience{4};
    const auto promise = std::make_shared<std::promise<DialResult>>();
    std::future<DialResult> answer = promise->get_future();
    dial(service, {{address, address_.port}}, {invitation_.key(), invitation_.rank}, 0, kPatience,
         [promise](DialResult result) { promise->set_value(std::move(result)); });
    while (answer.wait_for(time_to_wait()) == std::future_status::timeout) {
      trouble_ = "no handshake came";
    }
    DialResult result = answer.get();
    if (result.foreign) {
      fail(Fault::invalid_argument, "the group at {} has another secret", address_.text);
    }
    if (result.outcome == DialResult::Outcome::declined) {
      fail(Fault::invalid_rank, "the group at {} has a rank {} already, or is too small for one",
           address_.text, invitation_.rank);
    }
    trouble_ = result.detail;
    return std::move(result.connection);
  }

  Address address_;
  Invitation invitation_;
  std::optional<LineSocket> host_;
  std::string trouble_ = "not tried yet";
};

}  // namespace

std::unique_ptr<Venue> rendezvous_venue(std::string_view address, const Invitation& invitation) {
  if (invitation.rank == 0) return std::make_unique<HostVenue>(parse_address(address), invitation);
  return std::make_unique<CallerVenue>(parse_address(address), invitation);
}

}  // namespace minimpi
