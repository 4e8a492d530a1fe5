// Sends and receives: blocking, nonblocking and persistent. A ready send is a standard one.

#include "api/c/entry.hpp"
#include "api/c/transfer.hpp"

namespace minimpi::c {
namespace {

class PersistentTransfer final : public TransferRequest {
 public:
  using Starter = void(Posting&, const Transfer&);

  PersistentTransfer(const Transfer& transfer, Starter* starter)
      : TransferRequest(&transfer.comm, *transfer.buffer.type, Life::inactive),
        transfer_(transfer),
        starter_(starter) {}

  void start() override {
    posting.skip();
    starter_(posting, transfer_);
  }

 private:
  Transfer transfer_;
  Starter* starter_;
};

void begin_standard(Posting& posting, const Transfer& transfer) {
  if (!try_send(transfer)) posting.send(transfer, SendMode::standard);
}

void begin_synchronous(Posting& posting, const Transfer& transfer) {
  posting.send(transfer, SendMode::synchronous);
}

void begin_buffered(Posting& /*posting*/, const Transfer& transfer) { send_buffered(transfer); }

void begin_receive(Posting& posting, const Transfer& transfer) { posting.receive(transfer); }

void persist_transfer(const Transfer& transfer, PersistentTransfer::Starter* starter,
                      MPI_Request& request) {
  request = publish(std::make_unique<PersistentTransfer>(transfer, starter));
}

void send_and_wait(const Transfer& transfer, SendMode mode) {
  Posting posting(*transfer.buffer.type);
  posting.send(transfer, mode);
  posting.wait();
  posting.report(MPI_STATUS_IGNORE);
}

MPI_Request start_send(const Transfer& transfer, SendMode mode) {
  auto request = std::make_unique<TransferRequest>(&transfer.comm, *transfer.buffer.type);
  request->posting.send(transfer, mode);
  return publish(std::move(request));
}

[[gnu::always_inline]] inline void send_standard(const Transfer& transfer) {
  if (!try_send(transfer)) send_and_wait(transfer, SendMode::standard);
}

[[gnu::always_inline]] inline void start_standard(const Transfer& transfer, MPI_Request& request) {
  request = try_send(transfer) ? finished_request() : start_send(transfer, SendMode::standard);
}

void start_synchronous(const Transfer& transfer, MPI_Request& request) {
  request = start_send(transfer, SendMode::synchronous);
}

void start_buffered(const Transfer& transfer, MPI_Request& request) {
  send_buffered(transfer);
  request = finished_request();
}

[[gnu::always_inline]] inline void receive_and_wait(const Transfer& transfer, MPI_Status* status) {
  Posting posting(*transfer.buffer.type);
  posting.receive(transfer);
  posting.wait();
  posting.report(status);
}

[[gnu::always_inline]] inline void start_receive(const Transfer& transfer, MPI_Request& handle) {
  auto request = std::make_unique<TransferRequest>(&transfer.comm, *transfer.buffer.type);
  request->posting.receive(transfer);
  handle = publish(std::move(request));
}

}  // namespace

// Each of these calls sees its checked arguments as `transfer`.
#define MINIMPI_SEND(name, ...)                                                                  \
  MINIMPI_SIZED_ENTRY(                                                                           \
      name, (const void* buf, Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm), \
      comm, const Transfer transfer = outgoing(buf, count, type, dest, tag, comm);               \
      __VA_ARGS__)
#define MINIMPI_SEND_REQUEST(name, ...)                                                            \
  MINIMPI_SIZED_ENTRY(name,                                                                        \
                      (const void* buf, Count count, MPI_Datatype type, int dest, int tag,         \
                       MPI_Comm comm, MPI_Request* request),                                       \
                      comm, const Transfer transfer = outgoing(buf, count, type, dest, tag, comm); \
                      __VA_ARGS__)

MINIMPI_SEND(MPI_Send, send_standard(transfer))
MINIMPI_SEND(MPI_Rsend, send_standard(transfer))
MINIMPI_SEND(MPI_Ssend, send_and_wait(transfer, SendMode::synchronous))
MINIMPI_SEND(MPI_Bsend, send_buffered(transfer))

MINIMPI_SEND_REQUEST(MPI_Isend, start_standard(transfer, out(request)))
MINIMPI_SEND_REQUEST(MPI_Irsend, start_standard(transfer, out(request)))
MINIMPI_SEND_REQUEST(MPI_Issend, start_synchronous(transfer, out(request)))
MINIMPI_SEND_REQUEST(MPI_Ibsend, start_buffered(transfer, out(request)))

MINIMPI_SEND_REQUEST(MPI_Send_init, persist_transfer(transfer, begin_standard, out(request)))
MINIMPI_SEND_REQUEST(MPI_Rsend_init, persist_transfer(transfer, begin_standard, out(request)))
MINIMPI_SEND_REQUEST(MPI_Ssend_init, persist_transfer(transfer, begin_synchronous, out(request)))
MINIMPI_SEND_REQUEST(MPI_Bsend_init, persist_transfer(transfer, begin_buffered, out(request)))

MINIMPI_SIZED_ENTRY(MPI_Recv,
                    (void* buf, Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                     MPI_Status* status),
                    comm, receive_and_wait(incoming(buf, count, type, source, tag, comm), status))
MINIMPI_SIZED_ENTRY(MPI_Irecv,
                    (void* buf, Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                     MPI_Request* request),
                    comm,
                    start_receive(incoming(buf, count, type, source, tag, comm), out(request)))
MINIMPI_SIZED_ENTRY(MPI_Recv_init,
                    (void* buf, Count count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                     MPI_Request* request),
                    comm,
                    persist_transfer(incoming(buf, count, type, source, tag, comm), begin_receive,
                                     out(request)))

}  // namespace minimpi::c
