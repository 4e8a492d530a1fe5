#pragma once

#include "runtime/bootstrap/peer_table.hpp"
#include "runtime/connect/presence_relay.hpp"
#include "runtime/progress/progress_lock.hpp"

namespace minimpi {
namespace tcp {
class Transport;
}

// Carries frames between this rank and a group of processes that has members in other jobs.
//
// The two groups start up together as if they were one new job, and so get the same transports as
// any job: memory that those on one host share, and TCP between hosts. Only the pairs that lie in
// different groups use them.
class JobConnection final : public Transport {
 public:
  // The parts of a rank that all its connections use.
  struct Surroundings {
    const Settings& settings;
    ServiceThread& service;
    Presence& presence;
    ProgressLock& lock;
    const Log& log;
  };

  // The members of both groups make theirs together. `bootstrap` counts them all as its ranks.
  JobConnection(std::unique_ptr<Bootstrap> bootstrap, const PeerNumbers& numbers,
                const Surroundings& around);
  ~JobConnection() override;

  // From now on, a peer whose TCP port is closed when it is first called is presumed to have left.
  void presume_departures();

  const PeerTable& peers() const { return peers_; }
  void note_wait() const {
    if (peers_.shm) peers_.shm->note_wait();
  }
  void show_work(Work work) {
    if (relay_) relay_->show_work(work);
  }

  bool reaches(Rank peer) const override { return numbers_.contains(peer); }
  Link& link(Rank peer) override;
  bool poll(Protocol& protocol) override;
  void prepare_to_sleep(Protocol& protocol) override;
  bool look_for_gone_peers(Protocol& protocol, std::span<const Stall::Awaited> awaited) override;
  bool shut_down(Protocol& protocol) override;
  void stop_threads() override;
  void allow_exit(Protocol& protocol, bool allowed) override;
  bool has_delivered(Protocol& protocol) override;
  bool unblock(Protocol& protocol, const Stall& stall) override;
  bool on_leaving(Protocol& protocol) override;
  bool count_traffic(std::vector<diagnosis::Traffic>& counts) override;

 private:
  // Asks every transport, and returns whether any said yes.
  template <class Ask>
  bool ask_each(Ask ask);

  std::unique_ptr<Bootstrap> bootstrap_;
  PeerNumbers numbers_;
  std::size_t first_window_;
  PeerTable peers_;
  std::optional<PresenceRelay> relay_;
  // A failure on a service thread ends all the calls that it makes, so these get their own.
  std::optional<ServiceThread> tcp_service_;
  std::unique_ptr<tcp::Transport> tcp_;
  std::vector<Transport*> transports_;
};

}  // namespace minimpi
