#pragma once

// How a running group takes calls from processes that want to join it. Every member listens, and
// any of them will do:
//
//   member -> caller   hello       a Greeting
//   caller -> member   hello       its MemberCard, if it is only passing; it then hangs up
//   caller -> member   card        its MemberCard, if it waits here: it is now a newcomer
//   member -> caller   admission   an Invitation, once the group has chosen to admit it
//
// The group and its newcomers then join a new job together, and that member relays its texts.

#include <list>
#include <mutex>
#include <set>
#include <tuple>

#include "runtime/bootstrap/control_socket.hpp"
#include "runtime/bootstrap/embedded.hpp"
#include "runtime/bootstrap/member_card.hpp"
#include "runtime/net/authenticated_listener.hpp"
#include "runtime/net/service_thread.hpp"

namespace minimpi {

struct Greeting {
  static auto fields(auto& self) { return std::tie(self.member, self.terms, self.names); }
  bool in_group() const { return !names.empty(); }

  MemberCard member;
  std::string terms;                    // the settings that all members must share
  std::vector<std::string> names = {};  // of its group's members
};

struct Invitation {
  static auto fields(auto& self) { return std::tie(self.rank, self.size, self.milliseconds); }

  Rank rank = 0;
  Rank size = 0;
  std::int64_t milliseconds = 0;  // that joining may take
};

// A connection between a member and a newcomer that it has invited.
struct Invited {
  Invitation invitation;
  control::Socket socket;
};

// Greets callers on a thread of its own, and keeps those that wait. Any thread may use it.
class AdmissionListener {
 public:
  // `listen` is "host:port". Others are told `advertised` in place of that host, if it is given.
  // Without a name, the member gets its address, or else a random one.
  AdmissionListener(std::string_view listen, const std::string& advertised,
                    const JoinRequest& credentials, std::string name, std::string terms);

  Greeting greeting() const;
  void enter_group(std::uint64_t epoch, std::vector<std::string> names);
  void leave_group();
  // A listener on all interfaces learns from its first connection which one the others reach.
  void note_connection(const control::Socket& socket);
  // Its host, if that is a numeric address.
  std::string reachable_address() const;

  std::vector<MemberCard> newcomers();
  // The addresses of those that have passed by since the last call.
  std::set<std::string> take_passers_by();
  // Sends the invitation. Throws if the newcomer has gone.
  Invited invite(const MemberCard& newcomer, const Invitation& invitation, const TimeLimit& limit);

 private:
  struct Caller {
    control::Socket socket;
    std::optional<MemberCard> card = {};  // once it waits
  };

  void greet(control::Socket socket);
  void read_callers();
  bool hear(Caller& caller);

  mutable std::mutex mutex_;
  Greeting greeting_;
  std::string host_;
  bool host_is_guessed_ = false;
  int port_ = 0;
  std::list<Caller> callers_;
  std::set<std::string> passers_by_;

  ServiceThread service_;
  std::optional<AuthenticatedListener> listener_;
};

// A member's and a newcomer's side of joining the new job. The members keep their ranks, and
// `among_members` is an allgather of their old group.
std::unique_ptr<TextExchange> exchange_as_member(Allgather among_members,
                                                 std::vector<Invited> newcomers,
                                                 const JoinRequest& request, std::string reachable);
std::unique_ptr<TextExchange> exchange_as_newcomer(control::Socket member,
                                                   const JoinRequest& request,
                                                   std::string reachable);

}  // namespace minimpi
