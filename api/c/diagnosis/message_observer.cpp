#include "api/c/diagnosis/message_observer.hpp"

#include "api/c/posting.hpp"
#include "runtime/observe/recorder.hpp"

namespace minimpi::c {
namespace {

using EventType = trace::Event::Type;

void trace_transfer(EventType type, Rank peer, const Envelope& envelope, std::size_t size) {
  if (trace::Recorder* recorder = process.engine->job().recorder) {
    recorder->note({.type = type,
                    .peer = peer,
                    .tag = envelope.tag,
                    .context = envelope.context,
                    .size = size});
  }
}

void trace_start(EventType type, const MessageArguments& arguments) {
  const Communicator& peers = arguments.comm.peers;
  trace_transfer(type, arguments.peer >= 0 ? peers.job_rank(arguments.peer) : kAnySource,
                 {peers.context(), 0, arguments.tag}, arguments.buffer.size());
}

}  // namespace

void trace_send(const MessageArguments& arguments) {
  trace_start(EventType::starts_send, arguments);
}

void trace_probed(const Comm& comm, const Arrival& message) {
  trace_transfer(EventType::ends_receive, comm.peers.job_rank(message.envelope.source),
                 message.envelope, message.size);
}

bool try_send_observed(MessageArguments arguments) {
  if (!arguments.comm.peers.try_send(arguments.buffer.payload(), arguments.peer, arguments.tag)) {
    return false;
  }
  trace_send(arguments);
  return true;
}

MessageObserver::~MessageObserver() = default;

void MessageObserver::send(MessageArguments arguments, SendMode mode) {
  is_send_ = true;
  trace_send(arguments);
  if (process.checking) {
    check_ = std::make_unique<MessageCheck>(operation_, arguments.buffer);
    check_->begin_send(mode);
  }
  arguments.comm.peers.post_send(operation_, arguments.buffer.payload(), arguments.peer,
                                 arguments.tag, mode);
}

Payload MessageObserver::begin_receive(const TypedBuffer& buffer, const Envelope& pattern,
                                       MessageCheck::Receive receive) {
  if (!process.checking) return buffer.payload();
  check_ = std::make_unique<MessageCheck>(operation_, buffer);
  return check_->begin_receive(pattern, receive);
}

void MessageObserver::receive(MessageArguments arguments, MessageCheck::Receive receive) {
  trace_start(EventType::starts_receive, arguments);
  const Communicator& peers = arguments.comm.peers;
  const Payload payload =
      begin_receive(arguments.buffer, {peers.context(), arguments.peer, arguments.tag}, receive);
  peers.post_recv(operation_, payload, arguments.peer, arguments.tag);
}

void MessageObserver::receive(const Comm& comm, const TypedBuffer& buffer, Arrival& claimed) {
  const Payload payload = begin_receive(buffer, claimed.envelope, MessageCheck::Receive::blocking);
  comm.peers.post_recv(operation_, payload, claimed);
}

void MessageObserver::complete() {
  if (std::exchange(completed_, true)) return;
  if (operation_.fault == Fault::none) {
    trace_transfer(is_send_ ? EventType::ends_send : EventType::ends_receive, operation_.peer,
                   operation_.envelope, is_send_ ? operation_.payload.size() : operation_.bytes);
  }
  if (check_) check_->complete();
}

}  // namespace minimpi::c
