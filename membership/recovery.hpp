#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <set>

#include "membership/agreement.hpp"
#include "runtime/communicator.hpp"
#include "runtime/server.hpp"

namespace minimpi::membership {

// Revocations and agreements for an interface whose waits know nothing of them, as those of MPI's C
// calls do. A rank has one. Its messages are served as they arrive, whichever call the rank is in,
// and under a context of their own, which is never revoked.
class Recovery final : private Server, private Watcher {
 public:
  // The contexts of one group: for its members' own messages, and for its collectives.
  using Contexts = std::array<ContextId, 2>;
  // The group whose collectives have this context, or null if this rank has none such now.
  using FindGroup = std::function<const Communicator*(ContextId)>;

  Recovery(Engine& engine, FindGroup find_group);
  ~Recovery();

  // Revokes the contexts here, and has every other member do so.
  void revoke(const Communicator& group, const Contexts& contexts);

  // Joins the agreement that all members call `name`. It advances whenever the engine makes
  // progress. `failed` are the members that are known to have failed: the decision has them all.
  std::shared_ptr<const Agreement> agree(const Communicator& group, ContextId name,
                                         Agreement::Flags flags, std::span<const Rank> failed);

 private:
  enum Topic : Tag { kRevocation, kAgreement };
  struct Body {
    Contexts contexts;  // for an agreement, the first is its name
    Agreement::Flags flags = 0;
    Rank subject = 0;
    std::uint32_t step = 0;
  };
  struct Send {
    Body body;
    Operation operation;
  };
  // An agreement is kept from its first message until its last, which may come after it is over
  // here.
  struct Entry {
    bool is_open() const { return agreement && !agreement->decision() && !agreement->expelled(); }

    std::vector<std::pair<Rank, Body>> early;  // until this rank joins
    std::optional<Communicator> group;         // from then on
    std::shared_ptr<Agreement> agreement;
    std::set<Rank> undecided;  // other members that are not known to have decided or gone
  };

  void send(const Communicator& group, Rank to, Topic topic, const Body& body);
  void on_request(Rank source, Tag tag, ConstBytes bytes) noexcept override;
  bool needs_help() const override { return false; }
  void on_revocation(const Contexts& contexts);
  bool revoke_here(const Contexts& contexts);
  static void hear(Entry& state, Rank source, const Body& body);
  bool poll() override;
  Rank awaited_peer() const override;

  Engine& engine_;
  FindGroup find_group_;
  std::list<Send> under_way_;
  std::map<ContextId, Entry> agreements_;
};

}  // namespace minimpi::membership
