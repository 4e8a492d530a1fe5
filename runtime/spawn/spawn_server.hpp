#pragma once

#include <list>

#include "runtime/bootstrap/control_socket.hpp"
#include "runtime/os/process.hpp"
#include "runtime/spawn/name_service.hpp"

namespace minimpi::spawn {

// How long a job that has lost a peer of another waits to hear that a child has failed.
inline constexpr Milliseconds kWaitForFailingJob{5000};

// Reads no further than the order, so that the messages after it stay in the socket.
Order read_order(int socket);

// Serves the requests of a job's ranks, on the event loop of its minirun or, if it has none, of the
// rank itself. Each spawned job gets a minirun of its own, whose standard input is a socket:
//
//                ->   an Order: see read_order()
//   end, signal  ->   as for an agent
//   question     ->   about deadlock, answered with a snapshot or an explanation
//                <-   abort   the job is about to end; and whether it had lost another job's peer
//                <-   done    its exit code, and what minirun would have printed
class SpawnServer {
 public:
  // How a job has failed after its adoption. Before that, failing is an error for its parents.
  struct Failure {
    int exit_code = 0;
    std::string description;
    bool is_late = false;          // its ranks had finalized, so no other job must end
    bool follows_a_death = false;  // in another job, which is then the likelier cause
  };

  struct Handlers {
    // Starts the minirun of the job with this number, once it has chosen where its output goes.
    std::function<os::Spawned(int job, os::Command& command)> start;
    // An adopted job is about to end with a failure of its own.
    std::function<void(int job)> failing;
    // A job has answered a question.
    std::function<void(int job, const control::Message&)> answered = {};
    // The job is over, and so is its minirun, or nearly.
    std::function<void(int job, pid_t minirun)> ended;
    std::function<void(int job, const Failure&)> failed;
    // The last call when a job has ended.
    Callback changed;
  };

  // `own` describes the job that is served, which has `size` ranks.
  SpawnServer(EventLoop& loop, std::string minirun, Order own, int size, Handlers handlers);

  void serve(const Request& request, const OnAnswer& answer);
  void send(int job, const control::Message& message);
  void send_to_all(const control::Message& message);
  bool has_running_jobs() const;

 private:
  struct Job {
    enum class State { starting, adopted, abandoned };

    State state = State::starting;
    int number = 0;
    std::string port;
    int first_slot = 0;
    int size = 0;
    OnAnswer on_started;  // empty once it is answered
    pid_t minirun = 0;
    std::optional<control::Socket> link;  // empty once it has ended
    Watch watch;
    bool is_failing = false;
    Failure verdict{1, "its minirun was killed"};
  };
  using Jobs = std::list<Job>;  // in order of their slots

  void start(const Request& request, const OnAnswer& answer);
  void adopt(const std::string& port);
  void abandon(const std::string& port);
  void listen_to(Jobs::iterator job);
  void report_if_failing(const Job& job) const;
  void conclude(Jobs::iterator job);

  EventLoop& loop_;
  std::string minirun_;
  Order own_;
  int first_free_slot_;
  Handlers handlers_;
  NameService names_;
  Jobs jobs_;
  int started_ = 0;
};

}  // namespace minimpi::spawn
