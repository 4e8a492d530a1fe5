#pragma once

// The PMI-1 text protocol, which `srun --mpi=pmi2` and MPICH's mpiexec serve. It offers the ranks
// of a job a key-value store and a barrier, after which all that was put can be got.

#include <map>
#include <string>
#include <string_view>

#include "runtime/net/time_limit.hpp"
#include "runtime/os/descriptor.hpp"

namespace minimpi {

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

// A connection to the server, for one thread at a time.
class PmiClient {
 public:
  PmiClient(os::Descriptor socket, TimeLimit own_limit)
      : limit(std::move(own_limit)), socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }

  void send(const std::string& request) const;
  PmiReply receive(std::string_view command);
  // Slurm takes each request from a single read, so none is sent before the last one's reply.
  PmiReply ask(const std::string& request, std::string_view command);

  // Opens the job's store. Its values may be any bytes, of any length.
  void init();
  void put(std::string_view key, std::string_view value);
  std::string get(std::string_view key);
  void barrier() { ask("cmd=barrier_in", "barrier_out"); }

  TimeLimit limit;

 private:
  os::Descriptor socket_;
  std::string received_;
  std::string store_;
};

}  // namespace minimpi
