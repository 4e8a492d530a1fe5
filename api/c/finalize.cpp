#include "api/c/finalize.hpp"

#include <vector>

#include "api/c/entry.hpp"
#include "api/c/files/file.hpp"
#include "api/c/request.hpp"
#include "collectives/closing_barrier.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

// Waiting lets other threads change the table of communicators, so the buffers are listed first.
void flush_send_buffers(const Scope& scope) {
  std::vector<Ref<SendBuffer>> buffers;
  if (scope.comm != nullptr) {
    buffers.push_back(scope.comm->send_buffer);
  } else {
    comms.for_each([&](const Ref<Comm>& comm) {
      if (comm->send_buffer && scope.covers(comm.get())) buffers.push_back(comm->send_buffer);
    });
  }
  if (scope.session != nullptr) buffers.push_back(scope.session->send_buffer);
  for (const Ref<SendBuffer>& buffer : buffers) {
    if (buffer) buffer->flush();
  }
  if (scope.is_world()) flush_process_buffer();
}

// Returns whether some rank goes on using the job.
bool wait_for_all_ranks() {
  const ClosingState own{.stays = process.runtime_users > 1,
                         .expects_messages = has_freed_requests({})};
  try {
    return closing_barrier(*process.workspace, process.runtime->world(), own);
  } catch (const Error& error) {
    // A rank that is gone cannot be waited for. If it failed, its launcher says so.
    const Fault fault = error.fault();
    if (fault != Fault::peer_died && fault != Fault::peer_left && fault != Fault::withdrawn) throw;
    return own.stays;
  }
}

void finalize() {
  require_init();
  finalize_predefined_comms();
  complete_pending_work({});
  const bool job_goes_on = wait_for_all_ranks();
  finish_freed_requests({}, Unmatched::drop);
  destroy_predefined_comms();
  process.finalized = true;
  release_runtime(job_goes_on ? IfUnused::keep : IfUnused::stop);
}

}  // namespace

// Each kind of object that works in the background has a line here.
void complete_pending_work(const Scope& scope) {
  flush_send_buffers(scope);
  finish_file_accesses(scope);
  // Only MPI_Finalize has a barrier, after which it knows that no more messages will come.
  finish_freed_requests(scope, scope.is_world() ? Unmatched::keep : Unmatched::await);
}

MINIMPI_ENTRY(MPI_Finalize, (), kNoComm, finalize())

}  // namespace minimpi::c
