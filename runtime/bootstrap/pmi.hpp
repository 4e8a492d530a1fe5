#pragma once

// The PMI-1 text protocol, which `srun --mpi=pmi2` and MPICH's mpiexec serve on $PMI_FD.

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/bootstrap/bootstrap.hpp"

namespace minimpi {

inline constexpr const char* kPmiDescriptorVariable = "PMI_FD";

// Joins the job that the PMI_* variables describe. Returns null if this process was started by the
// one that holds the rank.
std::unique_ptr<Bootstrap> join_pmi();

// One line from the server, such as "cmd=get_result rc=0 value=abc".
class PmiReply {
 public:
  // Throws Fault::protocol unless the line is a `command` that reports success.
  PmiReply(std::string_view line, std::string_view command);

  // Throws Fault::protocol if there is no such field.
  const std::string& field(std::string_view key) const;

 private:
  std::map<std::string, std::string, std::less<>> fields_;
};

}  // namespace minimpi
