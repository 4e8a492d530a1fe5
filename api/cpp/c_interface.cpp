// <minimpi/minimpi.h>, on top of the C++ interface.
#include <minimpi/minimpi.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>

#include "api/cpp/c_options.hpp"
#include "collectives/call.hpp"
#include "runtime/error.hpp"
#include "runtime/os/interruption.hpp"

struct minimpi_group : minimpi::Group {
  explicit minimpi_group(Group group) : Group(std::move(group)) { take_state(handed_state); }

  void run(const minimpi::detail::Arguments& arguments, const minimpi::Limit& limit) {
    Collectives::perform(arguments, limit);
  }
  minimpi::Request<> start(const minimpi::detail::Arguments& arguments,
                           const minimpi::Limit& limit) {
    return Collectives::launch(arguments, limit);
  }

  std::string handed_state;
};

struct minimpi_request {
  std::shared_ptr<minimpi::AnyRequest> request;
  std::function<void()> store_result;  // empty once it has
};

namespace minimpi::embed {
namespace {

static_assert(MINIMPI_ANY_SOURCE == kAnySource && MINIMPI_ANY_TAG == kAnyTag);

constexpr minimpi_error kNoMemoryForError{MINIMPI_OUT_OF_MEMORY, -1, "out of memory"};

std::atomic<os::Interruption::Check> interrupt_check = nullptr;

struct OwnedError : minimpi_error {
  std::string text;
};

minimpi_fault c_fault(Fault fault) {
  // In the order of minimpi_fault, from its second value.
  constexpr std::array kFaults{
      Fault::peer_died,     Fault::peer_left, Fault::deadline, Fault::cancelled, Fault::withdrawn,
      Fault::revoked,       Fault::expelled,  Fault::minority, Fault::mismatch,  Fault::truncated,
      Fault::out_of_memory, Fault::protocol,  Fault::system};
  const auto* const found = std::ranges::find(kFaults, fault);
  if (found == kFaults.end()) return MINIMPI_INVALID;
  return static_cast<minimpi_fault>(MINIMPI_PEER_DIED + (found - kFaults.begin()));
}

const minimpi_error* c_error(Fault fault, Rank rank, const char* message) {
  auto* error = new OwnedError{{c_fault(fault), rank, nullptr}, message};
  error->message = error->text.c_str();
  return error;
}

template <class Body>
const minimpi_error* catching(Body body) noexcept try {
  try {
    const os::Interruption interruption(interrupt_check);
    body();
    return nullptr;
  } catch (const Error& error) {
    return c_error(error.fault(), error.rank().value_or(-1), error.what());
  } catch (const std::bad_alloc&) {
    return &kNoMemoryForError;
  } catch (const std::exception& error) {
    return c_error(Fault::system, -1, error.what());
  }
} catch (const std::bad_alloc&) {
  return &kNoMemoryForError;
}

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail(Fault::invalid_argument, "the {} is null", name);
  return *pointer;
}

Limit limit_from(double seconds) {
  return seconds < 0 ? Limit() : Limit(std::chrono::duration<double>(seconds));
}

Output c_buffer(const void* data, std::size_t count, std::size_t element_size = 1) {
  if (data == nullptr && count != 0) fail(Fault::invalid_buffer, "the buffer is null");
  if (count > PTRDIFF_MAX / element_size)
    fail(Fault::invalid_count, "the count {} is too large", count);
  Output buffer;
  buffer.payload = {data, count * element_size};
  buffer.element_size = buffer.packed_element_size = element_size;
  return buffer;
}

ConstBytes c_bytes(const void* data, std::size_t size) {
  return {c_buffer(data, size).payload.data(), size};
}

// `store` is given the request's result, if it has one, by minimpi_wait().
template <class Result, class Store = std::identity>
minimpi_request* c_request(Request<Result> request, Store store = {}) {
  const auto shared = std::make_shared<Request<Result>>(std::move(request));
  if constexpr (std::is_void_v<Result>) {
    return new minimpi_request{shared, nullptr};
  } else {
    return new minimpi_request{shared, [shared, store] { store(shared->wait()); }};
  }
}

auto group_store(minimpi_group** place) {
  required(place, "place for the group") = nullptr;
  return [place](Group group) { *place = new minimpi_group(std::move(group)); };
}

struct ElementType {
  std::size_t size;
  detail::Reduction (*reduction)(Builtin);
  detail::Reduction (*mean)(Average);
};

// In the order of minimpi_type.
template <class... T>
constexpr std::array kTypesOf{
    ElementType{sizeof(T), &detail::reduction_of<T>, &detail::reduction_of<T>}...};
constexpr auto kElementTypes =
    kTypesOf<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
             std::uint16_t, std::uint32_t, std::uint64_t, float16, bfloat16, float, double,
             std::complex<float>, std::complex<double>>;
constexpr std::array kOperations{sum,    product, min,         max,        bit_and,
                                 bit_or, bit_xor, logical_and, logical_or, logical_xor};
constexpr std::array kCollectiveKinds{
    Collective::barrier, Collective::bcast,     Collective::gather,
    Collective::scatter, Collective::allgather, Collective::alltoall,
    Collective::reduce,  Collective::allreduce, Collective::reduce_scatter_block,
    Collective::scan};

template <class Table>
const auto& row_of(const Table& table, int index, std::string_view name) {
  if (index < 0 || index >= std::ssize(table)) {
    fail(Fault::invalid_argument, "there is no {} {}", name, index);
  }
  return table[index];
}

}  // namespace
}  // namespace minimpi::embed

