#include "api/c/op.hpp"

#include <variant>

#include "api/c/binding_support.hpp"
#include "api/c/callback.hpp"
#include "api/c/datatype.hpp"
#include "api/c/diagnosis/origins.hpp"
#include "api/c/entry.hpp"
#include "collectives/ops/reducer.hpp"

namespace minimpi::c {
namespace {

struct UserOp {
  std::variant<MPI_User_function*, MPI_User_function_c*> function;
  bool commutative = false;
  OpCaller* caller = nullptr;
};

constinit HandleTable<MPI_Op, UserOp> user_ops;

bool is_one_sided(MPI_Op handle) { return handle == MPI_REPLACE || handle == MPI_NO_OP; }

// Wraps the program's function so that it is told its datatype, and runs with the lock let go.
// A Reducer passes a few thousand instances at a time, so any Length holds their number.
template <class Length>
Op::Function bind_type(void (*function)(void*, void*, Length*, MPI_Datatype*), OpCaller* caller,
                       MPI_Datatype type) {
  const auto* derived = datatypes.find(type);
  const TypeRef kept = derived != nullptr ? derived->type : TypeRef();
  return [function, caller, type, kept](const void* in, void* inout, std::int64_t count) {
    // The function may ask about its type even if the program has freed the handle.
    const bool freed = kept.get() != nullptr && datatypes.find(type) == nullptr;
    MPI_Datatype live = freed ? publish(kept) : type;
    auto length = static_cast<Length>(count);
    MPI_Datatype told = live;
    {
      const Unlocked unlocked;
      if (caller != nullptr) {
        caller(reinterpret_cast<void (*)()>(function), const_cast<void*>(in), inout, &length, told);
      } else {
        function(const_cast<void*>(in), inout, &length, &told);
      }
    }
    if (freed) free_datatype(live);
  };
}

template <class Function>
void create_op(Function* function, int commute, MPI_Op* result) {
  MPI_Op& handle = out(result, "the operation");
  if (function == nullptr) reject(MPI_ERR_ARG, "the operation's function is null");
  handle = hand_out(user_ops, {function, commute != 0});
}

void free_op(MPI_Op& handle) {
  if (find_builtin(handle) || is_one_sided(handle)) {
    reject(MPI_ERR_OP, "a predefined operation cannot be freed");
  }
  user_ops.erase(handle);
  handle = MPI_OP_NULL;
}

bool commutes(MPI_Op handle) {
  return !is_one_sided(handle) && to_op(handle, MPI_DATATYPE_NULL).commutative();
}

void reduce_local(const void* in, void* inout, MPI_Count count, MPI_Datatype type, MPI_Op op) {
  const TypedBuffer left = to_buffer(in, count, type);
  const TypedBuffer right = to_buffer(inout, count, type);
  const Reducer reducer(to_op(op, type), *left.type);
  if (in == inout && left.size() != 0) reject(MPI_ERR_BUFFER, "the two buffers are the same");
  reducer.combine(right.payload(), left.payload(), right.payload());
}

}  // namespace

Op to_op(MPI_Op handle, MPI_Datatype type) {
  if (const std::optional<Builtin> builtin = find_builtin(handle)) return *builtin;
  if (is_one_sided(handle)) {
    reject(MPI_ERR_OP, "MPI_REPLACE and MPI_NO_OP are for one-sided calls, not for reductions");
  }
  const UserOp& op = user_ops.at(handle);
  return Op::user(
      std::visit([&](auto* function) { return bind_type(function, op.caller, type); }, op.function),
      op.commutative);
}

extern "C" [[gnu::visibility("default")]] void minimpi_set_op_caller(MPI_Op op, OpCaller* caller) {
  const ApiCall this_call(nullptr);
  user_ops.at(op).caller = caller;
}

MINIMPI_ENTRY(MPI_Op_create, (MPI_User_function * user_fn, int commute, MPI_Op* op), kNoComm,
              create_op(user_fn, commute, op))
MINIMPI_ENTRY(MPI_Op_create_c, (MPI_User_function_c * user_fn, int commute, MPI_Op* op), kNoComm,
              create_op(user_fn, commute, op))
MINIMPI_ENTRY(MPI_Op_free, (MPI_Op * op), kNoComm, free_op(out(op, "the operation")))
MINIMPI_ENTRY(MPI_Op_commutative, (MPI_Op op, int* commute), kNoComm,
              out(commute) = commutes(op) ? 1 : 0)
MINIMPI_SIZED_ENTRY(MPI_Reduce_local,
                    (const void* inbuf, void* inoutbuf, Count count, MPI_Datatype type, MPI_Op op),
                    kNoComm, reduce_local(inbuf, inoutbuf, count, type, op))
MINIMPI_HANDLE_ENTRIES(MPI_Op, MPI_Op, user_ops)

}  // namespace minimpi::c
