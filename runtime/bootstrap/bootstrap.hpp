#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/net/endpoint.hpp"
#include "runtime/net/time_limit.hpp"

namespace minimpi {

enum class Round;
class ServiceThread;
namespace diagnosis {
class ReportChannel;
}

// A rank's line to whatever started its job. As it stands, it is that of a job with no launcher.
// Any thread may use it.
class LauncherLink {
 public:
  virtual ~LauncherLink() = default;

  // Says that the rank has joined. From now on that thread hears the launcher, until it stops.
  virtual void serve_on(ServiceThread& /*service*/) {}
  // Says that a peer has died or cannot be reached, so that this rank is not blamed if it fails
  // too.
  virtual void report_death(Rank /*peer*/) {}
  // Says why a peer cannot be reached. Returns true if the launcher will tell the user, should that
  // be the network's fault and not the peer's; otherwise the caller should.
  virtual bool report_unreachable(Rank /*peer*/, std::string_view /*cause*/) { return false; }
  // Whether a peer that cannot be reached is known to have called finish(). Only for the service
  // thread, which also gets the answer.
  virtual void ask_whether_left(Rank /*peer*/, const std::function<void(bool)>& answer) {
    answer(false);
  }
  // The ranks whose deaths the launcher has announced since the last call.
  virtual std::vector<Rank> take_deaths() { return {}; }
  // Asks the launcher to end the job with this exit code. Returns true if the user will be told
  // this rank and `reason`; otherwise the caller should tell them.
  virtual bool abort(int /*code*/, std::string_view /*reason*/) { return false; }
  // Says that this rank has shut down in good order.
  virtual void finish() {}
  // Passes on a packed spawn::Request. The answer comes on the service thread. Returns false if the
  // launcher takes none.
  virtual bool request(std::string_view /*request*/,
                       const std::function<void(const std::string&)>& /*answer*/) {
    return false;
  }
  // Where the parents of a spawned job wait for it; empty for any other job.
  virtual std::string parent_port() const { return {}; }
  // The same number in all jobs that one launcher checks for deadlock together; 0 if none does.
  virtual std::uint64_t family() const { return 0; }
  // Null unless the launcher diagnoses its job.
  virtual diagnosis::ReportChannel* reports() { return nullptr; }
};

// How the ranks of a job first find each other. There is one kind for each way of starting a job,
// and all that follows is the same for every kind.
class Bootstrap {
 public:
  // What a rank knows before it has heard from any other.
  struct Membership {
    Identity identity;
    Rank size = 1;
    std::string reachable_address = {};  // one of this host's that others are known to reach
    TimeLimit limit = {};                // for joining
  };

  virtual ~Bootstrap() = default;

  const Membership& membership() const { return membership_; }
  Rank rank() const { return membership_.identity.rank; }
  Rank size() const { return membership_.size; }

  // Hands in this rank's card for the round, and returns summarize() of all ranks' cards: see
  // card.hpp. All ranks call it together, and only while they join.
  virtual std::string exchange(Round round, std::string_view card) = 0;
  // Fetches a peer's card of Round::addresses. Only for the service thread, which also gets the
  // answer.
  virtual void look_up(Rank peer, const std::function<void(const std::string&)>& answer) = 0;

  virtual LauncherLink& launcher() { return no_launcher_; }

 protected:
  Membership membership_;

 private:
  LauncherLink no_launcher_;
};

}  // namespace minimpi
