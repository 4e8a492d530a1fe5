#include "runtime/runtime.hpp"

#include <numeric>

#include "runtime/core.hpp"

namespace minimpi {
namespace {

Members all_ranks(Rank size) {
  auto ranks = std::make_shared<std::vector<Rank>>(size);
  std::iota(ranks->begin(), ranks->end(), 0);
  return ranks;
}

}  // namespace

Runtime::Runtime(std::unique_ptr<Bootstrap> bootstrap, Settings settings, Log log)
    : bootstrap_(std::move(bootstrap)),
      settings_(std::move(settings)),
      log_(std::move(log)),
      core_(std::make_unique<Core>(*bootstrap_, settings_, log_)),
      lock_(core_->lock()),
      world_(*core_, all_ranks(bootstrap_->size()), bootstrap_->rank(), 0) {}

Runtime::~Runtime() = default;

diagnosis::Informant& Runtime::informant() const { return core_->informant(); }

void Runtime::shut_down(Clock::duration patience) {
  core_->shut_down(patience);
  bootstrap_->finish();
}

}  // namespace minimpi
