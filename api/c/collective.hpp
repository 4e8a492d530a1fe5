#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <vector>

#include "api/c/datatype.hpp"
#include "api/c/diagnosis/collective_check.hpp"
#include "api/c/diagnosis/operand_trace.hpp"
#include "api/c/entry.hpp"
#include "api/c/request.hpp"
#include "collectives/execution.hpp"
#include "collectives/ops/reducer.hpp"

namespace minimpi::c {

// The count of `number` equal blocks.
inline MPI_Count total_count(MPI_Count count, Rank number) {
  MPI_Count total = 0;
  if (__builtin_mul_overflow(to_size(count), number, &total)) {
    reject(MPI_ERR_COUNT, "{} blocks with a count of {} are too many to address", number, count);
  }
  return total;
}

// A program's array of counts or displacements, whichever width its form of the call uses.
class IntegerArray {
 public:
  template <std::signed_integral Integer>
  IntegerArray(const Integer* array)  // NOLINT(google-explicit-constructor)
      : array_(array), wide_(sizeof(Integer) != sizeof(int)) {}

  // Throws if `size` of them are needed and there are none.
  void require(Rank size, const char* name) const {
    to_span(static_cast<const char*>(array_), size, name);
  }

  MPI_Count operator[](Rank index) const {
    if (!wide_) return static_cast<const int*>(array_)[index];
    MPI_Count value = 0;
    std::memcpy(&value, displace(array_, index * std::int64_t{sizeof value}), sizeof value);
    return value;
  }

 private:
  const void* array_;
  bool wide_;
};

// The converted arguments of one collective. It keeps alive whatever its call refers to.
class Description {
 public:
  explicit Description(Comm& owner) : comm(owner) {}
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

  // Inlined, since a Payload that is returned through memory is stored in words and then loaded in
  // vectors. Such a load waits for all earlier stores, the last call's to shared memory among them.
  [[gnu::always_inline]] Payload payload(const void* buffer, MPI_Count count, MPI_Datatype type) {
    const TypedBuffer typed = to_buffer(buffer, count, type);
    keep(*typed.type);
    return noted(typed);
  }

  // `number` blocks of `count` instances, one after the other.
  [[gnu::always_inline]] Payload blocks(const void* buffer, MPI_Count count, MPI_Datatype type,
                                        Rank number) {
    return payload(buffer, total_count(count, number), type);
  }

  // Cuts a buffer into `number` blocks with counts of their own. Displacements count extents if the
  // blocks have one type, and bytes if each has its own. A call may cut two buffers.
  std::span<const Payload> cut(const void* buffer, IntegerArray counts, IntegerArray displacements,
                               MPI_Datatype type, Rank number);
  std::span<const Payload> cut(const void* buffer, IntegerArray counts, IntegerArray displacements,
                               const MPI_Datatype* types, Rank number);

  // Sets call.bounds for `number` consecutive blocks, and returns the sum of their counts.
  MPI_Count set_bounds(IntegerArray counts, MPI_Datatype type, Rank number);
  void set_reducer(MPI_Op op, MPI_Datatype type);

  Comm& comm;
  minimpi::Call call;
  // Anything else that the call needs, such as what call.extra points to.
  std::shared_ptr<void> owned;
  // Null unless the `check` setting is on.
  std::unique_ptr<CollectiveCheck> check =
      process.checking ? std::make_unique<CollectiveCheck>() : nullptr;

  // The call to run: under `check`, one that first compares its arguments between the ranks.
  const minimpi::Call& final_call(CollectiveCheck::Form form) {
    if (comm.in_blocking_collective) {
      reject(MPI_ERR_OTHER, "another thread is in a collective call on this communicator");
    }
    return check ? check->wrap(comm, call, form) : call;
  }

  void note_start() const {
    if (process.observing) [[unlikely]] {
      trace_operand(comm, call);
    }
  }

 private:
  template <class T>
  using Pooled = std::vector<T, PoolAllocator<T>>;

