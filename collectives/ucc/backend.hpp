#pragma once

#include <memory>

#include "collectives/call.hpp"
#include "runtime/communicator.hpp"

namespace minimpi {

class Workspace;

// Another library's collectives, used in place of ours where it has them.
class Backend {
 public:
  virtual ~Backend() = default;

  // Null for a call that it cannot do. All ranks of a call get the same answer.
  virtual Procedure procedure_for(const Context& ctx, const Call& call) const = 0;
  // All ranks call this together, before their runtimes shut down.
  virtual void close() = 0;
};

namespace ucc {

// The library that this build would load, or null if it was built without UCC.
const char* library_path();

// Loads and starts UCC. All ranks call this together, and all throw if any cannot.
std::unique_ptr<Backend> start(Workspace& workspace, const Communicator& world);

}  // namespace ucc
}  // namespace minimpi
