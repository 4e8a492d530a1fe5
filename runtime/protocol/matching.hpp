#pragma once

#include <tuple>

#include "runtime/protocol/lazy_index.hpp"
#include "runtime/protocol/message.hpp"

// MPI's matching rule, from both sides: a message takes the oldest receive that fits it, and a
// receive the oldest message. Usually that is the head of the queue. Otherwise a hash index finds
// it, so the length of a queue never matters.
namespace minimpi {

class PostedReceives {
 public:
  bool empty() const { return queue_.empty(); }
  std::size_t size() const { return length_; }
  const List<Operation>& queue() const { return queue_; }

  void append(Operation& receive) {
    receive.ticket = appended_++;
    queue_.push_back(receive);
    index_.on_append(receive);
    ++length_;
  }

  void remove(Operation& receive) {
    index_.on_remove(queue_, receive);
    List<Operation>::remove(receive);
    --length_;
  }

  Operation* take(const Envelope& message) {
    Operation* receive = queue_.first();
    if (receive != nullptr && !matches(receive->envelope, message)) receive = look_up(message);
    if (receive != nullptr) remove(*receive);
    return receive;
  }

 private:
  Operation* look_up(const Envelope& message);

  List<Operation> queue_;
  LazyIndex<Operation, Envelope> index_;
  std::size_t length_ = 0;
  std::uint64_t appended_ = 0;
  unsigned shapes_ = 0;  // a bit for each shape of pattern that was ever indexed
};

class UnexpectedMessages {
 public:
  std::size_t size() const { return length_; }
  const List<Message>& queue() const { return queue_; }

  void append(Message& message) {
    queue_.push_back(message);
    std::apply([&](auto&... index) { (index.on_append(message), ...); }, indexes_);
    ++length_;
  }

  void remove(Message& message) {
    std::apply([&](auto&... index) { (index.on_remove(queue_, message), ...); }, indexes_);
    List<Message>::remove(message);
    --length_;
  }

  Message* find(const Envelope& pattern) {
    Message* oldest = queue_.first();
    return oldest == nullptr || matches(pattern, oldest->envelope) ? oldest : look_up(pattern);
  }

 private:
  Message* look_up(const Envelope& pattern);
  template <int Shape>
  Message* look_up_as(const Envelope& pattern);

  List<Message> queue_;
  std::tuple<LazyIndex<Message, ByShape<0>>, LazyIndex<Message, ByShape<1>>,
             LazyIndex<Message, ByShape<2>>, LazyIndex<Message, ByShape<3>>>
      indexes_;
  std::size_t length_ = 0;
};

}  // namespace minimpi
