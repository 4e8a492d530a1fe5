// The embedding library for C, and for other languages to bind. It mirrors <minimpi/minimpi.hpp>.
//
// A call that can fail returns null, or an error for minimpi_free_error(). Every operation ends
// with the same two arguments:
//
//   seconds   its limit; if negative, the group's option "timeout"
//   request   null to block. Otherwise the call returns at once, and sets *request. The buffers and
//             the places for results must then stay until minimpi_wait() has returned, or the
//             request is freed.
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

typedef struct minimpi_group minimpi_group;
typedef struct minimpi_request minimpi_request;

typedef enum minimpi_fault {
  MINIMPI_INVALID = 1,  // a bad argument or setting
  MINIMPI_PEER_DIED,
  MINIMPI_PEER_LEFT,
  MINIMPI_DEADLINE,
  MINIMPI_CANCELLED,
  MINIMPI_WITHDRAWN,
  MINIMPI_REVOKED,
  MINIMPI_EXPELLED,
  MINIMPI_MINORITY,
  MINIMPI_MISMATCH,
  MINIMPI_TRUNCATED,
  MINIMPI_OUT_OF_MEMORY,
  MINIMPI_PROTOCOL,
  MINIMPI_SYSTEM
} minimpi_fault;

typedef struct minimpi_error {
  minimpi_fault fault;
  int rank;  // of the member at fault, or -1
  const char* message;
} minimpi_error;

typedef enum minimpi_type {
  MINIMPI_BOOL,
  MINIMPI_INT8,
  MINIMPI_INT16,
  MINIMPI_INT32,
  MINIMPI_INT64,
  MINIMPI_UINT8,
  MINIMPI_UINT16,
  MINIMPI_UINT32,
  MINIMPI_UINT64,
  MINIMPI_FLOAT16,
  MINIMPI_BFLOAT16,
  MINIMPI_FLOAT32,
  MINIMPI_FLOAT64,
  MINIMPI_COMPLEX64,
  MINIMPI_COMPLEX128
} minimpi_type;

typedef enum minimpi_op {
  MINIMPI_SUM,
  MINIMPI_PRODUCT,
  MINIMPI_MIN,
  MINIMPI_MAX,
  MINIMPI_BIT_AND,
  MINIMPI_BIT_OR,
  MINIMPI_BIT_XOR,
  MINIMPI_LOGICAL_AND,
  MINIMPI_LOGICAL_OR,
  MINIMPI_LOGICAL_XOR,
  MINIMPI_AVERAGE
} minimpi_op;

typedef enum minimpi_collective {
  MINIMPI_BARRIER,    // takes no buffers
  MINIMPI_BROADCAST,  // takes only `out`, on the root too
  MINIMPI_GATHER,
  MINIMPI_SCATTER,
  MINIMPI_ALLGATHER,
  MINIMPI_ALLTOALL,
  MINIMPI_REDUCE,
  MINIMPI_ALLREDUCE,
  MINIMPI_REDUCE_SCATTER,
  MINIMPI_SCAN
} minimpi_collective;

enum { MINIMPI_ANY_SOURCE = -1, MINIMPI_ANY_TAG = -2 };

typedef struct minimpi_status {
  int source;
  int tag;
  size_t bytes;
} minimpi_status;

typedef struct minimpi_counters {
  uint64_t messages_sent;
  uint64_t bytes_sent;
  uint64_t messages_received;
  uint64_t bytes_received;
  uint64_t collectives;
  uint64_t members_admitted;
  uint64_t members_dropped;
} minimpi_counters;

void minimpi_free_error(const minimpi_error* error);

// For an interpreter's signal handlers. While the process's main thread waits in a call, it runs
// `check` a few dozen times a second. If that returns nonzero, the operation is cancelled. Null
// turns this off.
void minimpi_set_interrupt_check(int (*check)(void));  // NOLINT(modernize-redundant-void-arg)

// Groups. Each that a call gives must be freed; with the last, this member leaves.

// `options` are "key=value" texts that end with a null. A key is a field of minimpi::Options, with
// "timeout" in seconds and "contacts" once for each, or else a setting.
const minimpi_error* minimpi_join(const char* const* options, minimpi_group** joined,
                                  double seconds, minimpi_request** request);
const minimpi_error* minimpi_regroup(minimpi_group* group, const void* state, size_t bytes,
                                     minimpi_group** next, double seconds,
                                     minimpi_request** request);
const minimpi_error* minimpi_shrink(minimpi_group* group, minimpi_group** next, double seconds,
                                    minimpi_request** request);
const minimpi_error* minimpi_agree(minimpi_group* group, uint32_t flags, uint32_t* common,
                                   double seconds, minimpi_request** request);
// It always blocks.
const minimpi_error* minimpi_split(minimpi_group* group, int color, int key, minimpi_group** part,
                                   double seconds);
const minimpi_error* minimpi_revoke(minimpi_group* group);
void minimpi_free_group(minimpi_group* group);

// What these point to lasts as long as the group. For a rank that it lacks, they give null.

int minimpi_rank(const minimpi_group* group);
int minimpi_size(const minimpi_group* group);
uint64_t minimpi_epoch(const minimpi_group* group);
const char* minimpi_name_of(const minimpi_group* group, int rank);
const char* minimpi_address_of(const minimpi_group* group, int rank);
// The state that this member was handed as it was admitted to the group, or null.
const void* minimpi_handed_state(const minimpi_group* group, size_t* bytes);
minimpi_counters minimpi_counters_of(const minimpi_group* group);
// `ranks` needs room for all the members.
const minimpi_error* minimpi_dead(const minimpi_group* group, int* ranks, int* count);

// Messages. `status` may be null.

const minimpi_error* minimpi_send(minimpi_group* group, const void* data, size_t bytes, int to,
                                  int tag, double seconds, minimpi_request** request);
const minimpi_error* minimpi_recv(minimpi_group* group, void* buffer, size_t bytes, int from,
                                  int tag, minimpi_status* status, double seconds,
                                  minimpi_request** request);
// The source is MINIMPI_ANY_SOURCE if no such message has arrived.
const minimpi_error* minimpi_probe(minimpi_group* group, int from, int tag, minimpi_status* status);

// Any collective. The counts are of elements. `in` may be `out`, or this member's place in it.
// What a collective has no use for is ignored, as is a buffer that only the root needs.
const minimpi_error* minimpi_run(minimpi_group* group, minimpi_collective collective,
                                 const void* in, size_t in_count, void* out, size_t out_count,
                                 minimpi_type type, minimpi_op op, int root, double seconds,
                                 minimpi_request** request);

// Requests.

// Makes progress, and returns 1 if it has ended, well or badly.
int minimpi_test(minimpi_request* request);
// Waits for it, and stores its results.
const minimpi_error* minimpi_wait(minimpi_request* request);
// Has a thread finish it, and then add 1 to an eventfd, for an event loop to wait on. The
// descriptor must stay open until the request is freed.
const minimpi_error* minimpi_notify(minimpi_request* request, int eventfd);
void minimpi_cancel(minimpi_request* request);
// Cancels it too, unless it has ended.
void minimpi_free_request(minimpi_request* request);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
