// Revoked contexts, in which no message matches any more. Revoking is local: the layer above tells
// the other ranks. A transfer that has already matched its receive goes on to its end.
#include "runtime/protocol/protocol.hpp"

namespace minimpi {

void Protocol::revoke(ContextId context) {
  if (!revoked_.insert(context).second) return;
  const auto is_affected = [&](const auto& each) { return each.envelope.context == context; };
  for_each_member(posted_.queue(), [&](Operation& receive) {
    if (!is_affected(receive)) return;
    posted_.remove(receive);
    finish(receive, Fault::revoked);
  });
  for_each_member(unexpected_.queue(), [&](Message& message) {
    const bool is_whole = peer(message.peer).incoming.message != &message;
    if (is_affected(message) && is_whole) refuse(message, Fault::revoked);
  });

  // Withdrawing one send may write frames of others, so they are listed first.
  std::vector<Operation*> sends;
  for (const auto& each : peers_) {
    if (!each) continue;
    for_each_member(each->queued, [&](Operation& send) { sends.push_back(&send); });
    for (const auto& entry : each->unanswered) sends.push_back(entry.second);
    if (each->outgoing.send != nullptr) sends.push_back(each->outgoing.send);
  }
  for (Operation* send : sends) {
    using Stage = Operation::Stage;
    const bool is_unmatched = send->stage == Stage::queued || send->stage == Stage::announced;
    if (!is_unmatched || !is_affected(*send)) continue;
    withdraw_transfer(peer(send->peer), *send, /*is_receive=*/false);
    finish(*send, Fault::revoked);
  }
}

}  // namespace minimpi
