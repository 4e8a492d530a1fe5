#include "api/fortran/handles.hpp"

#include <algorithm>

namespace minimpi::fortran {

// A negative count is left for the C call to refuse.
template <class Handle>
Handles<Handle>::Handles(int* variables, MPI_Count count)
    : variables_(variables), count_(static_cast<std::size_t>(std::max<MPI_Count>(count, 0))) {
  if (count_ > few_.size()) many_.resize(count_);
  handles_ = many_.empty() ? few_.data() : many_.data();
  for (std::size_t i = 0; i < count_; ++i) handles_[i] = to_handle<Handle>(variables[i]);
}

template <class Handle>
Handles<Handle>::~Handles() {
  for (std::size_t i = 0; i < count_; ++i) {
    if (to_integer(handles_[i]) != variables_[i]) variables_[i] = to_integer(handles_[i]);
  }
}

template class Handles<MPI_Datatype>;
template class Handles<MPI_Info>;
template class Handles<MPI_Request>;

}  // namespace minimpi::fortran
