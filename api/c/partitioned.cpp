// Partitioned sends and receives.

#include "runtime/partitioned.hpp"

#include "api/c/collective.hpp"
#include "api/c/posting.hpp"

namespace minimpi::c {
namespace {

// `Side` is PartitionedSend or PartitionedReceive. With MPI_PROC_NULL there is none.
template <class Side>
class PartitionedRequest : public Request {
 public:
  PartitionedRequest(const MessageArguments& arguments, int partitions)
      : Request(&arguments.comm, Life::inactive),
        type_(*arguments.buffer.type),
        partitions_(partitions) {
    Comm& owner = arguments.comm;
    whole_.envelope = {owner.peers.context(), arguments.peer, arguments.tag};
    if (arguments.peer == MPI_PROC_NULL) return;
    whole_.peer = owner.peers.job_rank(arguments.peer);
    whole_.payload = arguments.buffer.payload();
    if (!owner.partitioned) owner.partitioned = std::make_shared<PartitionedOrder>();
    side_.emplace(PartitionedMessage::Arguments{owner.peers, *owner.partitioned, whole_.payload,
                                                partitions, arguments.peer, arguments.tag});
  }

  void start() override {
    if (side_) side_->start();
  }
  bool done() const override { return !side_ || side_->done() || comm()->peers.is_revoked(); }
  const Operation* awaited() const override { return &whole_; }

  int to_partition(int partition) const {
    if (partition < 0 || partition >= partitions_) {
      reject(MPI_ERR_ARG, "there is no partition {} in a request that has {}", partition,
             partitions_);
    }
    return partition;
  }

 protected:
  void check() {
    if (side_ && comm()->peers.is_revoked()) side_->revoke();
    refuse_if_revoked(*comm());
    if (side_) side_->check();
  }

  TypeRef type_;
  int partitions_;
  Operation whole_;  // never posted: what a report of deadlock shows
  std::optional<Side> side_;
};

class PartitionedSendRequest final : public PartitionedRequest<PartitionedSend> {
 public:
  static constexpr const char* kMaker = "MPI_Psend_init";

  PartitionedSendRequest(const MessageArguments& arguments, int partitions)
      : PartitionedRequest(arguments, partitions) {
    whole_.stage = Operation::Stage::announced;
  }

  void start() override {
    PartitionedRequest::start();
    unready_ = partitions_;
  }
  // Without a peer too, it stays active for the calls that mark it ready.
  bool done() const override { return side_ ? PartitionedRequest::done() : unready_ <= 0; }
  void report(MPI_Status* status) override {
    set_status(status);
    check();
  }

  void mark_ready(int partition, bool more_follow) {
    if (life != Life::started) reject(MPI_ERR_REQUEST, "the request has not been started");
    to_partition(partition);
    if (side_ && side_->is_ready(partition)) {
      reject(MPI_ERR_ARG, "partition {} has been marked ready already", partition);
    }
    --unready_;
    if (side_ && !comm()->peers.is_revoked()) side_->mark_ready(partition, more_follow);
  }

 private:
  int unready_ = 0;
};

class PartitionedReceiveRequest final : public PartitionedRequest<PartitionedReceive> {
 public:
  static constexpr const char* kMaker = "MPI_Precv_init";

  PartitionedReceiveRequest(const MessageArguments& arguments, int partitions)
      : PartitionedRequest(arguments, partitions) {
    whole_.stage = Operation::Stage::posted;
  }

  void report(MPI_Status* status) override {
    if (side_) {
      set_status(status, whole_.envelope.source, whole_.envelope.tag, side_->bytes());
    } else {
      set_status(status, MPI_PROC_NULL);
    }
    check();
  }

