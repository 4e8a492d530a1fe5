#pragma once

// The control protocol, which ranks, agents and minirun speak:
//
//   rank <- Unix socket -> agent (one per host) <- ssh, or a socket pair -> minirun
//
// An agent passes on every kind that is not addressed to it. So a new exchange between ranks and
// minirun takes a new Kind and a case at each end, and nothing in between. The members of an
// embedded group send the same messages to their rank 0 while they join at its address.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/envelope.hpp"

namespace minimpi::control {

inline constexpr int kVersion = 2;
inline constexpr std::size_t kMaxBody = std::size_t{64} << 20;
inline constexpr Rank kEveryRank = -1;
// What an agent is called in a handshake.
inline constexpr Rank kAgent = -1;
// Ranks fetch the addresses of this many consecutive ranks at a time.
inline constexpr int kAddressesPerPage = 64;

// How a rank finds its agent. Descriptors would not survive wrapper scripts.
inline constexpr const char* kSocketVariable = "MINIRUN_SOCKET";
inline constexpr const char* kSecretVariable = "MINIRUN_SECRET";
inline constexpr const char* kRankVariable = "MINIRUN_RANK";
inline constexpr const char* kSizeVariable = "MINIRUN_SIZE";
inline constexpr const char* kAddressVariable = "MINIRUN_ADDRESS";
// For spawning: the number of slots; whether they lie on hosts that were named; a name for the jobs
// that descend from the first minirun; and in a spawned job, the port at which its parents wait.
inline constexpr const char* kUniverseVariable = "MINIRUN_UNIVERSE_SIZE";
inline constexpr const char* kHasHostsVariable = "MINIRUN_HAS_HOSTS";
inline constexpr const char* kFamilyVariable = "MINIRUN_FAMILY";
inline constexpr const char* kParentVariable = "MINIRUN_PARENT_PORT";
// Repeats PMI_FD where that is minirun's decoy for other MPI libraries, and no PMI server.
inline constexpr const char* kDecoyVariable = "MINIRUN_PMI_FD";

// The comments give each body's fields.
enum class Kind : std::uint32_t {
  // From a rank to minirun.
  card,         // a Round, and the card for it
  withdraw,     // takes the first card back, since the rank has given up waiting
  look_up,      // a page of addresses
  has_left,     // the peer
  peer_died,    // the peer, which may be one of another job
  unreachable,  // the peer, what the network answered
  abort,        // exit code, reason; also from an agent, for a rank that cannot start
  finish,
  may_exit,     // true once its last session is closed, false when it opens another
  snapshot,     // a diagnosis::Snapshot
  explaining,   // an explanation follows, once its source lines are found
  explanation,  // lines of text
  signalled,    // a diagnosis::SignalReport
  epilogue,     // a diagnosis::Epilogue
  request,      // a number, and a spawn::Request
  // From minirun to ranks.
  summary,    // of all the cards; in the round of addresses, their first page
  addresses,  // the page, and its addresses
  fate,       // the peer, and whether it has left in good order
  death,      // a rank that has died, in a job that goes on
  question,   // a diagnosis::Question
  answer,     // the number of a request, and a spawn::Answer
  // From rank 0 of an embedded group to its members.
  cards,  // every member's
  // From an agent to a rank that has just connected.
  admission,  // an Admission, and how many programs have finished as this rank
  // From minirun to an agent.
  environment,   // minirun's variables, for a remote host
  launch,        // a HostPlan
  input,         // raw bytes for rank 0; none at the end
  output_taken,  // bytes
  signal,        // its number
  suspend,       // true to stop, false to go on
  end,           // milliseconds of grace
  flush,         // pass on all that this rank has sent so far
  // From an agent to minirun.
  flushed,
  hello,            // the addresses of minirun's host and the agent's, as ssh sees them
  standard_output,  // raw bytes
  standard_error,   // raw bytes
  input_taken,
  disconnected,  // the rank's control connection closed
  exited,        // wait status
  recording,     // a trace::Recording
  done,          // nothing runs any more, and all output was sent
  terminated,    // the agent itself has received SIGTERM
  // Within the tree of agents.
  branch,        // to a relay: the tree's rules, and the routes to its hosts
  routed,        // through a relay: a host, and another message's kind and body
  login_output,  // raw bytes that ssh, or the like, has written to standard error
  host_ended,    // what went wrong, if anything, and whether that was silence
  // Both ways between an agent and minirun.
  heartbeat,
  survey,  // a Binding; the answer has the number of its domains on the host, or 0 and why
  clock,   // minirun's time; the answer adds the agent's
};

enum class Admission {
  granted,
  run_alone,  // another live process holds this rank, so the caller is a child of it
  duplicate,  // the calling process holds this rank already
};

struct Message {
  Kind kind;
  Rank rank = kEveryRank;  // the rank that it comes from, goes to or is about
  std::string body = {};
};

// What comes before a message's body.
struct Header {
  Kind kind;
  Rank rank;
  std::uint32_t length;
};

std::string encode(const Message& message);

// Cuts a byte stream into messages.
class Parser {
 public:
  void feed(std::string_view bytes);
  // Throws Fault::protocol at a header that makes no sense.
  std::optional<Message> next();

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace minimpi::control
