#pragma once

#include <string>
#include <vector>

#include "runtime/observe/vocabulary.hpp"
#include "runtime/os/call_site.hpp"
#include "runtime/protocol/protocol.hpp"

namespace minimpi::diagnosis {

// Puts into words what a rank is waiting for. minirun writes the rank's name before each line:
//
//   waits in MPI_Recv(source 1, tag 7) at ring.c:31
//   holds an unmatched message (source 1, tag 8, 4 bytes), which fits but for its tag
class Explanation {
 public:
  Explanation(const Protocol& protocol, const Vocabulary& vocabulary);

  // `awaited` is the one operation that the call waits for, or null.
  void add_call(std::string_view verb, const os::CallSite& site, const Operation* awaited);
  // Adds the other pending operations and the unmatched messages.
  std::vector<std::string> finish();

 private:
  std::string arguments_of(const Operation& operation) const;
  std::string near_miss(const Envelope& message) const;
  void add_pending();
  void add_unmatched();

  const Protocol& protocol_;
  const Vocabulary& vocabulary_;
  std::vector<const Operation*> pending_;
  std::vector<const Operation*> receives_;
  std::vector<std::string> lines_;
};

// "source 1, tag 8, 4 bytes", and the communicator unless it is the world.
std::string describe(const Arrival& message, const Vocabulary& vocabulary);

}  // namespace minimpi::diagnosis
