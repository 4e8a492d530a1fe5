#include "runtime/protocol/matching.hpp"

namespace minimpi {
namespace {

int shape_of(const Envelope& pattern) {
  return (pattern.source == kAnySource ? 1 : 0) | (pattern.tag == kAnyTag ? 2 : 0);
}

// The one pattern of this shape that fits the message.
Envelope pattern_for(const Envelope& message, int shape) {
  return {message.context, (shape & 1) != 0 ? kAnySource : message.source,
          (shape & 2) != 0 ? kAnyTag : message.tag};
}

}  // namespace

Operation* PostedReceives::look_up(const Envelope& message) {
  index_.catch_up(queue_, length_, [&](const Operation& receive) {
    shapes_ |= 1U << shape_of(receive.envelope);
    return receive.envelope;
  });
  Operation* oldest = nullptr;
  for (int shape = 0; shape < kPatternShapes; ++shape) {
    if ((shapes_ & (1U << shape)) == 0) continue;
    Operation* found = index_.find(pattern_for(message, shape),
                                   [](const Operation& receive) { return receive.envelope; });
    if (found != nullptr && (oldest == nullptr || found->ticket < oldest->ticket)) oldest = found;
  }
  return oldest;
}

template <int Shape>
Message* UnexpectedMessages::look_up_as(const Envelope& pattern) {
  const auto key_of = [](const Message& message) { return pattern_for(message.envelope, Shape); };
  auto& index = std::get<Shape>(indexes_);
  index.catch_up(queue_, length_, key_of);
  return index.find(pattern, key_of);
}

Message* UnexpectedMessages::look_up(const Envelope& pattern) {
  switch (shape_of(pattern)) {
    case 0:
      return look_up_as<0>(pattern);
    case 1:
      return look_up_as<1>(pattern);
    case 2:
      return look_up_as<2>(pattern);
    default:
      return look_up_as<3>(pattern);
  }
}

}  // namespace minimpi
