#include "api/c/diagnosis/operand_trace.hpp"

#include "api/c/comm.hpp"
#include "api/c/process.hpp"
#include "collectives/call.hpp"
#include "runtime/observe/recorder.hpp"

namespace minimpi::c {
namespace {

std::size_t total_size(const Payload& whole, std::span<const Payload> blocks) {
  std::size_t size = whole.size();
  for (const Payload& block : blocks) size += block.size();
  return size;
}

// The bytes that this rank brings. Every rank of a broadcast counts its buffer.
std::size_t operand_size(const Communicator& peers, const minimpi::Call& call) {
  using enum Collective;
  if (call.kind == bcast) return call.recv.size();
  if (!call.in_place || call.kind == scatter || call.kind == scatterv) {
    return total_size(call.send, call.send_blocks);
  }
  if (call.kind == gather || call.kind == allgather) return call.recv.size() / peers.size();
  if (call.kind == gatherv || call.kind == allgatherv) return call.recv_blocks[peers.rank()].size();
  return total_size(call.recv, call.recv_blocks);
}

}  // namespace

void trace_operand(const Comm& comm, const minimpi::Call& call) {
  trace::Recorder* recorder = process.engine->job().recorder;
  if (recorder == nullptr || call.kind == Collective::barrier) return;
  const bool has_root = is_rooted(call.kind) && call.root >= 0;
  recorder->note({.type = trace::Event::Type::gives_operand,
                  .peer = has_root ? comm.peers.job_rank(call.root) : kAnySource,
                  .size = operand_size(comm.peers, call)});
}

void trace_access(std::size_t bytes) {
  if (trace::Recorder* recorder = process.engine->job().recorder) {
    recorder->note(
        {.type = trace::Event::Type::accesses, .peer = kAnySource, .tag = kAnyTag, .size = bytes});
  }
}

}  // namespace minimpi::c
