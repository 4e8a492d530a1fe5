#include "api/fortran/callbacks.hpp"

#include <memory>

#include "api/c/binding_support.hpp"
#include "api/fortran/entry.hpp"

namespace minimpi::fortran {

// The predefined callbacks. A program may also call them itself.
#define MINIMPI_ATTRIBUTE_CALLBACKS(prefix, Integer)                                               \
  MINIMPI_FORTRAN void prefix##_dup_fn_(int*, int*, Integer*, const Integer* in, Integer* out,     \
                                        int* flag, int* ierror) {                                  \
    *out = *in;                                                                                    \
    *flag = 1;                                                                                     \
    *ierror = MPI_SUCCESS;                                                                         \
  }                                                                                                \
  MINIMPI_FORTRAN void prefix##_null_copy_fn_(int*, int*, Integer*, Integer*, Integer*, int* flag, \
                                              int* ierror) {                                       \
    *flag = 0;                                                                                     \
    *ierror = MPI_SUCCESS;                                                                         \
  }                                                                                                \
  MINIMPI_FORTRAN void prefix##_null_delete_fn_(int*, int*, Integer*, Integer*, int* ierror) {     \
    *ierror = MPI_SUCCESS;                                                                         \
  }

MINIMPI_ATTRIBUTE_CALLBACKS(mpi, int)
MINIMPI_ATTRIBUTE_CALLBACKS(mpi_comm, MPI_Aint)
MINIMPI_ATTRIBUTE_CALLBACKS(mpi_type, MPI_Aint)
MINIMPI_ATTRIBUTE_CALLBACKS(mpi_win, MPI_Aint)

// Only the addresses of these two matter.
MINIMPI_FORTRAN void mpi_conversion_fn_null_() {}
MINIMPI_FORTRAN void mpi_conversion_fn_null_c_() {}

namespace {

// A Fortran procedure, of whatever arguments.
using Procedure = void();

template <class Function>
Procedure* as_procedure(Function* function) {
  return reinterpret_cast<Procedure*>(function);
}

// Passes each argument by reference, and returns the procedure's ierror.
template <class... Arguments>
int call_fortran(Procedure* procedure, Arguments&&... arguments) {
  int error = MPI_SUCCESS;
  reinterpret_cast<void (*)(decltype(&arguments)..., int*)>(procedure)(&arguments..., &error);
  return to_error_code(error);
}

template <class Integer>
struct KeyState {
  Procedure* on_copy;
  Procedure* on_delete;
  Integer extra;
};

template <class Handle, class Integer>
int copy_attribute(Handle owner, int keyval, void* state, void* in, void* out, int* flag) {
  auto& key = *static_cast<KeyState<Integer>*>(state);
  auto original = static_cast<Integer>(from_attribute(in, keyval));
  Integer copy = 0;
  const int error =
      call_fortran(key.on_copy, to_integer(owner), keyval, key.extra, original, copy, *flag);
  if (*flag != 0) *static_cast<void**>(out) = to_attribute(copy);
  return error;
}

template <class Handle, class Integer>
int delete_attribute(Handle owner, int keyval, void* value, void* state) {
  auto& key = *static_cast<KeyState<Integer>*>(state);
  return call_fortran(key.on_delete, to_integer(owner), keyval,
                      static_cast<Integer>(from_attribute(value, keyval)), key.extra);
}

bool is_dup_fn(Procedure* on_copy) {
  return on_copy == as_procedure(mpi_dup_fn_) || on_copy == as_procedure(mpi_comm_dup_fn_) ||
         on_copy == as_procedure(mpi_type_dup_fn_) || on_copy == as_procedure(mpi_win_dup_fn_);
}

struct RequestState {
  Procedure* on_query;
  Procedure* on_free;
  Procedure* on_cancel;
  MPI_Aint* extra;  // the program's own variable, as in other MPIs, so callbacks can change it
};

int query_request(void* state, MPI_Status* status) {
  const auto& request = *static_cast<RequestState*>(state);
  return call_fortran(request.on_query, *request.extra, from_status(status));
}

int free_request(void* state) {
  const std::unique_ptr<RequestState> request(static_cast<RequestState*>(state));
  return call_fortran(request->on_free, *request->extra);
}

int cancel_request(void* state, int complete) {
  const auto& request = *static_cast<RequestState*>(state);
  return call_fortran(request.on_cancel, *request.extra, complete);
}

struct DatarepState {
  Procedure* on_read;
  Procedure* on_write;
  Procedure* on_extent;
  MPI_Aint extra;
};

template <class Count, Procedure* DatarepState::*Conversion>
int convert_data(void* user, MPI_Datatype type, Count count, void* file, MPI_Offset position,
                 void* state) {
  auto& datarep = *static_cast<DatarepState*>(state);
  return call_fortran(datarep.*Conversion, *static_cast<char*>(user), to_integer(type), count,
                      *static_cast<char*>(file), position, datarep.extra);
}

int extent_in_file(MPI_Datatype type, MPI_Aint* extent, void* state) {
  auto& datarep = *static_cast<DatarepState*>(state);
  return call_fortran(datarep.on_extent, to_integer(type), *extent, datarep.extra);
}

bool converts(Procedure* conversion) {
  return conversion != mpi_conversion_fn_null_ && conversion != mpi_conversion_fn_null_c_;
}

}  // namespace

