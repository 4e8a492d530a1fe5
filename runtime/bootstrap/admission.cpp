#include "runtime/bootstrap/admission.hpp"

#include <algorithm>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/join_address.hpp"
#include "runtime/os/addresses.hpp"
#include "runtime/os/socket.hpp"

namespace minimpi {
namespace {

std::uint64_t random_incarnation() { return digest_of(secret_to_text(random_secret())); }

std::string first_own_address() {
  for (const os::InterfaceAddress& own : os::interface_addresses()) {
    if (!own.loopback) return own.address;
  }
  return "127.0.0.1";
}

Error admission_overdue() { return {Fault::deadline, "an admission took too long"}; }

void send_or_fail(control::Socket& socket, const control::Message& message,
                  const TimeLimit& limit) {
  if (!socket.send(message, limit, admission_overdue)) {
    fail(Fault::peer_died, "the other side of an admission has gone");
  }
}

std::string receive_or_fail(control::Socket& socket, const TimeLimit& limit) {
  std::optional<control::Message> message = socket.receive(limit, admission_overdue);
  if (!message) fail(Fault::peer_died, "the other side of an admission has gone");
  return std::move(message->body);
}

class MemberExchange final : public TextExchange {
 public:
  MemberExchange(Allgather among_members, std::vector<Invited> newcomers, JoinRequest request,
                 std::string reachable)
      : among_members_(std::move(among_members)),
        newcomers_(std::move(newcomers)),
        request_(std::move(request)),
        reachable_(std::move(reachable)) {}

  std::vector<std::string> allgather(std::string_view own) override {
    std::vector<RankedText> known{{request_.rank, std::string(own)}};
    for (Invited& each : newcomers_) {
      known.push_back({each.invitation.rank, receive_or_fail(each.socket, request_.limit)});
    }
    std::vector<std::string> texts(request_.size);
    for (const std::string& part : among_members_(control::pack(known))) {
      for (RankedText& each : control::unpack<std::vector<RankedText>>(part)) {
        texts.at(each.rank) = std::move(each.text);
      }
    }
    for (Invited& each : newcomers_) {
      send_or_fail(each.socket, {control::Kind::cards, 0, control::pack(texts)}, request_.limit);
    }
    return texts;
  }

  std::string reachable_address() const override { return reachable_; }

 private:
  struct RankedText {
    static auto fields(auto& self) { return std::tie(self.rank, self.text); }
    Rank rank = 0;
    std::string text;
  };

  Allgather among_members_;
  std::vector<Invited> newcomers_;
  JoinRequest request_;
  std::string reachable_;
};

class NewcomerExchange final : public TextExchange {
 public:
  NewcomerExchange(control::Socket member, TimeLimit limit, std::string reachable)
      : member_(std::move(member)), limit_(std::move(limit)), reachable_(std::move(reachable)) {}

  std::vector<std::string> allgather(std::string_view own) override {
    send_or_fail(member_, {control::Kind::card, 0, std::string(own)}, limit_);
    return control::unpack<std::vector<std::string>>(receive_or_fail(member_, limit_));
  }

  std::string reachable_address() const override { return reachable_; }

