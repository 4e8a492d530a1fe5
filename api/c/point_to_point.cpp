// Sends and receives: blocking, nonblocking and persistent. A ready send is a standard one.

#include "api/c/entry.hpp"
#include "api/c/posting.hpp"

namespace minimpi::c {
namespace {

class PersistentMessage final : public MessageRequest {
 public:
  using Starter = void(Posting&, const MessageArguments&);

  PersistentMessage(const MessageArguments& arguments, Starter* starter)
      : MessageRequest(&arguments.comm, *arguments.buffer.type, Life::inactive),
        arguments_(arguments),
        starter_(starter) {}

  void start() override {
    posting.skip();
    starter_(posting, arguments_);
  }

 private:
  MessageArguments arguments_;
  Starter* starter_;
};

void begin_standard(Posting& posting, const MessageArguments& arguments) {
  if (!try_send(arguments)) posting.send(arguments, SendMode::standard);
}

void begin_synchronous(Posting& posting, const MessageArguments& arguments) {
  posting.send(arguments, SendMode::synchronous);
}

void begin_buffered(Posting& /*posting*/, const MessageArguments& arguments) {
  send_buffered(arguments);
}

void begin_receive(Posting& posting, const MessageArguments& arguments) {
  posting.receive(arguments, MessageCheck::Receive::nonblocking);
}

void make_persistent(const MessageArguments& arguments, PersistentMessage::Starter* starter,
                     MPI_Request& request) {
  request = publish(std::make_unique<PersistentMessage>(arguments, starter));
}

void send_and_wait(const MessageArguments& arguments, SendMode mode) {
  Posting posting(*arguments.buffer.type);
  posting.send(arguments, mode);
  posting.wait();
  posting.report(MPI_STATUS_IGNORE);
}

MPI_Request start_send(const MessageArguments& arguments, SendMode mode) {
  auto request = std::make_unique<MessageRequest>(&arguments.comm, *arguments.buffer.type);
  request->posting.send(arguments, mode);
  return publish(std::move(request));
}

[[gnu::always_inline]] inline void send_standard(const MessageArguments& arguments) {
  if (!try_send(arguments)) send_and_wait(arguments, SendMode::standard);
}

[[gnu::always_inline]] inline void start_standard(const MessageArguments& arguments,
                                                  MPI_Request& request) {
  request = try_send(arguments) ? finished_request() : start_send(arguments, SendMode::standard);
}

void start_synchronous(const MessageArguments& arguments, MPI_Request& request) {
  request = start_send(arguments, SendMode::synchronous);
}

void start_buffered(const MessageArguments& arguments, MPI_Request& request) {
  send_buffered(arguments);
  request = finished_request();
}

[[gnu::always_inline]] inline void receive_and_wait(const MessageArguments& arguments,
                                                    MPI_Status* status) {
  Posting posting(*arguments.buffer.type);
  posting.receive(arguments);
  // Another thread may free the communicator meanwhile.
  const Ref<Comm> comm(process.outlives_peers ? &arguments.comm : nullptr);
  while (!posting.done()) await_on(comm.get(), &posting.operation());
  posting.report(status);
}

[[gnu::always_inline]] inline void start_receive(const MessageArguments& arguments,
                                                 MPI_Request& handle) {
  auto request = std::make_unique<MessageRequest>(&arguments.comm, *arguments.buffer.type);
  request->posting.receive(arguments, MessageCheck::Receive::nonblocking);
  handle = publish(std::move(request));
}

}  // namespace

// Each of these calls sees its checked arguments as `arguments`.
#define MINIMPI_SEND(name, ...)                                                                  \
  MINIMPI_SIZED_ENTRY(                                                                           \
      name, (const void* buf, Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm), \
      comm, const MessageArguments arguments = outgoing(buf, count, type, dest, tag, comm);      \
      __VA_ARGS__)
#define MINIMPI_SEND_REQUEST(name, ...)                                                     \
  MINIMPI_SIZED_ENTRY(                                                                      \
      name,                                                                                 \
      (const void* buf, Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,   \
       MPI_Request* request),                                                               \
      comm, const MessageArguments arguments = outgoing(buf, count, type, dest, tag, comm); \
      __VA_ARGS__)

MINIMPI_SEND(MPI_Send, send_standard(arguments))
MINIMPI_SEND(MPI_Rsend, send_standard(arguments))
MINIMPI_SEND(MPI_Ssend, send_and_wait(arguments, SendMode::synchronous))
MINIMPI_SEND(MPI_Bsend, send_buffered(arguments))

MINIMPI_SEND_REQUEST(MPI_Isend, start_standard(arguments, out(request)))
MINIMPI_SEND_REQUEST(MPI_Irsend, start_standard(arguments, out(request)))
MINIMPI_SEND_REQUEST(MPI_Issend, start_synchronous(arguments, out(request)))
MINIMPI_SEND_REQUEST(MPI_Ibsend, start_buffered(arguments, out(request)))

MINIMPI_SEND_REQUEST(MPI_Send_init, make_persistent(arguments, begin_standard, out(request)))
MINIMPI_SEND_REQUEST(MPI_Rsend_init, make_persistent(arguments, begin_standard, out(request)))
MINIMPI_SEND_REQUEST(MPI_Ssend_init, make_persistent(arguments, begin_synchronous, out(request)))
MINIMPI_SEND_REQUEST(MPI_Bsend_init, make_persistent(arguments, begin_buffered, out(request)))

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
                    make_persistent(incoming(buf, count, type, source, tag, comm), begin_receive,
                                    out(request)))

}  // namespace minimpi::c
