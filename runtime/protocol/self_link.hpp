#pragma once

#include "runtime/protocol/protocol.hpp"

namespace minimpi {

// A rank's link to itself: a frame arrives as it is written.
class SelfLink final : public Link {
 public:
  SelfLink(Protocol& protocol, Rank rank) : protocol_(protocol), rank_(rank) {
    eager_limit = kMaxFrameBody;
  }

  bool try_write(const Frame& frame, const Payload& body, bool /*urgent*/) override {
    std::size_t cursor = 0;
    return write(frame, body, cursor);
  }
  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override;

 private:
  Protocol& protocol_;
  Rank rank_;
};

}  // namespace minimpi
