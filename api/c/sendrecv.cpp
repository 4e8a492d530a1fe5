// A send and a receive as one call.

#include "api/c/entry.hpp"
#include "api/c/posting.hpp"

namespace minimpi::c {
namespace {

enum class Buffers { separate, same };

class SendrecvRequest final : public Request {
 public:
  SendrecvRequest(const MessageArguments& send, const MessageArguments& receive, Buffers buffers)
      : Request(&send.comm), send_(*send.buffer.type), receive_(*receive.buffer.type) {
    if (!try_send(send))
      send_.send(buffers == Buffers::same ? copy_of(send) : send, SendMode::standard);
    receive_.receive(receive);
  }

  // Once either half has lost its peer, the other may never end.
  bool done() const override {
    return (send_.done() && receive_.done()) || send_.lost_peer() || receive_.lost_peer();
  }
  bool peer_left() const override { return send_.peer_left() || receive_.peer_left(); }

  const Operation* awaited() const override {
    return &(receive_.done() ? send_ : receive_).operation();
  }

  void report(MPI_Status* status) override {
    if (receive_.done()) receive_.report(status);
    send_.report(MPI_STATUS_IGNORE);
  }

  void cancel() override {
    send_.cancel();
    receive_.cancel();
  }

  Origin origin() const override { return receive_.origin(); }
  void on_freed() override {
    send_.on_freed();
    receive_.on_freed();
  }

 private:
  MessageArguments copy_of(MessageArguments send) {
    const std::size_t size = send.buffer.size();
    copy_ = take_bytes(process.workspace->pool(), size);
    send.buffer.payload().read(0, {copy_.get(), size});
    send.buffer = {copy_.get(), static_cast<std::int64_t>(size), predefined(Predefined::byte)};
    return send;
  }

  PooledBytes copy_;
  Posting send_;
  Posting receive_;
};

void sendrecv(const MessageArguments& send, const MessageArguments& receive, Buffers buffers,
              MPI_Status* status) {
  SendrecvRequest request(send, receive, buffers);
  while (!request.done()) await_on(request.comm(), request.awaited());
  request.report(status);
}

void start_sendrecv(const MessageArguments& send, const MessageArguments& receive, Buffers buffers,
                    MPI_Request& request) {
  request = publish(std::make_unique<SendrecvRequest>(send, receive, buffers));
}

}  // namespace

MINIMPI_SIZED_ENTRY(MPI_Sendrecv,
                    (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, int dest,
                     int sendtag, void* recvbuf, Count recvcount, MPI_Datatype recvtype, int source,
                     int recvtag, MPI_Comm comm, MPI_Status* status),
                    comm,
                    sendrecv(outgoing(sendbuf, sendcount, sendtype, dest, sendtag, comm),
                             incoming(recvbuf, recvcount, recvtype, source, recvtag, comm),
                             Buffers::separate, status))
MINIMPI_SIZED_ENTRY(MPI_Isendrecv,
                    (const void* sendbuf, Count sendcount, MPI_Datatype sendtype, int dest,
                     int sendtag, void* recvbuf, Count recvcount, MPI_Datatype recvtype, int source,
                     int recvtag, MPI_Comm comm, MPI_Request* request),
                    comm,
                    start_sendrecv(outgoing(sendbuf, sendcount, sendtype, dest, sendtag, comm),
                                   incoming(recvbuf, recvcount, recvtype, source, recvtag, comm),
                                   Buffers::separate, out(request)))
MINIMPI_SIZED_ENTRY(MPI_Sendrecv_replace,
                    (void* buf, Count count, MPI_Datatype type, int dest, int sendtag, int source,
                     int recvtag, MPI_Comm comm, MPI_Status* status),
                    comm,
                    sendrecv(outgoing(buf, count, type, dest, sendtag, comm),
                             incoming(buf, count, type, source, recvtag, comm), Buffers::same,
                             status))
MINIMPI_SIZED_ENTRY(MPI_Isendrecv_replace,
                    (void* buf, Count count, MPI_Datatype type, int dest, int sendtag, int source,
                     int recvtag, MPI_Comm comm, MPI_Request* request),
                    comm,
                    start_sendrecv(outgoing(buf, count, type, dest, sendtag, comm),
                                   incoming(buf, count, type, source, recvtag, comm), Buffers::same,
                                   out(request)))

}  // namespace minimpi::c