  bool has_arrived(int partition) {
    to_partition(partition);
    if (life != Life::started || !side_) return true;
    if (!side_->has_arrived(partition)) poll();
    check();
    return side_->has_arrived(partition);
  }
};

// The count is that of one partition.
MessageArguments partitioned(const void* buf, int partitions, MPI_Count count, MPI_Datatype type,
                             int peer, int tag, MPI_Comm comm) {
  to_comm(comm);
  if (partitions < 0) reject(MPI_ERR_ARG, "the number of partitions, {}, is negative", partitions);
  return outgoing(buf, total_count(count, partitions), type, peer, tag, comm);
}

template <class Kind>
void make_partitioned(const MessageArguments& arguments, int partitions, MPI_Info info,
                      MPI_Request& handle) {
  to_hints(info);
  handle = publish(std::make_unique<Kind>(arguments, partitions));
}

// Runs `use` on the request, and gives its errors to the request's communicator.
template <class Kind, class Use>
void with_partitioned(MPI_Request handle, Use use) {
  Request* request = handle == finished_request() ? nullptr : requests.at(handle).get();
  on_behalf_of(request != nullptr ? request->comm() : nullptr, [&] {
    auto* wanted = dynamic_cast<Kind*>(request);
    if (wanted == nullptr) reject(MPI_ERR_REQUEST, "the request is not from {}", Kind::kMaker);
    use(*wanted);
  });
}

void mark_range_ready(int low, int high, MPI_Request handle) {
  with_partitioned<PartitionedSendRequest>(handle, [&](PartitionedSendRequest& request) {
    if (request.to_partition(low) > request.to_partition(high)) {
      reject(MPI_ERR_ARG, "the range of partitions from {} to {} runs backwards", low, high);
    }
    for (int partition = low; partition <= high; ++partition) {
      request.mark_ready(partition, partition < high);
    }
  });
}

void mark_list_ready(int length, const int* list, MPI_Request handle) {
  with_partitioned<PartitionedSendRequest>(handle, [&](PartitionedSendRequest& request) {
    const std::span partitions = to_span(list, length, "partitions");
    for (const int partition : partitions) request.to_partition(partition);
    for (const int& each : partitions) request.mark_ready(each, &each != &partitions.back());
  });
}

void test_arrival(MPI_Request handle, int partition, int& flag) {
  flag = handle == MPI_REQUEST_NULL;
  if (flag != 0) return;
  with_partitioned<PartitionedReceiveRequest>(
      handle, [&](PartitionedReceiveRequest& request) { flag = request.has_arrived(partition); });
}

}  // namespace

MINIMPI_ENTRY(MPI_Psend_init,
              (const void* buf, int partitions, MPI_Count count, MPI_Datatype type, int dest,
               int tag, MPI_Comm comm, MPI_Info info, MPI_Request* request),
              comm,
              make_partitioned<PartitionedSendRequest>(partitioned(buf, partitions, count, type,
                                                                   dest, tag, comm),
                                                       partitions, info, out(request)))
MINIMPI_ENTRY(MPI_Precv_init,
              (void* buf, int partitions, MPI_Count count, MPI_Datatype type, int source, int tag,
               MPI_Comm comm, MPI_Info info, MPI_Request* request),
              comm,
              make_partitioned<PartitionedReceiveRequest>(partitioned(buf, partitions, count, type,
                                                                      source, tag, comm),
                                                          partitions, info, out(request)))
MINIMPI_ENTRY(MPI_Pready, (int partition, MPI_Request request), kNoComm,
              mark_range_ready(partition, partition, request))
MINIMPI_ENTRY(MPI_Pready_range, (int partition_low, int partition_high, MPI_Request request),
              kNoComm, mark_range_ready(partition_low, partition_high, request))
MINIMPI_ENTRY(MPI_Pready_list, (int length, const int partitions[], MPI_Request request), kNoComm,
              mark_list_ready(length, partitions, request))
MINIMPI_ENTRY(MPI_Parrived, (MPI_Request request, int partition, int* flag), kNoComm,
              test_arrival(request, partition, out(flag)))

}  // namespace minimpi::c
