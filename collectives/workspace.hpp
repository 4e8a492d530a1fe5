#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>

#include "collectives/call.hpp"
#include "runtime/communicator.hpp"
#include "runtime/observe/log_sink.hpp"
#include "runtime/support/pool.hpp"

namespace minimpi {

class Backend;
class Execution;
class Policy;
class Settings;

// The base of the state that some algorithms keep in a Workspace or a Team, which own it without
// knowing its type.
class Attachment {
 public:
  virtual ~Attachment() = default;
};

// Counts the bytes that a rank would copy and combine. A simulation, whose payloads have sizes but
// no data, turns them into time.
class Meter {
 public:
  virtual void copied(std::size_t bytes) = 0;
  virtual void combined(std::size_t bytes) = 0;

 protected:
  ~Meter() = default;
};

// A payload for a simulation: reading and writing it does nothing.
MINIMPI_PUBLIC Payload payload_without_data(std::size_t size);

// What all the collectives of one rank share: scratch memory, settings and the log. It outlives the
// rank's teams, and its runtime outlives it. Like the runtime, it is used under the progress lock.
class MINIMPI_PUBLIC Workspace final : private Watcher {
 public:
  // Reads the `coll.*` settings and the rules file, and throws Fault::invalid_setting if they are
  // bad. If there is a rules file, all ranks do this together and compare what they read.
  Workspace(const Communicator& world, const Settings& settings, PlainLog log = {});
  Workspace(Engine& engine, std::shared_ptr<const Policy> policy, PlainLog log = {},
            Meter* meter = nullptr);
  ~Workspace();

  Pool& pool() { return pool_; }
  Meter* meter() const { return meter_; }
  const std::shared_ptr<const Policy>& policy() const { return policy_; }
  const PlainLog& log() const { return log_; }
  // Logs the remark, unless one with this key has been logged before.
  void log_once(LogLevel level, const std::string& key, const std::string& remark);

  // Whatever the shared-memory algorithms keep for the whole rank. Null at first.
  std::unique_ptr<Attachment>& attachment() { return attachment_; }

  // Takes the collectives that it can do. Null unless one is set; it outlives every team.
  Backend* backend = nullptr;
  // That of the team which initiated a collective last, for diagnosis.
  ContextId last_context = 0;

 private:
  friend Execution;

  // Ends each waiting execution once a member of its team has died, or its context is revoked.
  void supervise(Execution& execution);
  void release(Execution& execution);
  bool poll() override;

  Engine& engine_;
  Pool pool_{std::size_t{128} << 20};
  std::shared_ptr<const Policy> policy_;
  PlainLog log_;
  Meter* meter_;
  std::set<std::string> logged_;
  List<Execution> waiting_;
  unsigned failures_seen_ = 0;
  std::unique_ptr<Attachment> attachment_;
};

}  // namespace minimpi
