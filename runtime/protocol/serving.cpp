// Requests: messages that a Server takes as they come, with no receive and no credit.
#include "runtime/protocol/protocol.hpp"

namespace minimpi {

void Protocol::set_server(ContextId context, Server* server) {
  if (const auto old = servers_.extract(context); old && old.mapped()->needs_help()) {
    --servers_needing_help_;
  }
  if (server == nullptr) return;
  servers_[context] = server;
  if (server->needs_help()) ++servers_needing_help_;
}

// A server may write, which nothing may do while a transport is reading. So the request is queued.
void Protocol::on_request(Peer& peer, const Frame& frame, ConstBytes piece) {
  if (frame.size > kMaxRequest) return on_gone(peer, Fault::protocol);
  Message& request = new_message(peer, frame, frame.size, 0);
  arriving_requests_.push_back(request);
  begin_body(peer, {frame, frame.size, 0, nullptr, &request}, piece);
}

bool Protocol::drain_requests() {
  while (Message* request = requests_.first()) {
    const Envelope& envelope = request->envelope;
    if (const auto entry = servers_.find(envelope.context); entry != servers_.end()) {
      entry->second->on_request(envelope.source, envelope.tag, {request->data(), request->size});
    }
    recycle(*request);
  }
  return true;
}

}  // namespace minimpi
