#include "runtime/bootstrap/discovery.hpp"

#include <poll.h>

#include <algorithm>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/join_address.hpp"

namespace minimpi {
namespace {

bool outranks(const MemberCard& one, const MemberCard& other) {
  return std::tie(one.epoch, one.incarnation) > std::tie(other.epoch, other.incarnation);
}

// One call to one numeric address, and what came of it.
struct ContactCall {
  ContactCall(JoinAddress text, Endpoint numeric, bool contact)
      : address(std::move(text)), endpoint(std::move(numeric)), is_contact(contact) {}

  JoinAddress address;
  Endpoint endpoint;    // with no address if no call is made
  bool is_contact;      // rather than an acquaintance
  bool vacant = false;  // its host says that no member listens there
  std::string detail = "no answer";
  std::optional<Greeting> greeting;
  std::optional<control::Socket> socket;

  bool found_group() const { return greeting && greeting->in_group(); }
};

class Discovery {
 public:
  Discovery(AdmissionListener& own, const GroupSearch& search)
      : own_(own), search_(search), self_(own.greeting()) {}

  std::optional<Invited> run() {
    constexpr Milliseconds kLongestInterval{500};
    for (Milliseconds interval{10};; interval = std::min(2 * interval, kLongestInterval)) {
      call_round();
      const Clock::time_point next_round = Clock::now() + interval;
      do {
        if (has_invitation()) return Invited{*invitation_, std::move(*awaited_->socket)};
        if (!awaited_ && may_found()) return std::nullopt;
        pause(awaited_ ? interval : interval / 10);
      } while (Clock::now() < next_round);
    }
  }

 private:
  using Clock = TimeLimit::Clock;
  static constexpr std::chrono::seconds kTimeToGreet{2};

  Clock::duration next_wait(Clock::duration longest) const {
    return std::min(longest, search_.credentials.limit.next_wait([this] { return overdue(); }));
  }

  // It ends early if the awaited member has something to say.
  void pause(Clock::duration longest) const {
    pollfd news{awaited_ ? awaited_->socket->descriptor() : -1, POLLIN, 0};
    ::poll(&news, 1, std::chrono::ceil<Milliseconds>(next_wait(longest)).count());
  }

  bool has_invitation() {
    if (!awaited_ || invitation_) return invitation_.has_value();
    if (const std::optional<control::Message> message = awaited_->socket->try_receive()) {
      invitation_ = control::unpack<Invitation>(message->body);
    } else if (awaited_->socket->ended()) {
      awaited_.reset();
    }
    return invitation_.has_value();
  }

  // While it waits for a member of a group, it only makes sure that this one is still in it.
  void call_round() {
    if (awaited_ && awaited_->found_group()) {
      calls_.clear();
      calls_.emplace_back(awaited_->address, awaited_->endpoint, false);
      make_calls();
      if (calls_.front().found_group() || has_invitation()) return;
      awaited_.reset();
    }
    list_calls();
    make_calls();
    if (!has_invitation()) choose_whom_to_await();
    for (ContactCall& call : calls_) {
      if (call.socket && !call.found_group()) introduce(*call.socket, control::Kind::hello);
      call.socket.reset();
    }
    forget_vacant_acquaintances();
  }

  void list_calls() {
    calls_.clear();
    const auto add = [&](const std::string& text, bool is_contact) {
      const JoinAddress address = parse_join_address(text, "contact");
      const auto add_call = [&](const std::string& host) -> ContactCall& {
        return calls_.emplace_back(address, Endpoint{host, address.port}, is_contact);
      };
      if (text == self_.member.address) {  // If it is advertised, it may not lead back here.
        add_call("").greeting = self_;
        return;
      }
      const std::vector<std::string> hosts = resolve_for(address, search_.credentials);
      if (hosts.empty()) add_call("").detail = "it does not resolve";
      for (const std::string& host : hosts) add_call(host);
    };
    for (const std::string& text : search_.contacts) add(text, true);
    search_.acquaintances.merge(own_.take_passers_by());
    for (const std::string& text : search_.acquaintances) {
      if (std::ranges::count(search_.contacts, text) == 0) add(text, false);
    }
  }

  // All at once, until one has found a group.
  void make_calls() {
    EventLoop loop;
    std::size_t unanswered = 0;
    for (ContactCall& call : calls_) {
      if (call.endpoint.address.empty()) continue;
      ++unanswered;
      dial(loop, {{call.endpoint}, search_.credentials.identity(), 0, kTimeToGreet},
           [&](DialResult result) {
             --unanswered;
             take_answer(call, std::move(result));
           });
    }
    const Clock::time_point end = Clock::now() + kTimeToGreet;
    while (unanswered != 0 && Clock::now() < end && !has_invitation() &&
           std::ranges::none_of(calls_, &ContactCall::found_group)) {
      loop.run_one(next_wait(Milliseconds(5)));
    }
  }