void* to_attribute(MPI_Aint value) { return new (minimpi_new_cell(sizeof value)) MPI_Aint(value); }

MPI_Aint from_attribute(const void* value, int keyval) {
  // C gets pointers to the predefined attributes too, except for MPI_WIN_BASE.
  if (keyval == MPI_WIN_SIZE || minimpi_is_cell(value)) return *static_cast<const MPI_Aint*>(value);
  const bool is_int = (keyval >= MPI_TAG_UB && keyval <= MPI_UNIVERSE_SIZE) ||
                      (keyval > MPI_WIN_BASE && keyval <= MPI_WIN_MODEL);
  return is_int ? *static_cast<const int*>(value) : reinterpret_cast<MPI_Aint>(value);
}

template <class Handle, class Integer>
std::tuple<CopyFunction<Handle>*, DeleteFunction<Handle>*, void*> adapt_callbacks(
    CopyFunction<Handle>* on_copy, DeleteFunction<Handle>* on_delete, Integer* state) {
  using State = KeyState<Integer>;
  auto* key = new (minimpi_new_cell(sizeof(State)))
      State{as_procedure(on_copy), as_procedure(on_delete), *state};
  // C's own leaves an address that C has set an address, where Fortran's would make it an integer.
  auto* dup_fn = reinterpret_cast<CopyFunction<Handle>*>(as_procedure(MPI_DUP_FN));
  return {is_dup_fn(key->on_copy) ? dup_fn : copy_attribute<Handle, Integer>,
          delete_attribute<Handle, Integer>, key};
}

#define MINIMPI_KEY_CALLBACKS(Handle, Integer)                                                \
  template std::tuple<CopyFunction<Handle>*, DeleteFunction<Handle>*, void*> adapt_callbacks( \
      CopyFunction<Handle>*, DeleteFunction<Handle>*, std::add_pointer_t<Integer>)
MINIMPI_KEY_CALLBACKS(MPI_Comm, int);
MINIMPI_KEY_CALLBACKS(MPI_Comm, MPI_Aint);
MINIMPI_KEY_CALLBACKS(MPI_Datatype, MPI_Aint);
MINIMPI_KEY_CALLBACKS(MPI_Win, MPI_Aint);

std::tuple<MPI_Grequest_query_function*, MPI_Grequest_free_function*, MPI_Grequest_cancel_function*,
           void*>
adapt_callbacks(MPI_Grequest_query_function* on_query, MPI_Grequest_free_function* on_free,
                MPI_Grequest_cancel_function* on_cancel, MPI_Aint* state) {
  return {query_request, free_request, cancel_request,
          new RequestState{as_procedure(on_query), as_procedure(on_free), as_procedure(on_cancel),
                           state}};
}

// A data representation cannot be unregistered, so its state is never freed.
template <class Count>
std::tuple<ConversionFunction<Count>*, ConversionFunction<Count>*, MPI_Datarep_extent_function*,
           void*>
adapt_callbacks(ConversionFunction<Count>* on_read, ConversionFunction<Count>* on_write,
                MPI_Datarep_extent_function* on_extent, MPI_Aint* state) {
  auto* datarep = new DatarepState{as_procedure(on_read), as_procedure(on_write),
                                   as_procedure(on_extent), *state};
  return {converts(datarep->on_read) ? convert_data<Count, &DatarepState::on_read> : nullptr,
          converts(datarep->on_write) ? convert_data<Count, &DatarepState::on_write> : nullptr,
          extent_in_file, datarep};
}

#define MINIMPI_DATAREP_CALLBACKS(Count)                                      \
  template std::tuple<ConversionFunction<Count>*, ConversionFunction<Count>*, \
                      MPI_Datarep_extent_function*, void*>                    \
  adapt_callbacks(ConversionFunction<Count>*, ConversionFunction<Count>*,     \
                  MPI_Datarep_extent_function*, MPI_Aint*)
MINIMPI_DATAREP_CALLBACKS(int);
MINIMPI_DATAREP_CALLBACKS(MPI_Count);

}  // namespace minimpi::fortran
