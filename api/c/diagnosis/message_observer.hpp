#pragma once

#include "api/c/diagnosis/message_check.hpp"

// The way of a send or receive that is traced or checked. The functions take their arguments by
// value, so that the callers, which are the fastest paths, can keep theirs in registers.
namespace minimpi::c {

struct Comm;
struct MessageArguments;

// Posts one operation, and follows it to its end.
class MessageObserver {
 public:
  MessageObserver(Operation& operation, const Datatype& type)
      : operation_(operation), type_(type) {}

  void send(MessageArguments arguments, SendMode mode);
  void receive(MessageArguments arguments);
  void receive(const Comm& comm, const TypedBuffer& buffer, Arrival& claimed);
  // The program learns that it is done. Throws if the check finds a mistake.
  void complete();

 private:
  Operation& operation_;
  const Datatype& type_;
  bool is_send_ = false;
  bool completed_ = false;
  MessageCheck check_;
};

// As try_send().
bool try_send_observed(MessageArguments arguments);

// These tell the trace, if there is one.
void trace_send(const MessageArguments& arguments);
void trace_probed(const Comm& comm, const Arrival& message);

}  // namespace minimpi::c
