// Looking at a message before receiving it, and receiving exactly the one that was seen.

#include "api/c/entry.hpp"
#include "api/c/posting.hpp"

namespace minimpi::c {
namespace {

// What an MPI_Message names. MPI_MESSAGE_NO_PROC has neither part.
struct ClaimedMessage {
  Ref<Comm> comm;
  Arrival* arrival = nullptr;
};

constinit HandleTable<MPI_Message, ClaimedMessage> claimed_messages;

class Probe {
 public:
  // With `message`, the probe is a matched one: it claims what it finds.
  Probe(MPI_Comm comm, int source, int tag, MPI_Status* status, MPI_Message* message = nullptr)
      : comm_(&to_comm(comm)),
        source_(to_source(*comm_, source)),
        tag_(to_receive_tag(tag)),
        status_(status),
        message_(message) {
    awaited_.stage = Operation::Stage::posted;
    awaited_.probes = true;
    awaited_.envelope = {comm_->peers.context(), source_, tag_};
    awaited_.peer = source_ >= 0 ? comm_->peers.job_rank(source_) : kAnySource;
  }

  void test(int& found) {
    if (look()) {
      found = 1;
    } else {
      poll();
      found = reports_failures() ? look_unless_failed() : look();
    }
  }

  void wait() {
    while (!look_unless_failed()) await_on(comm_.get(), &awaited_);
  }

 private:
  // A test may ask after a peer that has left in good order.
  bool reports_failures() const {
    return process.fault_tolerant || departures_are_doubtful(comm_.get()) ||
           (process.outlives_peers && process.engine->fate_of(awaited_.peer) != Fault::peer_left);
  }

  bool look_unless_failed() {
    // The fate comes first: all that a peer sent has arrived by the time it is known to be gone.
    awaited_.fault = process.engine->fate_of(awaited_.peer);
    if (look()) return true;
    if (awaited_.fault != Fault::none) throw_failure(awaited_);
    if (is_in_doubt(comm_.get(), &awaited_)) refuse_hopeless_wait(*comm_, MPIX_ERR_PROC_FAILED);
    return false;
  }

  bool look() const {
    refuse_if_revoked(*comm_);
    if (source_ == MPI_PROC_NULL) {
      set_status(status_, MPI_PROC_NULL);
      if (message_ != nullptr) *message_ = MPI_MESSAGE_NO_PROC;
      return true;
    }
    Arrival* arrival = comm_->peers.probe(source_, tag_);
    if (arrival == nullptr) return false;
    set_status(status_, arrival->envelope.source, arrival->envelope.tag, arrival->size);
    if (process.observing) trace_probed(*comm_, *arrival);
    if (message_ != nullptr) {
      *message_ = claimed_messages.insert({comm_, arrival});
      comm_->peers.claim(*arrival);
    }
    return true;
  }

  Ref<Comm> comm_;
  Rank source_;
  Tag tag_;
  MPI_Status* status_;
  MPI_Message* message_;
  Operation awaited_;  // the receive that it stands for, which is never posted
};

// Checks a matched receive, starts it, and hands its request to `finish`. Errors belong to the
// message's communicator.
template <class Finish>
void receive_claimed(void* buf, MPI_Count count, MPI_Datatype type, MPI_Message& handle,
                     Finish finish) {
  const ClaimedMessage message =
      handle == MPI_MESSAGE_NO_PROC ? ClaimedMessage{} : claimed_messages.at(handle);
  on_behalf_of(message.comm.get(), [&] {
    const TypedBuffer buffer = to_message_buffer(buf, count, type);
    auto request = std::make_unique<MessageRequest>(message.comm.get(), *buffer.type);
    if (message.arrival == nullptr) {
      request->posting.skip();
    } else {
      claimed_messages.erase(handle);
      request->posting.receive(*message.comm, buffer, *message.arrival);
    }
    handle = MPI_MESSAGE_NULL;
    finish(std::move(request));
  });
}

auto wait_for_it(MPI_Status* status) {
  return [status](std::unique_ptr<MessageRequest> request) {
    request->posting.wait();
    request->report(status);
  };
}

auto publish_as(MPI_Request& handle) {
  return
      [&handle](std::unique_ptr<MessageRequest> request) { handle = publish(std::move(request)); };
}

}  // namespace

void revoke_messages() { claimed_messages.revoke_all(); }

MINIMPI_ENTRY(MPI_Probe, (int source, int tag, MPI_Comm comm, MPI_Status* status), comm,
              Probe(comm, source, tag, status).wait())
MINIMPI_ENTRY(MPI_Iprobe, (int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status), comm,
              Probe(comm, source, tag, status).test(out(flag)))
MINIMPI_ENTRY(MPI_Mprobe,
              (int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status), comm,
              Probe(comm, source, tag, status, &out(message)).wait())
MINIMPI_ENTRY(MPI_Improbe,
              (int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message,
               MPI_Status* status),
              comm, Probe(comm, source, tag, status, &out(message)).test(out(flag)))
MINIMPI_SIZED_ENTRY(MPI_Mrecv,
                    (void* buf, Count count, MPI_Datatype type, MPI_Message* message,
                     MPI_Status* status),
                    kNoComm, receive_claimed(buf, count, type, out(message), wait_for_it(status)))
MINIMPI_SIZED_ENTRY(MPI_Imrecv,
                    (void* buf, Count count, MPI_Datatype type, MPI_Message* message,
                     MPI_Request* request),
                    kNoComm,
                    receive_claimed(buf, count, type, out(message), publish_as(out(request))))
MINIMPI_HANDLE_ENTRIES(MPI_Message, MPI_Message, claimed_messages)

}  // namespace minimpi::c
