#include "collectives/workspace.hpp"

#include <vector>

#include "collectives/execution.hpp"
#include "collectives/selection/policy.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

class NoData final : public Layout {
 public:
  void pack(const std::byte*, std::size_t, Bytes) const override {}
  void unpack(std::byte*, std::size_t, ConstBytes) const override {}
};

constexpr NoData kNoData;
constexpr std::uint64_t kAgreementSalt = ~std::uint64_t{1};

// Compares the rules files of all ranks, since one name may mean a different file on each host.
void check_same_rules(Workspace& workspace, const Communicator& world) {
  Team team(workspace, world.view(derive_context(world.context(), kAgreementSalt)));
  const std::uint64_t digest = workspace.policy()->digest();
  std::vector<std::uint64_t> digests(static_cast<std::size_t>(world.size()));
  // The algorithm is named here, since the rules are not yet known to agree.
  run(team, {.kind = Collective::allgather,
             .send = {&digest, sizeof digest},
             .recv = {digests.data(), digests.size() * sizeof digest},
             .procedure = find_algorithm(Collective::allgather, "sparbit").procedure});
  for (std::size_t rank = 1; rank < digests.size(); ++rank) {
    if (digests[rank] == digests[0]) continue;
    fail(Fault::invalid_setting, "ranks 0 and {} read different rules from '{}'", rank,
         workspace.policy()->settings().text("coll.rules_file"));
  }
}

}  // namespace

Payload payload_without_data(std::size_t size) { return {nullptr, size, kNoData}; }

Workspace::Workspace(const Communicator& world, const Settings& settings, PlainLog log)
    : Workspace(world.engine(), std::make_shared<const Policy>(settings), std::move(log)) {
  if (policy_->rules() != nullptr) check_same_rules(*this, world);
}

Workspace::Workspace(Engine& engine, std::shared_ptr<const Policy> policy, PlainLog log,
                     Meter* meter)
    : engine_(engine), policy_(std::move(policy)), log_(std::move(log)), meter_(meter) {}

Workspace::~Workspace() = default;

void Workspace::log_once(LogLevel level, const std::string& key, const std::string& remark) {
  if (logged_.insert(key).second) log_.say(level, remark);
}

}  // namespace minimpi