using minimpi::embed::c_buffer;
using minimpi::embed::c_bytes;
using minimpi::embed::c_request;
using minimpi::embed::catching;
using minimpi::embed::group_store;
using minimpi::embed::limit_from;
using minimpi::embed::required;

void minimpi_free_error(const minimpi_error* error) {
  if (error == &minimpi::embed::kNoMemoryForError) return;
  delete static_cast<const minimpi::embed::OwnedError*>(error);
}

void minimpi_set_interrupt_check(int (*check)()) { minimpi::embed::interrupt_check = check; }

const minimpi_error* minimpi_join(const char* const* options, minimpi_group** joined,
                                  double seconds, minimpi_request** request) {
  return catching([&] {
    const auto store = group_store(joined);
    const minimpi::Options own = minimpi::embed::options_from_texts(options);
    if (request == nullptr) return store(minimpi::join(own, limit_from(seconds)));
    *request = c_request(minimpi::ijoin(own, limit_from(seconds)), store);
  });
}

const minimpi_error* minimpi_regroup(minimpi_group* group, const void* state, size_t bytes,
                                     minimpi_group** next, double seconds,
                                     minimpi_request** request) {
  return catching([&] {
    minimpi::Group& own = required(group, "group");
    const auto store = group_store(next);
    if (request == nullptr) return store(own.regroup(c_bytes(state, bytes), limit_from(seconds)));
    *request = c_request(own.iregroup(c_bytes(state, bytes), limit_from(seconds)), store);
  });
}

const minimpi_error* minimpi_shrink(minimpi_group* group, minimpi_group** next, double seconds,
                                    minimpi_request** request) {
  return catching([&] {
    minimpi::Group& own = required(group, "group");
    const auto store = group_store(next);
    if (request == nullptr) return store(own.shrink(limit_from(seconds)));
    *request = c_request(own.ishrink(limit_from(seconds)), store);
  });
}

const minimpi_error* minimpi_agree(minimpi_group* group, uint32_t flags, uint32_t* common,
                                   double seconds, minimpi_request** request) {
  return catching([&] {
    minimpi::Group& own = required(group, "group");
    const auto store = [&place = required(common, "place for the flags")](uint32_t all) {
      place = all;
    };
    if (request == nullptr) return store(own.agree(flags, limit_from(seconds)));
    *request = c_request(own.iagree(flags, limit_from(seconds)), store);
  });
}

const minimpi_error* minimpi_split(minimpi_group* group, int color, int key, minimpi_group** part,
                                   double seconds) {
  return catching(
      [&] { group_store(part)(required(group, "group").split(color, key, limit_from(seconds))); });
}

const minimpi_error* minimpi_revoke(minimpi_group* group) {
  return catching([&] { required(group, "group").revoke(); });
}

void minimpi_free_group(minimpi_group* group) { delete group; }

int minimpi_rank(const minimpi_group* group) { return group->rank(); }
int minimpi_size(const minimpi_group* group) { return group->size(); }
uint64_t minimpi_epoch(const minimpi_group* group) { return group->epoch(); }

const char* minimpi_name_of(const minimpi_group* group, int rank) {
  return rank >= 0 && rank < group->size() ? group->name_of(rank).c_str() : nullptr;
}