 private:
  control::Socket member_;
  TimeLimit limit_;
  std::string reachable_;
};

}  // namespace

AdmissionListener::AdmissionListener(std::string_view listen, const std::string& advertised,
                                     const JoinRequest& credentials, std::string name,
                                     std::string terms) {
  const JoinAddress address = parse_join_address(listen, "listen", /*lowest_port=*/0);
  listener_.emplace(service_, Endpoint{where_to_listen(address, credentials), address.port});
  port_ = listener_->port();
  host_ = advertised.empty() ? address.host : advertised;
  host_is_guessed_ = host_ == "0.0.0.0" || host_ == "::";
  if (host_is_guessed_) host_ = first_own_address();
  greeting_ = {{std::move(name), join_address_text(host_, port_), 0, random_incarnation()},
               std::move(terms)};
  MemberCard& card = greeting_.member;
  if (card.name.empty()) {
    card.name = host_is_guessed_ ? fmt::format("{:016x}", card.incarnation) : card.address;
  }
  constexpr Rank kCallersAtOnce = 1024;
  // Were it ever to close, callers would take this member for dead, and might found a second group.
  listener_->open(credentials.identity(), kCallersAtOnce,
                  {[](Rank) { return handshake::Answer::admitted; },
                   [this](Rank, auto connection) {
                     os::tune_connection(connection.get(), std::chrono::seconds(25));
                     greet(control::Socket(std::move(connection)));
                   }},
                  AuthenticatedListener::Shortage::delays_callers);
}

Greeting AdmissionListener::greeting() const {
  const std::lock_guard lock(mutex_);
  return greeting_;
}

void AdmissionListener::enter_group(std::uint64_t epoch, std::vector<std::string> names) {
  const std::lock_guard lock(mutex_);
  greeting_.member.epoch = epoch;
  greeting_.names = std::move(names);
  passers_by_.clear();
}

void AdmissionListener::leave_group() {
  const std::lock_guard lock(mutex_);
  if (greeting_.in_group()) greeting_.member.incarnation = random_incarnation();
  greeting_.names.clear();
}

void AdmissionListener::note_connection(const control::Socket& socket) {
  const std::lock_guard lock(mutex_);
  if (!host_is_guessed_) return;
  const std::string own = os::local_address(socket.descriptor());
  if (os::is_loopback(own)) return;
  host_ = own;
  host_is_guessed_ = false;
  greeting_.member.address = join_address_text(host_, port_);
}

std::string AdmissionListener::reachable_address() const {
  const std::lock_guard lock(mutex_);
  return host_is_guessed_ || os::parse_numeric(host_).empty() ? "" : host_;
}

// A caller that does not even read its greeting is dropped by the exception.
void AdmissionListener::greet(control::Socket socket) {
  note_connection(socket);
  const TimeLimit limit{TimeLimit::Clock::now() + std::chrono::seconds(1)};
  send_or_fail(socket, {control::Kind::hello, 0, control::pack(greeting())}, limit);
  const std::lock_guard lock(mutex_);
  read_callers();
  callers_.push_back({std::move(socket)});
}

void AdmissionListener::read_callers() {
  std::erase_if(callers_, [this](Caller& caller) { return !hear(caller); });
}

// Returns whether the caller is still there.
bool AdmissionListener::hear(Caller& caller) try {
  while (const std::optional<control::Message> message = caller.socket.try_receive()) {
    auto card = control::unpack<MemberCard>(message->body);
    if (message->kind == control::Kind::card) {
      caller.card = std::move(card);
    } else if (!greeting_.in_group()) {
      passers_by_.insert(std::move(card.address));
    }
  }
  return !caller.socket.ended();
} catch (const Error&) {  // Its message makes no sense.
  return false;
}

std::vector<MemberCard> AdmissionListener::newcomers() {
  const std::lock_guard lock(mutex_);
  read_callers();
  std::vector<MemberCard> cards;
  for (const Caller& caller : callers_) {
    if (caller.card) cards.push_back(*caller.card);
  }
  return cards;
}

std::set<std::string> AdmissionListener::take_passers_by() {
  const std::lock_guard lock(mutex_);
  read_callers();
  return std::exchange(passers_by_, {});
}

Invited AdmissionListener::invite(const MemberCard& newcomer, const Invitation& invitation,
                                  const TimeLimit& limit) {
  std::unique_lock lock(mutex_);
  const auto caller = std::ranges::find_if(callers_, [&](const Caller& each) {
    return each.card && each.card->incarnation == newcomer.incarnation;
  });
  if (caller == callers_.end()) fail(Fault::peer_died, "the newcomer '{}' has gone", newcomer.name);
  Invited invited{invitation, std::move(caller->socket)};
  callers_.erase(caller);
  lock.unlock();
  send_or_fail(invited.socket, {control::Kind::admission, 0, control::pack(invitation)}, limit);
  return invited;
}

std::unique_ptr<TextExchange> exchange_as_member(Allgather among_members,
                                                 std::vector<Invited> newcomers,
                                                 const JoinRequest& request,
                                                 std::string reachable) {
  return std::make_unique<MemberExchange>(std::move(among_members), std::move(newcomers), request,
                                          std::move(reachable));
}

std::unique_ptr<TextExchange> exchange_as_newcomer(control::Socket member,
                                                   const JoinRequest& request,
                                                   std::string reachable) {
  return std::make_unique<NewcomerExchange>(std::move(member), request.limit, std::move(reachable));
}

}  // namespace minimpi