  void take_answer(ContactCall& call, DialResult result) {
    if (!result.connection) {
      if (call.is_contact) fail_if_secret_is_refused(result.outcome, call.address);
      call.vacant = result.refused || result.outcome == DialResult::Outcome::other_secret;
      call.detail = result.detail;
      return;
    }
    control::Socket socket(std::move(result.connection));
    try {
      const auto hello =
          socket.receive({Clock::now() + kTimeToGreet, search_.credentials.limit.stop},
                         [] { return Error(Fault::deadline, "no greeting"); });
      if (!hello) return;
      call.greeting = control::unpack<Greeting>(hello->body);
    } catch (const Error& error) {
      call.detail = error.what();
      return;
    }
    if (call.greeting->terms != self_.terms) {
      fail(Fault::invalid_setting,
           "the member at {} disagrees on settings that all must share; it has changed: {}; this "
           "one has changed: {}",
           call.address.text, call.greeting->terms, self_.terms);
    }
    own_.note_connection(socket);
    call.socket = std::move(socket);
  }

  void choose_whom_to_await() {
    ContactCall* best = nullptr;
    for (ContactCall& call : calls_) {
      if (!call.greeting || (best != nullptr && best->found_group())) continue;
      const MemberCard& card = call.greeting->member;
      if (call.found_group() || outranks(card, best ? best->greeting->member : self_.member)) {
        best = &call;
      }
    }
    if (best == nullptr) return awaited_.reset();
    if (awaited_ && awaited_->greeting->member.incarnation == best->greeting->member.incarnation) {
      awaited_->greeting = best->greeting;
      return;
    }
    awaited_.reset();
    introduce(*best->socket, control::Kind::card);
    awaited_.emplace(best->address, best->endpoint, false);
    awaited_->greeting = best->greeting;
    awaited_->socket = std::exchange(best->socket, std::nullopt);
  }

  void introduce(control::Socket& socket, control::Kind kind) const {
    socket.send({kind, 0, control::pack(own_.greeting().member)}, search_.credentials.limit,
                [this] { return overdue(); });
  }

  void forget_vacant_acquaintances() const {
    std::erase_if(search_.acquaintances, [&](const std::string& text) {
      return std::ranges::all_of(calls_, [&](const ContactCall& call) {
        return call.address.text != text || call.vacant;
      });
    });
  }

  bool may_found() {
    std::set<std::uint64_t> present{self_.member.incarnation};
    std::set<std::string> names{self_.member.name};
    for (const MemberCard& newcomer : own_.newcomers()) {
      present.insert(newcomer.incarnation);
      names.insert(newcomer.name);
    }
    bool entitled = self_.member.epoch != 0;
    for (const ContactCall& call : calls_) {
      const std::uint64_t callee = call.greeting ? call.greeting->member.incarnation : 0;
      entitled |= call.is_contact && callee == self_.member.incarnation;
      if (call.greeting ? present.contains(callee) && !call.found_group()
                        : call.vacant || search_.allow_minority) {
        continue;
      }
      obstacle_ = fmt::format("{} may be in a group ({})", call.address.text,
                              call.greeting ? "it does not wait here" : call.detail);
      return false;
    }
    obstacle_ = entitled ? fmt::format("{} of at least {} members have come", names.size(),
                                       search_.min_size)
                         : "no member of a group listens at the contacts, and this is none of them";
    return entitled && std::ssize(names) >= search_.min_size;
  }

  Error overdue() const {
    std::string reason = obstacle_;
    if (awaited_) {
      const std::string& member = awaited_->address.text;
      reason = std::ranges::count(awaited_->greeting->names, self_.member.name) != 0
                   ? fmt::format("the group at {} has a member of that name", member)
               : awaited_->found_group() ? fmt::format("the group at {} did not regroup", member)
                                         : fmt::format("{} could not found a group", member);
    }
    return {Fault::deadline, fmt::format("'{}' was not admitted in time: {}", self_.member.name,
                                         search_.trouble.empty() ? reason : search_.trouble)};
  }

  AdmissionListener& own_;
  const GroupSearch& search_;
  const Greeting self_;
  std::vector<ContactCall> calls_;      // of the last round
  std::optional<ContactCall> awaited_;  // where this process waits
  std::optional<Invitation> invitation_;
  std::string obstacle_ = "the contacts do not answer";  // to founding
};

}  // namespace

std::optional<Invited> find_group(AdmissionListener& own, const GroupSearch& search) {
  return Discovery(own, search).run();
}

}  // namespace minimpi
