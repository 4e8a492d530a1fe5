#include "api/foreign/handles.hpp"

#include <algorithm>

namespace minimpi::foreign {
namespace {

template <class Handle>
void add_predefined(Handle handle, int integer, void* pointer) {
  if (integer == kAbsent) integer = static_cast<int>(number_of(handle));
  predefined[number_of(handle)] = {integer, pointer};
  if constexpr (kHasDirectory<Handle>) {
    directory<Handle, int>.add(integer, handle);
    if (!kIsMpich) directory<Handle, void*>.add(pointer, handle);
  }
}

[[gnu::constructor]] void add_all_predefined() {
#define HANDLE(name, mpich, variable, fortran) \
  add_predefined(name, for_this_abi(mpich, fortran), MINIMPI_POINTER(variable));
#include "api/foreign/handles.inc"
#undef HANDLE
}

}  // namespace

template <class Handle, class Foreign>
Handles<Handle, Foreign>::Handles(const Foreign* variables, MPI_Count count)
    : ArrayCopy<Handle, 256>(variables, count) {
  std::transform(variables, variables + this->size_, this->data_,
                 [](Foreign each) { return to_handle<Handle>(each); });
}

template <class Handle, class Foreign>
UpdatedHandles<Handle, Foreign>::~UpdatedHandles() {
  const auto null = from_known_handle<Foreign>(MPI_REQUEST_NULL);
  std::transform(
      this->data_, this->data_ + this->size_, variables_, variables_,
      [=](Handle now, Foreign before) { return now == MPI_REQUEST_NULL ? null : before; });
}

template <class Handle, class Foreign>
NewHandles<Handle, Foreign>::NewHandles(Foreign* variables, MPI_Count count)
    : ArrayCopy<Handle, 16>(variables, count), variables_(variables) {
  std::fill_n(this->data_, this->size_, nullptr);
}

template <class Handle, class Foreign>
NewHandles<Handle, Foreign>::~NewHandles() {
  for (std::size_t i = 0; i < this->size_ && this->data_[i] != nullptr; ++i) {
    variables_[i] = from_new_handle<Foreign>(this->data_[i]);
  }
}

#define MINIMPI_HANDLE_ARRAYS(Foreign)                 \
  template class Handles<MPI_Datatype, Foreign>;       \
  template class Handles<MPI_Info, Foreign>;           \
  template class Handles<MPI_Request, Foreign>;        \
  template class UpdatedHandles<MPI_Request, Foreign>; \
  template class NewHandles<MPI_Datatype, Foreign>
MINIMPI_HANDLE_ARRAYS(int);
#if !MINIMPI_IS_MPICH
MINIMPI_HANDLE_ARRAYS(void*);
#endif

}  // namespace minimpi::foreign
