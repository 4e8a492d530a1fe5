#pragma once

// Jobs with no launcher, as embedded groups are. Each member comes knowing its rank, the size of
// the group and a passphrase that all share.

#include <memory>
#include <string>
#include <vector>

#include "runtime/bootstrap/bootstrap.hpp"
#include "runtime/bootstrap/store.hpp"
#include "runtime/net/passphrase.hpp"

namespace minimpi {

struct JoinRequest {
  Identity identity() const { return identity_from(passphrase, rank, encryption); }

  Rank rank = 0;
  Rank size = 1;
  std::string passphrase;
  TimeLimit limit;
  Encryption encryption = Encryption::between_hosts;
};

// Gives every member every member's text. That costs the square of the group's size, but so do the
// connections that an embedded group makes between all pairs.
class TextExchange {
 public:
  virtual ~TextExchange() = default;

  // Takes short printable text. All members call it equally often.
  virtual std::vector<std::string> allgather(std::string_view own) = 0;
  // Says that there will be no more calls.
  virtual void close() {}
  // One of this host's that others are known to reach, or empty.
  virtual std::string reachable_address() const { return {}; }
};

// Thrown at any point of joining when another member has started afresh. Join again.
struct MemberRestarted : std::exception {};

// Rank 0 listens at "host:port" until all the others have called, and then relays their texts.
std::unique_ptr<TextExchange> exchange_at(std::string_view address, const JoinRequest& request);
// What the service's own functions throw becomes Fault::system.
std::unique_ptr<TextExchange> exchange_through(Store store, const JoinRequest& request);
std::unique_ptr<TextExchange> exchange_through(Allgather allgather);

// Spends one exchange on checking that the members belong together, and on a secret for this job
// alone, so that nothing from an earlier job with the same passphrase can get in.
std::unique_ptr<Bootstrap> join_embedded(const JoinRequest& request,
                                         std::unique_ptr<TextExchange> exchange);

}  // namespace minimpi
