#pragma once

#include <list>
#include <optional>

#include "runtime/communicator.hpp"

namespace minimpi::embed {

// What members tell each other about a group. It fits a tag, so it is a message with no body: one
// that can be read as soon as it is announced, even when its sender has run out of credit.
struct Notice {
  enum class Kind : std::uint8_t {
    // The steps of an Agreement.
    join,
    exclude,
    drop,
    decide,
    // With a cause.
    broken,
    revoked,
    also_silent,  // adds a rank to the cause of the next notice
    // A roll call.
    who_is_there,
    here,
  };

  static constexpr Rank kMostRanks = 1 << 20;

  Kind kind = Kind::here;
  std::optional<Rank> rank = {};
  Fault fault = Fault::none;
  Rank from = 0;  // of one that has arrived
};

// Sends notices without ever waiting. It must outlive the engine's use of them.
class Courier {
 public:
  void send(const Communicator& comm, Rank to, const Notice& notice);
  void send_to_all(const Communicator& comm, const Notice& notice);
  unsigned sent() const { return sent_; }
  static std::optional<Notice> take(const Communicator& comm);
  // Throws away whatever has arrived under the communicator's context.
  static void discard_all(const Communicator& comm);

 private:
  std::list<Operation> under_way_;
  unsigned sent_ = 0;
};

}  // namespace minimpi::embed
