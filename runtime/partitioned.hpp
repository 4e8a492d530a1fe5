#pragma once

#include <algorithm>
#include <exception>
#include <map>
#include <tuple>

#include "runtime/communicator.hpp"

// A partitioned message is one buffer that is sent again and again, in rounds. Its sender marks the
// partitions ready one by one, and its receiver may have cut the buffer differently.
//
// Each pair of a send and a receive has a context of its own. There the sender first says how it
// cuts the message into chunks, each of one or more of its partitions. Then every chunk is an
// ordinary message, whose tag is its number: it leaves when its last partition is ready, and goes
// straight into a receive that was posted for it.
namespace minimpi {

class PartitionedMessage;

// The partitioned messages of one communicator. Sends and receives with the same peer and tag pair
// up in the order in which they were made, so both sides number them. One that is destroyed before
// it or a later one has started gets no number.
class PartitionedOrder {
  friend PartitionedMessage;

  struct Series {
    std::uint64_t next_number = 0;
    List<PartitionedMessage> unnumbered;
  };

  std::map<std::tuple<bool, Rank, Tag>, Series> series_;  // by direction, peer and tag
};

// What the two sides have in common.
class PartitionedMessage : public Hook<PartitionedMessage>, public CompletionHandler {
 public:
  struct Arguments {
    const Communicator& comm;
    PartitionedOrder& order;
    Payload payload;
    int partitions;
    Rank peer;
    Tag tag;
  };

  // Whether the round is over, well or badly.
  bool done() const { return unfinished_ == 0; }
  // Once done: throws if a chunk has failed.
  void check() const;
  // Ends the round now, and all later ones, as Fault::revoked.
  void revoke();
  int partitions() const { return partitions_; }

 protected:
  struct Cut {
    std::uint64_t size = 0;        // of the message
    std::uint64_t chunk_size = 0;  // of all but the last, which may be shorter
    std::uint64_t chunks = 0;
  };
  static constexpr Tag kCutTag = -1;

  PartitionedMessage(const Arguments& arguments, bool sending);
  ~PartitionedMessage();

  // Begins a round that is not done until `operations` more have ended.
  void begin_round(std::size_t operations);
  // Call on each operation that has just been posted.
  void follow(Operation& operation);
  void on_done(Operation& operation) override;
  // The part of the payload that a chunk covers.
  Payload part_for(std::size_t chunk) const;

  Communicator channel_;
  Payload payload_;
  int partitions_;
  Rank peer_;
  Cut cut_;
  Operation cut_operation_;
  std::vector<Operation> chunks_;
  std::size_t unfinished_ = 0;
  std::exception_ptr error_;

 private:
  PartitionedOrder::Series& series_;
};

class PartitionedSend final : public PartitionedMessage {
 public:
  explicit PartitionedSend(const Arguments& arguments);

  void start();
  bool is_ready(int partition) const { return ready_[partition]; }
  // `more_follow` lets a short chunk wait a moment, to share a packet with the next.
  void mark_ready(int partition, bool more_follow);

 private:
  void send_chunk(std::size_t chunk, SendMode mode);

  int partitions_per_chunk_;
  std::vector<bool> ready_;
  std::vector<int> missing_;  // by chunk: its partitions that are not ready
  bool has_sent_cut_ = false;
};

class PartitionedReceive final : public PartitionedMessage {
 public:
  explicit PartitionedReceive(const Arguments& arguments) : PartitionedMessage(arguments, false) {}

  void start();
  // Whether all of one of this side's partitions is in the buffer. It makes no progress.
  bool has_arrived(int partition) const;
  // Once done: how much has arrived.
  std::size_t bytes() const { return std::min(cut_.size, payload_.size()); }

 private:
  void on_done(Operation& operation) override;
  void post_chunks();
};

}  // namespace minimpi
