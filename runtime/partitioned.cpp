#include "runtime/partitioned.hpp"

#include <utility>

namespace minimpi {
namespace {

constexpr std::uint64_t kPartitionedSalt = std::uint64_t{1} << 61;  // and the tags above it

// Many tiny partitions travel together, so that they do not cost a message each.
int partitions_per_chunk(std::size_t size, int partitions) {
  constexpr std::size_t kWantedChunkSize = 16 << 10;
  constexpr std::size_t kFewestChunks = 32;
  const std::size_t chunks = std::max(size / kWantedChunkSize, kFewestChunks);
  return std::max(static_cast<int>(partitions / chunks), 1);
}

}  // namespace

PartitionedMessage::PartitionedMessage(const Arguments& arguments, bool sending)
    : channel_(arguments.comm.view(
          derive_context(arguments.comm.context(), kPartitionedSalt + arguments.tag))),
      payload_(arguments.payload),
      partitions_(arguments.partitions),
      peer_(arguments.peer),
      series_(arguments.order.series_[{sending, arguments.peer, arguments.tag}]) {
  series_.unnumbered.push_back(*this);
}

PartitionedMessage::~PartitionedMessage() {
  if (linked()) unlink();
  if (done()) return;
  channel_.withdraw(cut_operation_);
  for (Operation& chunk : chunks_) channel_.withdraw(chunk);
}

void PartitionedMessage::begin_round(std::size_t operations) {
  while (linked()) {
    Communicator& channel = series_.unnumbered.pop_front()->channel_;
    channel = channel.view(derive_context(channel.context(), series_.next_number++));
  }
  unfinished_ = operations;
  error_ = nullptr;
}

void PartitionedMessage::follow(Operation& operation) {
  if (operation.done()) return on_done(operation);
  operation.handler = this;
}

void PartitionedMessage::on_done(Operation& operation) {
  --unfinished_;
  if (operation.fault == Fault::none || error_) return;
  try {
    throw_failure(operation);
  } catch (const std::exception&) {
    error_ = std::current_exception();
  }
}

void PartitionedMessage::check() const {
  if (error_) std::rethrow_exception(error_);
}

void PartitionedMessage::revoke() {
  channel_.engine().revoke(channel_.context());
  channel_.withdraw(cut_operation_);
  for (Operation& chunk : chunks_) channel_.withdraw(chunk);
  unfinished_ = 0;
}

Payload PartitionedMessage::part_for(std::size_t chunk) const {
  const std::size_t end = std::min(cut_.size, payload_.size());
  const std::size_t offset = std::min(chunk * cut_.chunk_size, end);
  return payload_.slice(offset, std::min(cut_.chunk_size, end - offset));
}

PartitionedSend::PartitionedSend(const Arguments& arguments)
    : PartitionedMessage(arguments, true),
      partitions_per_chunk_(partitions_per_chunk(payload_.size(), partitions_)) {
  // A message with no partitions has one empty chunk, so that its receiver has something to await.
  cut_ = {payload_.size(), payload_.size() / std::max(partitions_, 1) * partitions_per_chunk_,
          static_cast<std::uint64_t>(std::max(partitions_ - 1, 0) / partitions_per_chunk_ + 1)};
  chunks_ = std::vector<Operation>(cut_.chunks);
}

void PartitionedSend::start() {
  ready_.assign(partitions_, false);
  missing_.assign(chunks_.size(), partitions_per_chunk_);
  missing_.back() = partitions_ - static_cast<int>(chunks_.size() - 1) * partitions_per_chunk_;
  begin_round(chunks_.size());
  if (!std::exchange(has_sent_cut_, true)) {
    ++unfinished_;
    channel_.post_send(cut_operation_, {&cut_, sizeof cut_}, peer_, kCutTag, SendMode::urgent);
    follow(cut_operation_);
  }
  if (partitions_ == 0) send_chunk(0, SendMode::urgent);
}

void PartitionedSend::mark_ready(int partition, bool more_follow) {
  ready_[partition] = true;
  const std::size_t chunk = partition / partitions_per_chunk_;
  if (--missing_[chunk] == 0)
    send_chunk(chunk, more_follow ? SendMode::standard : SendMode::urgent);
}

void PartitionedSend::send_chunk(std::size_t chunk, SendMode mode) {
  const Payload part = part_for(chunk);
  if (channel_.try_send(part, peer_, static_cast<Tag>(chunk), mode)) {
    --unfinished_;
    return;
  }
  channel_.post_send(chunks_[chunk], part, peer_, static_cast<Tag>(chunk), mode);
  follow(chunks_[chunk]);
}

void PartitionedReceive::start() {
  begin_round(0);
  if (!chunks_.empty()) return post_chunks();
  ++unfinished_;
  channel_.post_recv(cut_operation_, {&cut_, sizeof cut_}, peer_, kCutTag);
  follow(cut_operation_);
}

void PartitionedReceive::on_done(Operation& operation) {
  PartitionedMessage::on_done(operation);
  if (&operation != &cut_operation_ || error_) return;
  try {
    chunks_ = std::vector<Operation>(cut_.chunks);
  } catch (const std::exception&) {
    error_ = std::current_exception();
  }
  post_chunks();
}

void PartitionedReceive::post_chunks() {
  unfinished_ += chunks_.size();
  for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
    channel_.post_recv(chunks_[chunk], part_for(chunk), peer_, static_cast<Tag>(chunk));
    follow(chunks_[chunk]);
  }
}

bool PartitionedReceive::has_arrived(int partition) const {
  const std::size_t size = payload_.size() / partitions_;
  const std::size_t begin = partition * size;
  if (chunks_.empty() || size == 0 || begin + size > cut_.size) return done();
  const auto first = chunks_.begin() + static_cast<std::ptrdiff_t>(begin / cut_.chunk_size);
  const auto last =
      chunks_.begin() + static_cast<std::ptrdiff_t>((begin + size - 1) / cut_.chunk_size);
  return std::all_of(first, last + 1, [](const Operation& chunk) { return chunk.done(); });
}

}  // namespace minimpi
