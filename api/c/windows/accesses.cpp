// Put, get and the accumulates, and their forms that give a request.

#include "api/c/datatype.hpp"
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

Update to_update(MPI_Op op, bool fetches) {
  if (const std::optional<Builtin> builtin = find_builtin(op)) return rma::update_by(*builtin);
  if (op == MPI_REPLACE) return Update::replace;
  if (op != MPI_NO_OP) reject(MPI_ERR_OP, "an accumulate takes only a predefined operation");
  if (!fetches) reject(MPI_ERR_OP, "MPI_NO_OP is only for the accumulates that fetch");
  return Update::none;
}

template <void (rma::Window::*kMove)(const TypedBuffer&, const rma::Place&)>
[[gnu::always_inline]] inline void move_data(const OriginArguments& origin,
                                             const TargetArguments& target, MPI_Win win) {
  rma::Window& window = to_window(win, target.rank);
  const TypedBuffer buffer = origin.checked();
  const rma::Place place = target.checked();
  if (!is_target(window, target.rank)) return;
  if (process.checking) [[unlikely]] {
    check_signatures(*buffer.type, buffer.size(), place.type, size_of(place));
  }
  (window.*kMove)(buffer, place);
}

// `result` may be null.
[[gnu::always_inline]] inline void accumulate(const OriginArguments& origin,
                                              const OriginArguments* result,
                                              const TargetArguments& target, MPI_Op op,
                                              MPI_Win win) {
  rma::Window& window = to_window(win, target.rank);
  const Update update = to_update(op, result != nullptr);
  const TypedBuffer operand = update != Update::none ? origin.checked() : TypedBuffer();
  const TypedBuffer old = result != nullptr ? result->checked() : TypedBuffer();
  const rma::Place place = target.checked();
  if (!is_target(window, target.rank)) return;
  window.accumulate(operand, result != nullptr ? &old : nullptr, place, update);
}

// One copy of each, for all the forms of its call.
[[gnu::noinline]] void put(const OriginArguments& origin, const TargetArguments& target,
                           MPI_Win win) {
  move_data<&rma::Window::put>(origin, target, win);
}
[[gnu::noinline]] void get(const OriginArguments& origin, const TargetArguments& target,
                           MPI_Win win) {
  move_data<&rma::Window::get>(origin, target, win);
}
[[gnu::noinline]] void accumulate(const OriginArguments& origin, const TargetArguments& target,
                                  MPI_Op op, MPI_Win win) {
  accumulate(origin, nullptr, target, op, win);
}
[[gnu::noinline]] void get_accumulate(const OriginArguments& origin, const OriginArguments& result,
                                      const TargetArguments& target, MPI_Op op, MPI_Win win) {
  accumulate(origin, &result, target, op, win);
}

void compare_and_swap(const void* desired, const void* expected, void* result,
                      const TargetArguments& target, MPI_Win win) {
  rma::Window& window = to_window(win, target.rank);
  const rma::Place place = target.checked();
  if (desired == nullptr || expected == nullptr || result == nullptr) {
    reject(MPI_ERR_BUFFER, "one of the three buffers is null");
  }
  if (is_target(window, target.rank)) window.compare_and_swap(expected, desired, result, place);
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
                       accumulate({origin_addr, origin_count, origin_type},
                                  {rank, disp, count, type}, op, win),
                       MINIMPI_ORIGIN(const void*), MINIMPI_TARGET, MPI_Op op)
MINIMPI_ACCESS_ENTRIES(MPI_Get_accumulate, MPI_Rget_accumulate,
                       get_accumulate({origin_addr, origin_count, origin_type},
                                      {result_addr, result_count, result_type},
                                      {rank, disp, count, type}, op, win),
                       MINIMPI_ORIGIN(const void*), MINIMPI_RESULT, MINIMPI_TARGET, MPI_Op op)

MINIMPI_ENTRY(MPI_Fetch_and_op,
              (const void* origin_addr, void* result_addr, MPI_Datatype type, int rank,
               MPI_Aint disp, MPI_Op op, MPI_Win win),
              win,
              get_accumulate({origin_addr, 1, type}, {result_addr, 1, type}, {rank, disp, 1, type},
                             op, win))
MINIMPI_ENTRY(MPI_Compare_and_swap,
              (const void* origin_addr, const void* compare_addr, void* result_addr,
               MPI_Datatype type, int rank, MPI_Aint disp, MPI_Win win),
              win,
              compare_and_swap(origin_addr, compare_addr, result_addr, {rank, disp, 1, type}, win))

}  // namespace minimpi::c
