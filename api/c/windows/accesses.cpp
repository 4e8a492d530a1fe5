// Put, get and the accumulates, and their forms that give a request.

#include <climits>

#include "api/c/datatype.hpp"
#include "api/c/diagnosis/buffer_check.hpp"
#include "api/c/diagnosis/operand_trace.hpp"
#include "api/c/entry.hpp"
#include "api/c/op.hpp"
#include "api/c/request.hpp"
#include "api/c/status.hpp"
#include "api/c/windows/diagnosis.hpp"
#include "api/c/windows/win.hpp"
#include "rma/access.hpp"

namespace minimpi::c {
namespace {

using rma::Update;

// The arguments that name a buffer of this rank, and memory in a window.
struct OriginArguments {
  TypedBuffer checked() const { return to_buffer(address, count, type); }

  const void* address;
  MPI_Count count;
  MPI_Datatype type;
};

struct TargetArguments {
  rma::Place checked() const {
    const Datatype& layout = to_datatype(type);
    layout.check_count(count);
    return {rank, displacement, count, layout};
  }

  int rank;
  MPI_Aint displacement;
  MPI_Count count;
  MPI_Datatype type;
};

// An access that was served, and whose buffers are still in use.
class AccessRequest final : public Request {
 public:
  AccessRequest(Win& win, rma::Outbox& outbox, const rma::Outbox::Mark& mark)
      : Request(nullptr), win_(&win), outbox_(outbox), mark_(mark) {}

  bool done() const override { return outbox_.reached(mark_); }

  void report(MPI_Status* status) override {
    set_status(status);
    try {
      outbox_.check();
    } catch (const std::exception& error) {
      throw OwnedRejection(Rejection(error), win_->errhandler, win_->handle);
    }
  }

