#pragma once

#include <atomic>
#include <mutex>

#include "runtime/observe/log.hpp"
#include "runtime/os/poll_set.hpp"
#include "runtime/progress/doorbell.hpp"
#include "runtime/transport/tcp/connection.hpp"
#include "runtime/transport/tcp/connector.hpp"

namespace minimpi::tcp {

// Carries frames to ranks on other hosts, over one connection a pair, made when first needed.
//
// Asio makes the connections on the service thread and then lets go of them: while they were in
// its reactor, every packet would wake that thread. It watches them again while the rank sleeps.
class Transport {
 public:
  struct Surroundings {
    ServiceThread& service;
    Doorbell& doorbell;
    const Log& log;
    Bootstrap& bootstrap;
  };

  Transport(const PeerTable& peers, const Settings& settings, Surroundings surroundings);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  // Starts connecting, if nobody has.
  Connection& link(Rank peer);
  // Writes what was held back and delivers what has arrived. Returns whether anything moved.
  bool poll(Protocol& protocol);
  // Has the doorbell rung as soon as polling would be worthwhile.
  void prepare_to_sleep();

  // The byte counts of each connection; nothing while one is being made.
  std::optional<std::vector<diagnosis::Traffic>> traffic();

  // Shutting down: once settled(), say goodbye; once delivered(), nothing sent can be lost.
  bool settled();
  void say_goodbye(Protocol& protocol);
  bool delivered();

  // For connections.
  std::mutex& mutex() { return mutex_; }
  std::uint64_t polls() const { return polls_; }
  void note_unsent(Connection& connection);

 private:
  // What the service thread has learnt about a connection: that it is open, or never will be.
  struct News {
    Connection* connection;
    Fault fault;
  };

  // On the rank's thread.
  bool take_news(Protocol& protocol);
  bool read_from(Connection& connection, Protocol& protocol);
  void drop(Connection& connection);
  void watch_reads();

  // With the mutex held.
  Connection& connection_to(Rank peer);
  void adopt(Connection& connection, os::Descriptor socket);
  void report(Connection& connection, Fault fault);
  bool flush_unsent();
  void watch_blocked();

  // On the service thread.
  template <class Work>
  auto while_open(Work work);
  void on_flush_timer();
  void on_alarm();
  void check_for_cuts();

  std::optional<Connector> connector_;
  bool holding_back_ = false;
  std::size_t eager_limit_;
  std::chrono::seconds patience_;
  Surroundings around_;
  // Work that is queued on the service thread looks here first, since it may outlive us.
  std::shared_ptr<bool> closed_ = std::make_shared<bool>(false);

  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> connections_;
  List<Connection> unsent_;
  std::vector<News> news_;
  std::atomic<bool> has_news_ = false;
  bool flush_timer_runs_ = false;
  bool flush_timer_wanted_ = false;
  os::PollSet alarms_;  // what the service thread waits for on our behalf

  std::vector<Connection*> open_;
  os::PollSet readable_;
  std::size_t watched_ = 0;  // how many of open_ are in readable_
  std::uint64_t polls_ = 0;
  std::vector<std::byte> scratch_;
};

}  // namespace minimpi::tcp
