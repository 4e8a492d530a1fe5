#include "runtime/protocol/self_link.hpp"

namespace minimpi {
namespace {

// Hands whatever is copied to it to the protocol, as the body of the current frame.
class BodyFeed final : public Layout {
 public:
  BodyFeed(Protocol& protocol, Peer& peer) : protocol_(protocol), peer_(peer) {}

  void pack(const std::byte* /*base*/, std::size_t /*offset*/, Bytes /*out*/) const override {}
  void unpack(std::byte* /*base*/, std::size_t /*offset*/, ConstBytes in) const override {
    protocol_.on_body(peer_, in);
  }

 private:
  Protocol& protocol_;
  Peer& peer_;
};

}  // namespace

bool SelfLink::write(const Frame& frame, const Payload& body, std::size_t& /*cursor*/) {
  Peer& self = protocol_.peer(rank_);
  if (body.contiguous()) {
    protocol_.on_frame(self, frame, {body.data(), body.size()});
    return true;
  }
  protocol_.on_frame(self, frame, {});
  if (body.size() == 0) return true;
  if (const Bytes place = Protocol::body_destination(self); !place.empty()) {
    body.read(0, place);
    protocol_.on_body_placed(self, place.size());
  } else {
    const BodyFeed feed(protocol_, self);
    copy(body, {nullptr, body.size(), feed});
  }
  return true;
}

}  // namespace minimpi
