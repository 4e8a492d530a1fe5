#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/envelope.hpp"
#include "runtime/observe/reports.hpp"

namespace minimpi {

namespace control {
enum class Kind : std::uint32_t;
}

// Every connection between ranks proves that it holds the job's secret.
using Secret = std::array<unsigned char, 32>;

Secret random_secret();

// How the ranks of a job first find each other. Everything after it is shared by all providers.
class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  virtual Rank rank() const = 0;
  virtual Rank size() const = 0;
  virtual Secret secret() const = 0;

  // Gives every rank every rank's card: at most 400 printable characters, without spaces. All
  // ranks call it equally often, and only while the runtime starts.
  virtual std::vector<std::string> exchange(std::string_view card) = 0;

  // When starting should be given up, if ever. exchange() keeps to it by itself.
  virtual std::optional<std::chrono::steady_clock::time_point> deadline() const { return {}; }

  // A local address that other hosts are known to reach, or empty.
  virtual std::string reachable_address() const { return {}; }

  // Reports that a peer has died, or may have, so that this rank is not blamed if it fails in turn.
  // Any thread may call it.
  virtual void report_death(Rank /*peer*/) {}
  // Asks whoever started the job to end it with this exit code. The caller then exits. Returns
  // true if the launcher tells the user this rank and `reason`; otherwise the caller should.
  virtual bool abort(int /*code*/, std::string_view /*reason*/) { return false; }
  // Reports that this rank shut down in good order.
  virtual void finish() {}

  // A launcher that diagnoses its job asks questions, and takes reports.
  virtual bool takes_reports() const { return false; }
  virtual diagnosis::Question question() const { return {}; }
  virtual void report(control::Kind /*kind*/, const std::string& /*body*/) {}

  // The control channel, or -1. Once the runtime has started, its service thread calls
  // serve_control() whenever this is readable, until that returns false.
  virtual int control_descriptor() const { return -1; }
  virtual bool serve_control() { return false; }
};

}  // namespace minimpi
