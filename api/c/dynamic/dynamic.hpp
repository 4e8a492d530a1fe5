#pragma once

#include <functional>

#include "api/c/comm_create.hpp"
#include "dynamic/texts.hpp"
#include "runtime/spawn/request.hpp"

// What the calls that spawn and connect jobs share, and what the rest of the library asks of them.
namespace minimpi::c {

Rank to_root(int root, const Comm& comm);

// Has the root do the work. If that fails, the call fails on every rank, in the same way.
void do_at_root(Comm& comm, Rank root, const std::function<void()>& work);

// An intercommunicator with another group. Only the leader calls `reach_leader`.
Ref<Comm> meet_group(Comm& local, Rank leader, const std::function<dynamic::Swap()>& reach_leader);
// The same, but a failure that has no error class of its own gets this one.
Ref<Comm> meet_failing_as(int error_class, Comm& local, Rank leader,
                          const std::function<dynamic::Swap()>& reach_leader);

// The runtime, for a call that names no communicator.
Runtime& running_runtime();

// Sends a request to minirun or, in a job that it has not started, serves it in this process. The
// answer comes on another thread.
void ask_launcher(const spawn::Request& request, const spawn::OnAnswer& answer);
spawn::Answer ask_launcher(const spawn::Request& request);

int universe_size();

// As the runtime starts and stops.
void connect_to_parents();
void close_all_ports();

// For a process that has spawned jobs without minirun: as it exits, and as it aborts.
void await_spawned_jobs();
void defer_to_failing_spawned_job();
// abort_job() without that wait, and for a reason that may have several lines.
[[noreturn]] void abort_job_now(int code, std::string_view reason);

}  // namespace minimpi::c
