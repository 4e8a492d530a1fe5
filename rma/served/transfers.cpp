#include "rma/served/transfers.hpp"

#include <utility>

namespace minimpi::rma {

Transfers::~Transfers() {
  for (Transfer& transfer : running_) {
    if (!transfer.operation.done()) comm_.withdraw(transfer.operation);
  }
}

void Transfers::send_request(Packet& packet, Tag tag) {
  Packet leaving = std::exchange(packet, {});
  const Payload payload{leaving.bytes().data(), leaving.bytes().size()};
  if (comm_.try_send(payload, peer_, tag, SendMode::request)) return;
  Transfer& transfer = running_.emplace_back();
  transfer.packet = std::move(leaving);
  comm_.post_send(transfer.operation, payload, peer_, tag, SendMode::request);
}

void Transfers::send(const Payload& payload, const Datatype& type, Tag tag) {
  Transfer& transfer = running_.emplace_back();
  transfer.type = TypeRef(type);
  comm_.post_send(transfer.operation, payload, peer_, tag, SendMode::urgent);
}

void Transfers::receive(const Payload& payload, const Datatype& type, Tag tag) {
  Transfer& transfer = running_.emplace_back();
  transfer.type = TypeRef(type);
  comm_.post_recv(transfer.operation, payload, peer_, tag);
}

// A transfer fails only if the peer has gone or has refused it. The origin learns both otherwise.
bool Transfers::reap() {
  const std::uint64_t before = finished_;
  for (; !idle() && running_.front().operation.done(); ++finished_) running_.pop_front();
  return finished_ != before;
}

}  // namespace minimpi::rma
