// Stands in for the rest of this folder in a build without UCC.
#include "collectives/ucc/backend.hpp"
#include "runtime/error.hpp"

namespace minimpi::ucc {

const char* library_path() { return nullptr; }

std::unique_ptr<Backend> start(Workspace& /*workspace*/, const Communicator& /*world*/) {
  fail(Fault::invalid_setting,
       "coll.backend is ucc, but this minimpi was built without UCC; see MINIMPI_WITH_UCC");
}

}  // namespace minimpi::ucc