 private:
  Ref<Win> win_;
  rma::Outbox& outbox_;
  rma::Outbox::Mark mark_;
};

// Calls `access`, and makes the request that stands for it.
template <class Access>
void with_request(MPI_Win handle, int rank, MPI_Request* result, Access access) {
  Win& win = to_win(handle);
  MPI_Request& request = out(result, "the request") = MPI_REQUEST_NULL;
  access();
  request = finished_request();
  if (rank == MPI_PROC_NULL) return;
  if (rma::Outbox* outbox = win.window.outbox_to_watch(rank)) {
    const rma::Outbox::Mark mark = outbox->mark(rma::Completion::local);
    request = publish(std::make_unique<AccessRequest>(win, *outbox, mark));
  }
}

[[gnu::always_inline]] inline Update to_update(MPI_Op op, bool fetches) {
  if (const std::optional<Builtin> builtin = find_builtin(op)) return rma::update_by(*builtin);
  if (op == MPI_REPLACE) return Update::replace;
  if (op != MPI_NO_OP) reject(MPI_ERR_OP, "an accumulate takes only a predefined operation");
  if (!fetches) reject(MPI_ERR_OP, "MPI_NO_OP is only for the accumulates that fetch");
  return Update::none;
}

// These take any arguments. They are out of line, and take them by value, so that the shortcuts
// below keep theirs in registers.
template <void (rma::Window::*kMove)(const TypedBuffer&, const rma::Place&),
          ConflictCheck::Kind kKind>
[[gnu::noinline]] void move_any(OriginArguments origin, TargetArguments target, MPI_Win win) {
  rma::Window& window = to_window(win, target.rank);
  const TypedBuffer buffer = origin.checked();
  const rma::Place place = target.checked();
  if (!is_target(window, target.rank)) return;
  if (process.checking) [[unlikely]] {
    check_signatures(*buffer.type, buffer.size(), place.type, size_of(place));
    check_length(buffer, current_origin());
  }
  if (process.observing) trace_access(size_of(place));
  (window.*kMove)(buffer, place);
  if (process.checking) [[unlikely]] {
    to_win(win).conflicts.note(window, place, std::min(buffer.size(), size_of(place)), kKind);
  }
}

[[gnu::noinline]] void accumulate_any(OriginArguments origin, std::optional<OriginArguments> result,
                                      TargetArguments target, MPI_Op op, MPI_Win win) {
  rma::Window& window = to_window(win, target.rank);
  const Update update = to_update(op, result.has_value());
  const TypedBuffer operand = update != Update::none ? origin.checked() : TypedBuffer();
  const TypedBuffer old = result ? result->checked() : TypedBuffer();
  const rma::Place place = target.checked();
  if (!is_target(window, target.rank)) return;
  if (process.observing) trace_access(size_of(place));
  // The elements that a short operand does not reach are fetched too.
  const bool is_short = result && update != Update::none && operand.size() < size_of(place);
  for (int pass = is_short ? 0 : 1; pass < 2; ++pass) {
    window.accumulate(operand, result ? &old : nullptr, place, pass == 0 ? Update::none : update);
  }
  if (process.checking) [[unlikely]] {
    using Kind = ConflictCheck::Kind;
    const bool only_fetches = update == Update::none;
    to_win(win).conflicts.note(window, place, only_fetches ? size_of(place) : operand.size(),
                               only_fetches ? Kind::atomic_get : Kind::accumulate);
  }
}

// The type, if both sides are the same run of predefined elements and need no more checking.
[[gnu::always_inline]] inline const Datatype* plain_type(OriginArguments origin,
                                                         TargetArguments target) {
  const std::uintptr_t index = number_of(target.type) - kFirstTypeHandle;
  const bool alike = origin.type == target.type && origin.count == target.count &&
                     target.count > 0 && target.count <= INT_MAX && index < kTypesByHandle.size() &&
                     number_of(origin.address) >= kLeastAddress;
  const Datatype* type = alike ? kTypesByHandle[index] : nullptr;
  return type != nullptr && type->contiguous() ? type : nullptr;
}

// The target's bytes, if a plain copy can do the access. Otherwise they are empty.
[[gnu::always_inline]] inline Bytes plain_run(OriginArguments origin, TargetArguments target,
                                              const rma::Window* window) {
  const Datatype* type = plain_type(origin, target);
  if (window == nullptr || type == nullptr) return {};
  const rma::Place place{target.rank, target.displacement, target.count, *type};
  std::byte* run = window->direct_run(place);
  return {run, run != nullptr ? size_of(place) : 0};
}

[[gnu::always_inline]] inline void put(OriginArguments origin, TargetArguments target,
                                       MPI_Win win) {
  const Bytes run = plain_run(origin, target, find_unobserved_window(win, target.rank));
  if (run.empty())
    return move_any<&rma::Window::put, ConflictCheck::Kind::put>(origin, target, win);
  copy_bytes(run.data(), displace(origin.address, 0), run.size());
}

[[gnu::always_inline]] inline void get(OriginArguments origin, TargetArguments target,
                                       MPI_Win win) {
  rma::Window* window = find_unobserved_window(win, target.rank);
  const Bytes run = plain_run(origin, target, window);
  if (run.empty())
    return move_any<&rma::Window::get, ConflictCheck::Kind::get>(origin, target, win);
  window->note_direct_read(run.size());
  copy_bytes(displace(origin.address, 0), run.data(), run.size());
}

[[gnu::always_inline]] inline void accumulate(OriginArguments origin,
                                              std::optional<OriginArguments> result,
                                              TargetArguments target, MPI_Op op, MPI_Win win) {
  rma::Window* window = find_unobserved_window(win, target.rank);
  const Datatype* type = plain_type(origin, target);
  if (window == nullptr || type == nullptr || (result && plain_type(*result, target) == nullptr) ||
      !window->try_accumulate(origin.address, result ? displace(result->address, 0) : nullptr,
                              {target.rank, target.displacement, target.count, *type},
                              to_update(op, result.has_value()))) {
    accumulate_any(origin, result, target, op, win);
  }
}

void compare_and_swap(const void* desired, const void* expected, void* result,
                      const TargetArguments& target, MPI_Win win) {
  rma::Window& window = to_window(win, target.rank);
  const rma::Place place = target.checked();
  if (desired == nullptr || expected == nullptr || result == nullptr) {
    reject(MPI_ERR_BUFFER, "one of the three buffers is null");
  }
  if (!is_target(window, target.rank)) return;
  if (process.observing) trace_access(size_of(place));
  window.compare_and_swap(expected, desired, result, place);
}

}  // namespace

#define MINIMPI_ORIGIN(pointer) pointer origin_addr, Count origin_count, MPI_Datatype origin_type
#define MINIMPI_RESULT void *result_addr, Count result_count, MPI_Datatype result_type
#define MINIMPI_TARGET int rank, MPI_Aint disp, Count count, MPI_Datatype type

// Defines a call, and its form with a request, whose name has an R.
#define MINIMPI_ACCESS_ENTRIES(name, request_name, access, ...)                             \
  MINIMPI_SIZED_ENTRY(name, (__VA_ARGS__, MPI_Win win), win, access)                        \
  MINIMPI_SIZED_ENTRY(request_name, (__VA_ARGS__, MPI_Win win, MPI_Request * request), win, \
                      with_request(win, rank, request, [&] { access; }))

MINIMPI_ACCESS_ENTRIES(MPI_Put, MPI_Rput,
                       put({origin_addr, origin_count, origin_type}, {rank, disp, count, type},
                           win),
                       MINIMPI_ORIGIN(const void*), MINIMPI_TARGET)
MINIMPI_ACCESS_ENTRIES(MPI_Get, MPI_Rget,
                       get({origin_addr, origin_count, origin_type}, {rank, disp, count, type},
                           win),
                       MINIMPI_ORIGIN(void*), MINIMPI_TARGET)
MINIMPI_ACCESS_ENTRIES(MPI_Accumulate, MPI_Raccumulate,
                       accumulate({origin_addr, origin_count, origin_type}, std::nullopt,
                                  {rank, disp, count, type}, op, win),
                       MINIMPI_ORIGIN(const void*), MINIMPI_TARGET, MPI_Op op)
MINIMPI_ACCESS_ENTRIES(MPI_Get_accumulate, MPI_Rget_accumulate,
                       accumulate({origin_addr, origin_count, origin_type},
                                  OriginArguments{result_addr, result_count, result_type},
                                  {rank, disp, count, type}, op, win),
                       MINIMPI_ORIGIN(const void*), MINIMPI_RESULT, MINIMPI_TARGET, MPI_Op op)

MINIMPI_ENTRY(MPI_Fetch_and_op,
              (const void* origin_addr, void* result_addr, MPI_Datatype type, int rank,
               MPI_Aint disp, MPI_Op op, MPI_Win win),
              win,
              accumulate({origin_addr, 1, type}, OriginArguments{result_addr, 1, type},
                         {rank, disp, 1, type}, op, win))
MINIMPI_ENTRY(MPI_Compare_and_swap,
              (const void* origin_addr, const void* compare_addr, void* result_addr,
               MPI_Datatype type, int rank, MPI_Aint disp, MPI_Win win),
              win,
              compare_and_swap(origin_addr, compare_addr, result_addr, {rank, disp, 1, type}, win))

}  // namespace minimpi::c
