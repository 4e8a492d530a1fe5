#pragma once

#include <array>
#include <deque>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "rma/accumulator.hpp"
#include "rma/served/regions.hpp"
#include "rma/served/transfers.hpp"

namespace minimpi::rma {

// A target's side of wire.hpp: it runs origins' commands on this rank's part of one window, and
// keeps the queue for its lock. It works inside the engine's progress, so it never waits. A command
// that cannot run yet holds up only the later ones of its own origin.
class WindowServer final : private Watcher {
 public:
  WindowServer(const Communicator& comm, Pool& pool, Control& control, std::byte* base)
      : comm_(comm), pool_(pool), control_(control), base_(base), accumulator_(comm) {}
  ~WindowServer();

  Regions& regions() { return regions_; }

  void on_batch(Rank origin, ConstBytes commands, bool wants_reply);

  // Lets the origin's next Verb::start pass.
  void post_to(Rank origin);
  // Whether the origin has yet to complete the epoch that post_to() opened.
  bool awaits_completion_by(Rank origin) const;
  // How many Verb::fence have come.
  std::uint64_t fences() const { return fences_; }
  // The origins that wait for the lock, in order.
  std::vector<Rank> lock_queue() const;

 private:
  struct StoredBatch {
    std::vector<std::byte> commands;
    std::size_t done;
    bool wants_reply;
  };

  // An access, as far as its range is concerned: its offset, count and type.
  using AccessKey = std::tuple<std::int64_t, std::int64_t, const Datatype*>;

  // What is known about one origin. It is linked into `transferring_` while it has transfers.
  struct Client : Hook<Client> {
    Client(const Communicator& comm, Rank rank) : origin(rank), transfers(comm, rank) {}

    Rank origin;
    std::optional<IncomingOperand> operand;  // of a long accumulate, which later ones must follow
    Transfers transfers;
    std::deque<StoredBatch> backlog;
    Reply reply;
    Packet fetched;  // the reply so far
    std::array<TypeRef, kTypeSlots> types;
    std::vector<std::int64_t> description;  // of the type that is being defined
    std::optional<LockMode> queued_for;
    std::optional<Rank> lock_lost_to;  // while set, its accesses are refused
    AccessKey last_in_range;
    bool posted_to = false;
  };

  Client& client_for(Rank origin);
  void resume(Client& client);
  bool run_batch(Client& client, ConstBytes& commands, bool wants_reply);
  bool run_command(Client& client, ConstBytes& commands);
  bool synchronize(Client& client, const Command& command);
  void access(Client& client, const Command& command, ConstBytes data);
  Refusal check_access(Client& client, const Command& command, const TypedBuffer& whole) const;
  static void define_type(Client& client, const Command& command, ConstBytes piece);
  Bytes extend_reply(Client& client, std::size_t size);

  void request_lock(Client& client, LockMode mode);
  bool serve_lock_queue();
  std::optional<Rank> gone_holder() const;

  void ensure_polled();
  bool poll() override;
  Rank awaited_peer() const override;

  const Communicator& comm_;
  Pool& pool_;
  Control& control_;
  std::byte* base_;
  Regions regions_;
  Accumulator accumulator_;
  std::unordered_map<Rank, Client> clients_;
  List<Client> transferring_;
  std::deque<Client*> lock_queue_;
  std::uint64_t fences_ = 0;
};

}  // namespace minimpi::rma
