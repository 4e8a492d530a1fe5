#include "api/c/send_buffer.hpp"

#include "api/c/binding_support.hpp"
#include "api/c/entry.hpp"
#include "api/c/posting.hpp"
#include "runtime/runtime.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// A program that was built for another ABI has sized its buffer by that one's value.
constinit std::size_t bsend_overhead = MPI_BSEND_OVERHEAD;

}  // namespace

extern "C" [[gnu::visibility("default")]] void minimpi_set_bsend_overhead(std::size_t bytes) {
  bsend_overhead = bytes;
}

struct SendBuffer::Message final : Hook<Message>, CompletionHandler {
  Message(SendBuffer& buffer, std::size_t size)
      : owner(&buffer),
        number(buffer.next_number_++),
        copy(take_bytes(process.workspace->pool(), size)) {}

  void on_done(Operation& /*operation*/) override { owner->retire(*this); }

  Ref<SendBuffer> owner;
  std::uint64_t number;
  PooledBytes copy;
  Operation operation;
};

bool SendBuffer::fits(std::size_t size) const {
  return memory_ == MPI_BUFFER_AUTOMATIC || size + bsend_overhead <= size_ - used_;
}

void SendBuffer::send(const Communicator& peers, const Payload& payload, Rank to, Tag tag) {
  const std::size_t size = payload.size();
  while (!fits(size)) {
    if (!peers.progress()) {
      reject(MPI_ERR_BUFFER,
             "{} bytes and MPI_BSEND_OVERHEAD do not fit the attached buffer, which has {} of {} "
             "bytes free",
             size, size_ - used_, size_);
    }
  }
  // Programs count on a long message to themselves keeping its room until it is received, and on
  // a short one not doing so.
  constexpr std::size_t kLongestToLeaveEarly = 64 << 10;
  const bool stays =
      size > kLongestToLeaveEarly && peers.job_rank(to) == process.runtime->world().rank();
  if (!stays && peers.try_send(payload, to, tag)) return;

  auto made = std::make_unique<Message>(*this, size);
  payload.read(0, {made->copy.get(), size});
  peers.post_send(made->operation, {made->copy.get(), size}, to, tag,
                  stays ? SendMode::synchronous : SendMode::standard);
  Message& message = *made.release();
  used_ += size + bsend_overhead;
  unsent_.push_back(message);
  if (message.operation.done()) return retire(message);
  message.operation.handler = &message;
}

