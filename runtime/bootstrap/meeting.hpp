#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "runtime/bootstrap/bootstrap.hpp"
#include "runtime/engine.hpp"
#include "runtime/fault.hpp"

// Jobs without a launcher: their ranks come knowing their rank, the size and a shared passphrase.
namespace minimpi {

struct Invitation {
  Rank rank = 0;
  Rank size = 1;
  std::string passphrase;  // may be empty only if all ranks are on one host
  Clock::time_point deadline = Clock::time_point::max();
  std::stop_token stop;

  Secret key() const;
  // How long to wait before calling this again. Throws Fault::deadline, with the reason that
  // `missing` gives, or Fault::cancelled.
  Clock::duration time_to_wait(const std::function<Error()>& missing) const;
};

// Paces attempts at something that cannot be waited for: quick at first, then ever slower.
class Backoff {
 public:
  void pause(Clock::duration longest);

 private:
  Clock::duration next_ = std::chrono::microseconds(100);
};

// Where cards are exchanged.
class Venue {
 public:
  virtual ~Venue() = default;
  virtual std::vector<std::string> exchange(std::string_view card) = 0;
  virtual std::string reachable_address() const { return {}; }
};

// Spends one exchange on checking that the ranks belong together, and on a secret for this job
// alone, so that nothing from an earlier job with the same passphrase can get in.
std::unique_ptr<Bootstrap> meet(Invitation invitation, std::unique_ptr<Venue> venue);

}  // namespace minimpi
