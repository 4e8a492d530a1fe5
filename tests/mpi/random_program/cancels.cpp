// Cancelling may succeed or come too late. Either way, a message arrives whole or not at all.

#include <optional>

#include "program.hpp"

namespace random_program {
namespace {

struct CancelledMessage {
  explicit CancelledMessage(Program& in) : program(in) {}

  void start_send() {
    if (harness::rank() != source) return;
    sent.emplace(layout).fill(0, content(operation, source, 0, layout.bytes()));
    (synchronous ? MPI_Issend : MPI_Isend)(sent->data(), sent->count(), sent->type(), destination,
                                           operation, comm, &send.emplace_back());
  }

  void start_receive() {
    if (harness::rank() != destination) return;
    received.emplace(layout);
    receive.resize(1);
    MPI_Irecv(received->data(), received->count(), received->type(), source, operation, comm,
              receive.data());
  }

  // Returns whether it was cancelled.
  bool cancel(std::vector<MPI_Request>& request) const {
    MPI_Cancel(request.data());
    int cancelled = 0;
    MPI_Test_cancelled(program.complete(request).data(), &cancelled);
    return cancelled != 0;
  }

  void check_received() {
    received->expect(0, content(operation, source, 0, layout.bytes()));
    program.require(received->check_and_clear(), operation, "what was not cancelled arrives whole");
  }

  Program& program;
  const int operation = program.new_operation();
  const MPI_Comm comm = program.without_wildcards();
  const int source = program.below(harness::size());
  const int destination = program.below(harness::size());
  const BlockLayout layout = program.some_layout(program.some_size(2 << 20));
  const bool synchronous = program.one_in(2);
  std::optional<CheckedBuffer> sent;
  std::optional<CheckedBuffer> received;
  std::vector<MPI_Request> send;  // at most one of each
  std::vector<MPI_Request> receive;
};

}  // namespace

void plan_cancelled_send(Program& program) {
  const auto message = std::make_shared<CancelledMessage>(program);
  const int outcome_tag = program.new_operation();
  const int cancel_at = program.some_time_after(program.now());
  program.at(program.now(), [=] { message->start_send(); });
  program.at(cancel_at, [=] {
    if (harness::rank() != message->source) return;
    const int cancelled = message->cancel(message->send) ? 1 : 0;
    message->sent->check_and_clear();
    MPI_Bsend(&cancelled, 1, MPI_INT, message->destination, outcome_tag, message->comm);
  });
  program.at(program.some_time_after(cancel_at), [=, &program] {
    if (harness::rank() != message->destination) return;
    int cancelled = 0;
    MPI_Recv(&cancelled, 1, MPI_INT, message->source, outcome_tag, message->comm,
             MPI_STATUS_IGNORE);
    if (cancelled) {
      int found = 0;
      MPI_Iprobe(message->source, message->operation, message->comm, &found, MPI_STATUS_IGNORE);
      return program.require(!found, message->operation, "a cancelled send does not arrive");
    }
    message->start_receive();
    program.complete(message->receive);
    message->check_received();
  });
}

void plan_cancelled_receive(Program& program) {
  const auto message = std::make_shared<CancelledMessage>(program);
  const int send_at = program.some_time_after(program.now());
  const int cancel_at = program.some_time_after(program.now());
  program.at(program.now(), [=] { message->start_receive(); });
  program.at(send_at, [=] { message->start_send(); });
  program.at(cancel_at, [=, &program] {
    if (harness::rank() != message->destination) return;
    if (!message->cancel(message->receive)) return;
    program.require(message->received->check_and_clear(), message->operation,
                    "a cancelled receive leaves its buffer alone");
    message->start_receive();
  });
  program.at(program.some_time_after(std::max(send_at, cancel_at)), [=, &program] {
    program.complete(message->send);
    if (harness::rank() != message->destination) return;
    MPI_Wait(message->receive.data(), MPI_STATUS_IGNORE);
    message->check_received();
  });
}

}  // namespace random_program
