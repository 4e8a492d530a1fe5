#include "collectives/ucc/session.hpp"

#include <algorithm>
#include <thread>

#include "collectives/execution.hpp"
#include "runtime/error.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::ucc {
namespace {

constexpr std::uint64_t kBootstrapSalt = ~std::uint64_t{2};
constexpr int kHighestTeamId = 32767;

Call own_allgather(const void* block, void* blocks, std::size_t size, const Team& team) {
  return {.kind = Collective::allgather,
          .send = {block, size},
          .recv = {blocks, size * team.comm().size()},
          .procedure = find_algorithm(Collective::allgather, "sparbit").procedure};
}

// UCC's out-of-band allgather, which it spins on; so testing it makes our progress.
struct OutOfBand {
  static ucc_status_t begin(void* block, void* blocks, std::size_t size, void* team,
                            void** request) {
    Team& ranks = *static_cast<Team*>(team);
    auto* self = new OutOfBand{ranks, {ranks, own_allgather(block, blocks, size, ranks)}};
    self->execution.start();
    *request = self;
    return UCC_OK;
  }
  static ucc_status_t test(void* request) {
    const auto& self = *static_cast<OutOfBand*>(request);
    self.team.comm().engine().wait_until([&] { return self.execution.done(); });
    return self.execution.error() ? UCC_ERR_NO_MESSAGE : UCC_OK;
  }
  static ucc_status_t free(void* request) {
    delete static_cast<OutOfBand*>(request);
    return UCC_OK;
  }

  Team& team;
  Execution execution;
};

}  // namespace

std::unique_ptr<Backend> start(Workspace& workspace, const Communicator& world) {
  return std::make_unique<Session>(workspace, world);
}

Series::Series(Session& owner) : session(owner) { owner.series_.push_back(*this); }

void Series::close() {
  if (linked()) unlink();
  while (team != nullptr && session.ucc().team_destroy(team) == UCC_INPROGRESS) {
    session.ucc().context_progress(session.context_);
  }
  team = nullptr;
}

Session::Session(Workspace& workspace, const Communicator& world)
    : bootstrap_(workspace, world.view(derive_context(world.context(), kBootstrapSalt))) {
  all_succeed([this] { start_library(); });
  all_succeed([this] { start_context(); });
  world.engine().watch(*this);
}

// No rank may go on to wait in UCC for one that has given up.
template <class Step>
void Session::all_succeed(Step step) {
  std::exception_ptr failure;
  try {
    step();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  const char failed = failure ? 1 : 0;
  std::vector<char> all(bootstrap_.comm().size());
  run(bootstrap_, own_allgather(&failed, all.data(), 1, bootstrap_));
  if (failure) std::rethrow_exception(failure);
  if (const auto other = std::ranges::find(all, 1); other != all.end()) {
    fail(Fault::system, "rank {} cannot start UCC", other - all.begin());
  }
}

void Session::start_library() {
  ucc_.emplace();
  ucc_lib_config_h config = nullptr;
  ucc().check(ucc().lib_config_read(nullptr, nullptr, &config), "read its configuration");
  ucc_lib_params_t params{};
  params.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE;
  // The runtime's lock lets one thread in at a time, but UCC has no mode for that: its lower ones
  // promise one and the same thread. And at any thread level, a session or the helper thread may
  // bring in a second.
  params.thread_mode = UCC_THREAD_MULTIPLE;
  const ucc_status_t status =
      ucc().init_version(UCC_API_MAJOR, UCC_API_MINOR, &params, config, &library_);
  ucc().lib_config_release(config);
  ucc().check(status, "start");
  ucc_lib_attr_t granted{};
  granted.mask = UCC_LIB_ATTR_FIELD_THREAD_MODE;
  ucc().check(ucc().lib_get_attr(library_, &granted), "tell its thread mode");
  if (granted.thread_mode != UCC_THREAD_MULTIPLE) {
    fail(Fault::system, "UCC, or the UCX under it, was built without support for threads");
  }
}

void Session::start_context() {
  const Communicator& world = bootstrap_.comm();
  ucc_context_config_h config = nullptr;
  ucc().check(ucc().context_config_read(library_, nullptr, &config), "read its configuration");
  // Left to itself it listens on every interface.
  const bool one_host = std::ranges::all_of(
      *world.members(), [&](Rank rank) { return world.engine().host_of(rank) == 0; });
  if (one_host && variable("UCX_NET_DEVICES").empty()) {
    ucc().context_config_modify(config, nullptr, "NET_DEVICES", "lo");
  }
  ucc_context_params_t params{};
  params.mask = UCC_CONTEXT_PARAM_FIELD_OOB;
  params.oob = {OutOfBand::begin,
                OutOfBand::test,
                OutOfBand::free,
                &bootstrap_,
                static_cast<std::uint32_t>(world.size()),
                static_cast<std::uint32_t>(world.rank())};
  const ucc_status_t status = ucc().context_create(library_, &params, config, &context_);
  ucc().context_config_release(config);
  ucc().check(status, "create a context");
}

void Session::close() {
  // Others may need this rank's UCC to finish their last collective, so it polls until all are
  // done.
  {
    const Polling polling(*this);
    all_succeed([] {});
  }
  unlink();
  while (Series* series = series_.first()) series->close();
  ucc().context_destroy(context_);
  ucc().finalize(library_);
}

std::uint16_t Session::fresh_team_id() {
  const Communicator& world = bootstrap_.comm();
  const int share = kHighestTeamId / world.size();
  return static_cast<std::uint16_t>(team_ids_used_ < share ? world.rank() * share + ++team_ids_used_
                                                           : 0);
}

ucc_team_h Session::create_team(const Communicator& comm, std::uint16_t id) {
  ucc_team_params_t params{};
  params.mask = UCC_TEAM_PARAM_FIELD_EP | UCC_TEAM_PARAM_FIELD_EP_RANGE |
                UCC_TEAM_PARAM_FIELD_EP_MAP | UCC_TEAM_PARAM_FIELD_ID;
  params.ep = static_cast<std::uint64_t>(comm.rank());
  params.ep_range = UCC_COLLECTIVE_EP_RANGE_CONTIG;
  params.ep_map.type = UCC_EP_MAP_ARRAY;
  params.ep_map.ep_num = static_cast<std::uint64_t>(comm.size());
  params.ep_map.array = {const_cast<Rank*>(comm.members()->data()), sizeof(Rank)};
  params.id = id;
  ucc_team_h team = nullptr;
  ucc_status_t status = ucc().team_create_post(&context_, 1, &params, &team);
  if (status != UCC_OK) return nullptr;
  while ((status = ucc().team_create_test(team)) == UCC_INPROGRESS)
    ucc().context_progress(context_);
  return status == UCC_OK ? team : nullptr;
}

// While a collective is pending it always claims to have moved, so that the rank neither sleeps nor
// counts as blocked. To give the other watchers their turn, it then goes to the back of the line.
// The helper thread leaves UCC alone, since it would spin beside the program for that long.
bool Session::poll() {
  if (bootstrap_.comm().engine().helping()) return false;
  ucc().context_progress(context_);
  if (pollers_ == 0) return false;
  constexpr unsigned kPollsBetweenYields = 64;
  if (++polls_ % kPollsBetweenYields == 0) std::this_thread::yield();
  unlink();
  bootstrap_.comm().engine().watch(*this);
  return true;
}

}  // namespace minimpi::ucc
