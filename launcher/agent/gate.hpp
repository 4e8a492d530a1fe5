#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <string>

#include "launcher/event_loop.hpp"
#include "runtime/net/handshake.hpp"

namespace minimpi::launcher {

// Where ranks call their agent: a Unix socket with no file. A caller gets no further until it has
// proved that it holds the job's secret. Unlike the gate between ranks it needs no thread, and
// never gives up on one of the job's own processes, which could not call again.
class Gate {
 public:
  using Admit = std::function<void(Rank rank, pid_t caller, os::Descriptor socket)>;

  Gate(EventLoop& loop, const Secret& secret, std::size_t ranks, Admit admit);

  const std::string& name() const { return name_; }

 private:
  struct Caller {
    Watch socket;
    pid_t pid;
    handshake::Challenge challenge = handshake::challenge();
    handshake::Response response = {};
    std::size_t received = 0;
  };
  using Callers = std::list<Caller>;

  void accept();
  void listen_to(Callers::iterator caller);
  void make_room();

  EventLoop& loop_;
  Secret secret_;
  std::size_t capacity_;
  Admit admit_;
  std::string name_;
  Watch listener_;
  Callers callers_;  // oldest first
};

}  // namespace minimpi::launcher
