#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "collectives/workspace.hpp"
#include "runtime/communicator.hpp"

namespace minimpi {

class Selector;

// A communicator together with what its collectives keep between calls. Making one sends nothing,
// and duplicating one allocates nothing. It must stay in place, and alive, while its collectives
// run.
class Team {
 public:
  using Hints = std::vector<std::pair<std::string, std::string>>;

  // Collectives get a context of their own, derived from that of `comm`. Algorithms are chosen by
  // the workspace's settings.
  Team(Workspace& workspace, const Communicator& comm);
  // The ranks and hints of `original`, for the communicator whose context is `context`.
  Team(const Team& original, ContextId context)
      : workspace_(original.workspace_),
        comm_(original.comm_.view(derive_context(context, kCollectiveSalt))),
        selector_(original.selector_) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  // Overrides `coll.*` settings for this team alone, and ignores other keys. Every rank must give
  // the same. A bad key or value throws Fault::invalid_setting and changes nothing.
  void apply(const Hints& hints);

  Workspace& workspace() const { return *workspace_; }
  const Communicator& comm() const { return comm_; }
  Selector& selector() const { return *selector_; }

  // How many collectives were initiated, and a hash of their kinds and roots. In a correct program
  // they are the same on every rank.
  std::uint64_t calls() const { return calls_; }
  std::uint64_t history() const { return history_; }
  Collective last_kind() const { return last_kind_; }
  Rank last_root() const { return last_root_; }

  // Enters a collective in the history, and reserves its tag. Persistent ones keep theirs for good,
  // so they draw from a range of their own.
  Tag initiate(const Call& call, bool persistent) {
    // The two sides of an intercommunicator name the root differently.
    const auto root = static_cast<std::uint32_t>(call.procedure == nullptr ? call.root : 0);
    remember(std::uint64_t{root} << 8 | static_cast<unsigned>(call.kind));
    last_kind_ = call.kind;
    last_root_ = call.root;
    workspace_->last_context = comm_.context();
    const std::uint64_t number = calls_++;
    if (call.fingerprint != 0) return call.fingerprint;
    return static_cast<Tag>(persistent ? kTagRange + persistent_calls_++ % kTagRange
                                       : number % kTagRange);
  }

  // What the shared-memory algorithms, or the back end, keep between calls. Null at first.
  std::unique_ptr<Attachment>& attachment() { return attachment_; }

 private:
  static constexpr std::uint64_t kCollectiveSalt = ~std::uint64_t{0};
  static constexpr std::uint32_t kTagRange = 1U << 30;

  void remember(std::uint64_t event) { history_ = (history_ + event + 1) * 0x9e3779b97f4a7c15; }

  Workspace* workspace_;
  Communicator comm_;
  std::shared_ptr<Selector> selector_;
  std::uint64_t calls_ = 0;
  std::uint64_t history_ = 0;
  std::uint32_t persistent_calls_ = 0;
  Rank last_root_ = 0;
  Collective last_kind_ = Collective::other;
  std::unique_ptr<Attachment> attachment_;
};

}  // namespace minimpi
