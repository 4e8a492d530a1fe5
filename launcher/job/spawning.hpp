#pragma once

// minirun's part in MPI_Comm_spawn. Each spawned job is run by another minirun, a child of this
// one: see runtime/spawn/spawn_server.hpp.

#include <map>

#include "launcher/diagnosis/family_supervisor.hpp"
#include "launcher/job/job_status.hpp"
#include "launcher/links/channel.hpp"
#include "launcher/options/options.hpp"
#include "launcher/output/console.hpp"
#include "runtime/spawn/spawn_server.hpp"

namespace minimpi::launcher {

// Completes the options of a job that the user has started with these words.
void prepare_for_spawning(Options& options, const std::vector<std::string>& words);

// Runs the job that is ordered on standard input, and returns its exit code.
int run_spawned_job();

// A job's ties to those that it has spawned, and to the one that has spawned it.
class JobFamily {
 public:
  struct Handlers {
    std::function<void(std::size_t host, const Message&)> send;
    std::function<void(const Message&)> broadcast;
    std::function<void(Failure, Milliseconds grace)> end_job;
    Callback child_ended;
  };

  JobFamily(EventLoop& loop, const Options& options, Rank size, const JobStatus& status,
            Console& console, Supervisor& supervisor, Handlers handlers);

  // Returns whether the message was for this class alone.
  bool on_message(std::size_t host, const Message& message);
  // Passes signals, and the end of the job, on to the children.
  void on_broadcast(const Message& message);
  // Tells the parent at once, since its ranks will soon fail too.
  void on_failing();
  bool has_running_children() const { return server_.has_running_jobs(); }

  // The job's own verdict, unless a child has failed first.
  std::optional<Failure> verdict() const;
  // In a spawned job the parent shows the verdict, and this returns true.
  bool pass_verdict_to_parent();

 private:
  struct Output {
    int writer = 0;  // its number for the console
    std::optional<Source> streams[2];
  };

  FamilySupervisor::Handlers supervisor_handlers();
  os::Spawned start_child(int job, os::Command& command);
  void show(int job, Console::Stream stream, std::string_view text);
  void on_child_ended(int job);
  void on_child_failing(int job);
  void on_child_failed(int job, const spawn::SpawnServer::Failure& failure);
  void end_children();
  void on_parent_message(const Message& message);

  EventLoop& loop_;
  const Options& options_;
  Rank size_;
  const JobStatus& status_;
  Console& console_;
  Handlers handlers_;
  FamilySupervisor supervisor_;
  spawn::SpawnServer server_;
  std::optional<Channel> parent_;
  std::map<int, Output> outputs_;  // by job
  std::optional<unsigned long> descriptor_limit_;
  bool is_failing_ = false;
  bool has_ordered_end_ = false;
  // Before any failure here, a rank has found a peer of another job dead. That may be a child,
  // whose minirun has yet to say so, and must not be told to end before it has.
  bool follows_a_death_ = false;
  std::optional<Message> held_end_;
  Timer wait_for_child_{loop_};
  std::optional<int> first_to_fail_;  // unless that was this job
  std::optional<Failure> first_failure_;
  std::optional<Failure> late_failure_;  // of a child that had finalized
};

}  // namespace minimpi::launcher
