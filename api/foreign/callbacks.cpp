#include "api/foreign/callbacks.hpp"

#include "api/foreign/statuses.hpp"

namespace minimpi::foreign {

// The predefined callbacks, for every kind of owner.
MINIMPI_FOREIGN int foreign_dup_fn(void*, int, void*, void* in, void** out, int* flag) {
  *out = in;
  *flag = 1;
  return MPI_SUCCESS;
}

MINIMPI_FOREIGN int foreign_null_copy_fn(void*, int, void*, void*, void**, int* flag) {
  *flag = 0;
  return MPI_SUCCESS;
}

MINIMPI_FOREIGN int foreign_null_delete_fn() { return MPI_SUCCESS; }

namespace {

// The callbacks of one key, request or data representation, in the order of the call's arguments.
struct Callbacks {
  template <class... Functions>
  explicit Callbacks(void* extra, Functions*... each)
      : state(extra), functions{reinterpret_cast<void (*)()>(each)...} {}

  template <class... Arguments>
  int call(std::size_t which, Arguments... arguments) const {
    const int code = reinterpret_cast<int (*)(Arguments...)>(functions[which])(arguments...);
    return code == MPI_SUCCESS ? code : to_standard(Family::error, code);
  }

  void* state;
  std::array<void (*)(), 3> functions;
};

const Callbacks& callbacks_in(void* state) { return *static_cast<Callbacks*>(state); }

template <class Handle>
int on_attribute_copy(Handle owner, int keyval, void* state, void* in, void* out, int* flag) {
  const Callbacks& key = callbacks_in(state);
  return key.call(0, from_handle<CHandle<Handle>>(owner), keyval, key.state, in, out, flag);
}

template <class Handle>
int on_attribute_delete(Handle owner, int keyval, void* value, void* state) {
  const Callbacks& key = callbacks_in(state);
  return key.call(1, from_handle<CHandle<Handle>>(owner), keyval, value, key.state);
}

int on_request_query(void* state, MPI_Status* status) {
  CallbackStatus told(status);
  return callbacks_in(state).call<void*, ForeignStatus*>(0, callbacks_in(state).state, &told);
}

int on_request_free(void* state) {
  const std::unique_ptr<Callbacks> request(static_cast<Callbacks*>(state));
  return request->functions[1] != nullptr ? request->call(1, request->state) : MPI_SUCCESS;
}

int on_request_cancel(void* state, int complete) {
  return callbacks_in(state).call(2, callbacks_in(state).state, complete);
}

template <class Count, std::size_t Which>
int on_conversion(void* user, MPI_Datatype type, Count count, void* file, MPI_Offset position,
                  void* state) {
  const Callbacks& datarep = callbacks_in(state);
  return datarep.call(Which, user, from_handle<CHandle<MPI_Datatype>>(type), count, file, position,
                      datarep.state);
}

int on_extent_query(MPI_Datatype type, MPI_Aint* extent, void* state) {
  const Callbacks& datarep = callbacks_in(state);
  return datarep.call(2, from_handle<CHandle<MPI_Datatype>>(type), extent, datarep.state);
}

// A null callback stays null.
template <class Function>
Function* if_given(Function* given, Function* adapter) {
  return given != nullptr ? adapter : nullptr;
}

}  // namespace

template <class Handle>
std::tuple<CopyFunction<Handle>*, DeleteFunction<Handle>*, void*> adapt_c_callbacks(
    CopyFunction<Handle>* on_copy, DeleteFunction<Handle>* on_delete, void* state) {
  return {if_given(on_copy, on_attribute_copy<Handle>),
          if_given(on_delete, on_attribute_delete<Handle>),
          new (minimpi_new_cell(sizeof(Callbacks))) Callbacks(state, on_copy, on_delete)};
}

#define MINIMPI_C_KEY_CALLBACKS(Handle)                                                         \
  template std::tuple<CopyFunction<Handle>*, DeleteFunction<Handle>*, void*> adapt_c_callbacks( \
      CopyFunction<Handle>*, DeleteFunction<Handle>*, void*)
MINIMPI_C_KEY_CALLBACKS(MPI_Comm);
MINIMPI_C_KEY_CALLBACKS(MPI_Datatype);
MINIMPI_C_KEY_CALLBACKS(MPI_Win);

std::tuple<MPI_Grequest_query_function*, MPI_Grequest_free_function*, MPI_Grequest_cancel_function*,
           void*>
adapt_c_callbacks(MPI_Grequest_query_function* on_query, MPI_Grequest_free_function* on_free,
                  MPI_Grequest_cancel_function* on_cancel, void* state) {
  return {if_given(on_query, on_request_query), on_request_free,
          if_given(on_cancel, on_request_cancel),
          new Callbacks(state, on_query, on_free, on_cancel)};
}

// A data representation cannot be unregistered, so its state is never freed.
template <class Count>
std::tuple<ConversionFunction<Count>*, ConversionFunction<Count>*, MPI_Datarep_extent_function*,
           void*>
adapt_c_callbacks(ConversionFunction<Count>* on_read, ConversionFunction<Count>* on_write,
                  MPI_Datarep_extent_function* on_extent, void* state) {
  return {if_given(on_read, on_conversion<Count, 0>), if_given(on_write, on_conversion<Count, 1>),
          if_given(on_extent, on_extent_query), new Callbacks(state, on_read, on_write, on_extent)};
}

#define MINIMPI_C_DATAREP_CALLBACKS(Count)                                    \
  template std::tuple<ConversionFunction<Count>*, ConversionFunction<Count>*, \
                      MPI_Datarep_extent_function*, void*>                    \
  adapt_c_callbacks(ConversionFunction<Count>*, ConversionFunction<Count>*,   \
                    MPI_Datarep_extent_function*, void*)
MINIMPI_C_DATAREP_CALLBACKS(int);
MINIMPI_C_DATAREP_CALLBACKS(MPI_Count);

}  // namespace minimpi::foreign