void SendBuffer::retire(Message& message) {
  try {
    // Whoever revokes a communicator wants its messages dropped.
    const Fault fault = message.operation.fault;
    if (fault != Fault::none && fault != Fault::revoked) throw_failure(message.operation);
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  used_ -= message.operation.payload.size() + bsend_overhead;
  List<Message>::remove(message);
  delete &message;
}

bool SendBuffer::flushed(std::uint64_t before_number) const {
  return unsent_.empty() || unsent_.first()->number >= before_number;
}

void SendBuffer::check() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void SendBuffer::flush() {
  const Ref<SendBuffer> alive(this);
  const std::uint64_t end = next_number_;
  if (!flushed(end)) process.engine->wait_until([&] { return flushed(end); });
  check();
}

namespace {

Ref<SendBuffer>& process_buffer() {
  return lasting([] { return Ref<SendBuffer>(); });
}

class FlushRequest final : public Request {
 public:
  FlushRequest(Comm* comm, const Ref<SendBuffer>& buffer)
      : Request(comm), buffer_(buffer), end_(buffer->next_number()) {}

  bool done() const override { return buffer_->flushed(end_); }
  void report(MPI_Status* status) override {
    set_status(status);
    buffer_->check();
  }

 private:
  Ref<SendBuffer> buffer_;
  std::uint64_t end_;
};

void attach_buffer(Ref<SendBuffer>& place, void* memory, MPI_Count size) {
  if (place) reject(MPI_ERR_BUFFER, "a buffer is attached already");
  const std::size_t room = memory == MPI_BUFFER_AUTOMATIC ? 0 : to_size(size, MPI_ERR_ARG);
  if (memory == nullptr && room != 0) reject(MPI_ERR_BUFFER, "the buffer is null");
  place = make_ref<SendBuffer>(memory, room);
}

// With nothing attached, it gives null and 0: libraries detach to see whether there is a buffer.
template <class Integer>
void detach_buffer(Ref<SendBuffer>& place, void* address, Integer& size) {
  void*& memory = out(static_cast<void**>(address), "the buffer's address");
  const Ref<SendBuffer> buffer = std::move(place);
  memory = buffer ? buffer->memory() : nullptr;
  size = buffer ? or_undefined<Integer>(static_cast<MPI_Count>(buffer->size())) : 0;
  if (buffer) buffer->flush();
}

void flush_buffer(const Ref<SendBuffer>& buffer) {
  if (buffer) buffer->flush();
}

void start_flush(const Ref<SendBuffer>& buffer, Comm* comm, MPI_Request& request) {
  if (process.engine == nullptr) reject_outside_init();
  request = buffer ? publish(std::make_unique<FlushRequest>(comm, buffer)) : finished_request();
}

}  // namespace

void flush_process_buffer() { flush_buffer(process_buffer()); }

void send_buffered(const MessageArguments& arguments) {
  refuse_if_revoked(arguments.comm);
  if (arguments.peer == MPI_PROC_NULL) return;
  const Comm& comm = arguments.comm;
  Ref<SendBuffer> buffer = comm.send_buffer;
  if (!buffer && comm.session) buffer = comm.session->send_buffer;
  if (!buffer) buffer = process_buffer();
  if (!buffer) reject(MPI_ERR_BUFFER, "no buffer is attached; see MPI_Buffer_attach");
  trace_send(arguments);
  if (process.checking) [[unlikely]] {
    Operation unposted;
    MessageCheck(unposted, arguments.buffer).begin_send(SendMode::standard);
  }
  buffer->send(comm.peers, arguments.buffer.payload(), arguments.peer, arguments.tag);
}

MINIMPI_SIZED_ENTRY(MPI_Buffer_attach, (void* buffer, Count size), kNoComm,
                    attach_buffer(process_buffer(), buffer, size))
MINIMPI_SIZED_ENTRY(MPI_Buffer_detach, (void* address, Count* size), kNoComm,
                    detach_buffer(process_buffer(), address, out(size)))
MINIMPI_ENTRY(MPI_Buffer_flush, (), kNoComm, flush_process_buffer())
MINIMPI_ENTRY(MPI_Buffer_iflush, (MPI_Request * request), kNoComm,
              start_flush(process_buffer(), nullptr, out(request)))

MINIMPI_SIZED_ENTRY(MPI_Comm_attach_buffer, (MPI_Comm comm, void* buffer, Count size), comm,
                    attach_buffer(to_comm(comm).send_buffer, buffer, size))
MINIMPI_SIZED_ENTRY(MPI_Comm_detach_buffer, (MPI_Comm comm, void* address, Count* size), comm,
                    detach_buffer(to_comm(comm).send_buffer, address, out(size)))
MINIMPI_ENTRY(MPI_Comm_flush_buffer, (MPI_Comm comm), comm, flush_buffer(to_comm(comm).send_buffer))
MINIMPI_ENTRY(MPI_Comm_iflush_buffer, (MPI_Comm comm, MPI_Request* request), comm,
              start_flush(to_comm(comm).send_buffer, &to_comm(comm), out(request)))

MINIMPI_SIZED_ENTRY(MPI_Session_attach_buffer, (MPI_Session session, void* buffer, Count size),
                    session, attach_buffer(to_session(session).send_buffer, buffer, size))
MINIMPI_SIZED_ENTRY(MPI_Session_detach_buffer, (MPI_Session session, void* address, Count* size),
                    session, detach_buffer(to_session(session).send_buffer, address, out(size)))
MINIMPI_ENTRY(MPI_Session_flush_buffer, (MPI_Session session), session,
              flush_buffer(to_session(session).send_buffer))
MINIMPI_ENTRY(MPI_Session_iflush_buffer, (MPI_Session session, MPI_Request* request), session,
              start_flush(to_session(session).send_buffer, nullptr, out(request)))

}  // namespace minimpi::c