  // What only some calls need.
  struct Lists {
    explicit Lists(Pool& pool)
        : first_cut(PoolAllocator<Payload>{&pool}),
          second_cut(PoolAllocator<Payload>{&pool}),
          bounds(PoolAllocator<std::size_t>{&pool}),
          types(PoolAllocator<TypeRef>{&pool}) {}

    Pooled<Payload> first_cut;
    Pooled<Payload> second_cut;
    Pooled<std::size_t> bounds;
    Pooled<TypeRef> types;
  };

  Lists& lists() { return lists_ ? *lists_ : lists_.emplace(comm.team.workspace().pool()); }
  [[gnu::always_inline]] Payload noted(const TypedBuffer& typed) {
    if (check) [[unlikely]] {
      check->note(typed);
    }
    return typed.payload();
  }
  void keep(const Datatype& type) {
    if (!type.is_predefined()) [[unlikely]] {
      keep_derived(type);
    }
  }
  void keep_derived(const Datatype& type);
  Pooled<Payload>& next_cut(IntegerArray counts, IntegerArray displacements, Rank number);

  std::optional<Reducer> reducer_;
  std::optional<Lists> lists_;
};

// A nonblocking or persistent collective.
class CollectiveRequest : public Request {
 public:
  CollectiveRequest(Comm& comm, Life initial) : Request(&comm, initial), description(comm) {}

  // Call once it is described. It takes its place among the collectives of its communicator, and
  // starts unless it is persistent.
  void initiate();

  bool done() const override { return execution_->done(); }
  void report(MPI_Status* status) override;
  void start() override {
    description.note_start();
    execution_->start();
  }
  Origin origin() const override { return description.check ? description.check->origin : nullptr; }
  void on_freed() override { description.check->complete(); }

  Description description;

 private:
  std::optional<Execution> execution_;
};

// Marks a communicator for as long as a thread is in a blocking collective on it.
class BlockingCollective {
 public:
  explicit BlockingCollective(Comm& comm) : comm_(&comm) { comm.in_blocking_collective = true; }
  ~BlockingCollective() { comm_->in_blocking_collective = false; }

 private:
  Ref<Comm> comm_;
};

template <class Describe>
void run_collective(MPI_Comm comm, Describe describe) {
  Description description(to_comm(comm));
  describe(description);
  const minimpi::Call& call = description.final_call(CollectiveCheck::Form::blocking);
  const BlockingCollective mark(description.comm);
  description.note_start();
  run(description.comm.team, call);
}

// A reference to a lambda that fills a Description. It hides the lambda's type, so that the code
// that makes requests is compiled once and not for each collective.
class Describer {
 public:
  template <class Describe>
  Describer(const Describe& describe)  // NOLINT(google-explicit-constructor)
      : closure_(&describe), call_([](const void* closure, Description& description) {
          (*static_cast<const Describe*>(closure))(description);
        }) {}

  void operator()(Description& description) const { call_(closure_, description); }

 private:
  const void* closure_;
  void (*call_)(const void*, Description&);
};

void start_collective(MPI_Comm comm, MPI_Request* request, Describer describe);
void persist_collective(MPI_Comm comm, MPI_Info info, MPI_Request* request, Describer describe);

}  // namespace minimpi::c

#define MINIMPI_UNWRAP(...) __VA_ARGS__

#define MINIMPI_COLLECTIVE_FORMS(ENTRY, name, nonblocking_name, parameters, ...)              \
  ENTRY(name, parameters, comm, run_collective(comm, [&](Description& it) { __VA_ARGS__; }))  \
  ENTRY(nonblocking_name, (MINIMPI_UNWRAP parameters, MPI_Request * request), comm,           \
        start_collective(comm, request, [&](Description& it) { __VA_ARGS__; }))               \
  ENTRY(name##_init, (MINIMPI_UNWRAP parameters, MPI_Info info, MPI_Request * request), comm, \
        persist_collective(comm, info, request, [&](Description& it) { __VA_ARGS__; }))

// Defines the six symbols of a collective from one statement, which fills the Description `it`.
// The last parameter is `MPI_Comm comm`.
#define MINIMPI_COLLECTIVE(...) MINIMPI_COLLECTIVE_FORMS(MINIMPI_SIZED_ENTRY, __VA_ARGS__)
