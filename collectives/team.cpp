#include "collectives/team.hpp"

#include "collectives/selection/policy.hpp"
#include "collectives/selection/selector.hpp"

namespace minimpi {

Team::Team(Workspace& workspace, const Communicator& comm)
    : workspace_(&workspace),
      comm_(comm.view(derive_context(comm.context(), kCollectiveSalt))),
      selector_(std::make_shared<Selector>(workspace.policy())) {}

void Team::apply(const Hints& hints) {
  const Policy& current = selector_->policy();
  std::optional<Settings> settings;
  for (const auto& [key, value] : hints) {
    if (!key.starts_with("coll.")) continue;
    if (!settings) settings = current.settings();
    settings->set(key, value, "an info key");
  }
  if (!settings) return;
  auto policy = std::make_shared<const Policy>(std::move(*settings), &current);
  const std::uint64_t digest = policy->digest();
  if (digest == current.digest()) return;
  remember(digest);
  selector_ = std::make_shared<Selector>(std::move(policy), selector_);
}

}  // namespace minimpi