const char* minimpi_address_of(const minimpi_group* group, int rank) {
  return rank >= 0 && rank < group->size() ? group->address_of(rank).c_str() : nullptr;
}

const void* minimpi_handed_state(const minimpi_group* group, size_t* bytes) {
  *bytes = group->handed_state.size();
  return *bytes != 0 ? group->handed_state.data() : nullptr;
}

minimpi_counters minimpi_counters_of(const minimpi_group* group) {
  return std::bit_cast<minimpi_counters>(group->counters());
}

const minimpi_error* minimpi_dead(const minimpi_group* group, int* ranks, int* count) {
  return catching([&] {
    const std::vector<int> dead = required(group, "group").dead();
    std::ranges::copy(dead, &required(ranks, "place for the ranks"));
    required(count, "place for the count") = static_cast<int>(dead.size());
  });
}

const minimpi_error* minimpi_send(minimpi_group* group, const void* data, size_t bytes, int to,
                                  int tag, double seconds, minimpi_request** request) {
  return catching([&] {
    minimpi::Group& own = required(group, "group");
    if (request == nullptr) return own.send(c_bytes(data, bytes), to, tag, limit_from(seconds));
    *request = c_request(own.isend(c_bytes(data, bytes), to, tag, limit_from(seconds)));
  });
}

const minimpi_error* minimpi_recv(minimpi_group* group, void* buffer, size_t bytes, int from,
                                  int tag, minimpi_status* status, double seconds,
                                  minimpi_request** request) {
  return catching([&] {
    minimpi::Group& own = required(group, "group");
    const minimpi::Output room = c_buffer(buffer, bytes);
    const auto store = [status](minimpi::Status got) {
      if (status != nullptr) *status = {got.source, got.tag, got.bytes};
    };
    if (request == nullptr) return store(own.recv(room, from, tag, limit_from(seconds)));
    *request = c_request(own.irecv(room, from, tag, limit_from(seconds)), store);
  });
}

const minimpi_error* minimpi_probe(minimpi_group* group, int from, int tag,
                                   minimpi_status* status) {
  return catching([&] {
    const minimpi::Status got =
        required(group, "group").probe(from, tag).value_or(minimpi::Status{MINIMPI_ANY_SOURCE});
    required(status, "place for the status") = {got.source, got.tag, got.bytes};
  });
}

const minimpi_error* minimpi_run(minimpi_group* group, minimpi_collective collective,
                                 const void* in, size_t in_count, void* out, size_t out_count,
                                 minimpi_type type, minimpi_op op, int root, double seconds,
                                 minimpi_request** request) {
  using namespace minimpi::embed;
  return catching([&] {
    minimpi_group& own = required(group, "group");
    minimpi::detail::Arguments arguments;
    std::optional<minimpi::detail::Reduction> reduction;
    // The other members may go ahead, as in any collective whose arguments are bad on only one.
    try {
      arguments.kind = row_of(kCollectiveKinds, collective, "collective");
      if (is_rooted(arguments.kind)) arguments.root = root;
      if (collective != MINIMPI_BARRIER) {
        const ElementType& element = row_of(kElementTypes, type, "type");
        if (collective != MINIMPI_BROADCAST) arguments.send = c_buffer(in, in_count, element.size);
        arguments.recv = c_buffer(out, out_count, element.size);
        if (is_reduction(arguments.kind)) {
          arguments.reduction = &reduction.emplace(
              op == MINIMPI_AVERAGE ? element.mean(minimpi::average)
                                    : element.reduction(row_of(kOperations, op, "operation")));
        }
      }
    } catch (const minimpi::Error&) {
      own.revoke();
      throw;
    }
    if (request == nullptr) return own.run(arguments, limit_from(seconds));
    *request = c_request(own.start(arguments, limit_from(seconds)));
  });
}

int minimpi_test(minimpi_request* request) { return request->request->test() ? 1 : 0; }

const minimpi_error* minimpi_wait(minimpi_request* request) {
  return catching([&] {
    required(request, "request").request->wait();
    if (const auto store = std::exchange(request->store_result, nullptr)) store();
  });
}

const minimpi_error* minimpi_notify(minimpi_request* request, int eventfd) {
  return catching([&] {
    required(request, "request").request->when_done([eventfd] { ::eventfd_write(eventfd, 1); });
  });
}

void minimpi_cancel(minimpi_request* request) { request->request->cancel(); }
void minimpi_free_request(minimpi_request* request) { delete request; }
