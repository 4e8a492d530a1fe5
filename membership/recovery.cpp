#include "membership/recovery.hpp"

#include <cstring>
#include <utility>

namespace minimpi::membership {
namespace {

// The same in every job, since a group may have members from several.
constexpr ContextId kRecoveryContext = ~ContextId{0};

}  // namespace

Recovery::Recovery(Engine& engine, FindGroup find_group)
    : engine_(engine), find_group_(std::move(find_group)) {
  engine_.serve(kRecoveryContext, this);
}

Recovery::~Recovery() {
  if (linked()) unlink();
  for (Send& each : under_way_) engine_.withdraw(each.operation);
  engine_.serve(kRecoveryContext, nullptr);
}

void Recovery::send(const Communicator& group, Rank to, Topic topic, const Body& body) {
  if (to == group.rank() || engine_.fate_of(group.job_rank(to)) != Fault::none) return;
  const Communicator channel = group.view(kRecoveryContext);
  if (channel.try_send({&body, sizeof body}, to, topic, SendMode::request)) return;
  while (!under_way_.empty() && under_way_.front().operation.done()) under_way_.pop_front();
  Send& queued = under_way_.emplace_back();
  queued.body = body;
  channel.post_send(queued.operation, {&queued.body, sizeof body}, to, topic, SendMode::request);
}

// A rank that runs out of memory here ends. The others survive that, but not a lost message.
void Recovery::on_request(Rank source, Tag tag, ConstBytes bytes) noexcept {
  Body body{};
  if (bytes.size() != sizeof body) return;
  std::memcpy(&body, bytes.data(), sizeof body);
  if (tag == kRevocation) return on_revocation(body.contexts);
  Entry& state = agreements_[body.contexts[0]];
  if (state.agreement) return hear(state, source, body);
  state.early.emplace_back(source, body);
}

// Returns whether that is news.
bool Recovery::revoke_here(const Contexts& contexts) {
  if (engine_.is_revoked(contexts[0])) return false;
  for (const ContextId context : contexts) engine_.revoke(context);
  return true;
}

void Recovery::revoke(const Communicator& group, const Contexts& contexts) {
  if (!revoke_here(contexts)) return;
  for (Rank to = 0; to < group.size(); ++to) send(group, to, kRevocation, {contexts});
}

// The first member may die before it has told all. So each that hears tells the next living member
// at each of the distances 1, 2, 4 and so on.
void Recovery::on_revocation(const Contexts& contexts) {
  const Communicator* group = revoke_here(contexts) ? find_group_(contexts[1]) : nullptr;
  if (group == nullptr) return;
  for (Rank distance = 1; distance < group->size(); distance *= 2) {
    Rank to = (group->rank() + distance) % group->size();
    while (engine_.fate_of(group->job_rank(to)) != Fault::none) to = (to + 1) % group->size();
    send(*group, to, kRevocation, {contexts});
  }
}

std::shared_ptr<const Agreement> Recovery::agree(const Communicator& group, ContextId name,
                                                 Agreement::Flags flags,
                                                 std::span<const Rank> failed) {
  const auto announce = [this, group, name](Agreement::Step step, int subject,
                                            Agreement::Flags bits) {
    const Body body{{name}, bits, subject, static_cast<std::uint32_t>(step)};
    for (Rank to = 0; to < group.size(); ++to) send(group, to, kAgreement, body);
  };
  // No member is excluded for being slow, so those that remain need be no majority.
  const auto agreement =
      std::make_shared<Agreement>(group.size(), group.rank(), Quorum::any, announce);
  for (const Rank member : failed) agreement->exclude_gone(member);
  agreement->join(flags);
  Entry& state = agreements_[name];
  state.group = group;
  state.agreement = agreement;
  for (Rank member = 0; member < group.size(); ++member) {
    if (member != group.rank()) state.undecided.insert(state.undecided.end(), member);
  }
  for (const auto& [source, body] : std::exchange(state.early, {})) hear(state, source, body);
  agreement->advance();
  if (!linked()) engine_.watch(*this);
  return agreement;
}

void Recovery::hear(Entry& state, Rank source, const Body& body) {
  const auto is_member = [&](Rank rank) { return rank >= 0 && rank < state.group->size(); };
  if (!is_member(source) || !is_member(body.subject)) return;
  const auto step = static_cast<Agreement::Step>(body.step);
  if (step == Agreement::Step::decide) state.undecided.erase(source);
  state.agreement->hear(source, step, body.subject, body.flags);
  state.agreement->advance();
}

// Excludes the members that have gone, and forgets the agreements of which nothing more will come.
// It watches only while an agreement is open, so the last few are forgotten with the next one.
bool Recovery::poll() {
  bool moved = false;
  bool any_open = false;
  for (auto entry = agreements_.begin(); entry != agreements_.end();) {
    Entry& state = entry->second;
    const auto excluded = std::erase_if(state.undecided, [&](Rank member) {
      if (engine_.fate_of(state.group->job_rank(member)) == Fault::none) return false;
      state.agreement->exclude_gone(member);
      return true;
    });
    if (excluded != 0) state.agreement->advance();
    moved |= excluded != 0;
    any_open |= state.is_open();
    const bool is_over = state.agreement && !state.is_open();
    entry = is_over && state.undecided.empty() ? agreements_.erase(entry) : std::next(entry);
  }
  if (!any_open) unlink();
  return moved || !any_open;
}

Rank Recovery::awaited_peer() const {
  for (const auto& [name, state] : agreements_) {
    if (!state.is_open()) continue;
    const std::vector<Rank> laggards = state.agreement->laggards();
    if (!laggards.empty()) return state.group->job_rank(laggards.front());
  }
  return kAnySource;
}

}  // namespace minimpi::membership
