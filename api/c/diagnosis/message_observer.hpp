#pragma once

#include <memory>

#include "api/c/diagnosis/message_check.hpp"

// The way of a send or receive that is traced or checked. The functions take their arguments by
// value, so that the callers, which are the fastest paths, can keep theirs in registers.
namespace minimpi::c {

struct Comm;
struct MessageArguments;

// Posts one operation, and follows it to its end.
class MessageObserver {
 public:
  explicit MessageObserver(Operation& operation) : operation_(operation) {}
  ~MessageObserver();

  void send(MessageArguments arguments, SendMode mode);
  void receive(MessageArguments arguments, MessageCheck::Receive receive);
  void receive(const Comm& comm, const TypedBuffer& buffer, Arrival& claimed);
  // The program learns that it is done. Throws if the check finds a mistake.
  void complete();
  // Null unless the `check` setting is on.
  MessageCheck* check() const { return check_.get(); }

 private:
  Payload begin_receive(const TypedBuffer& buffer, const Envelope& pattern,
                        MessageCheck::Receive receive);

  Operation& operation_;
  bool is_send_ = false;
  bool completed_ = false;
  std::unique_ptr<MessageCheck> check_;
};

// As try_send().
bool try_send_observed(MessageArguments arguments);

// These tell the trace, if there is one.
void trace_send(const MessageArguments& arguments);
void trace_probed(const Comm& comm, const Arrival& message);

}  // namespace minimpi::c
