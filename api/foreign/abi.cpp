#include "api/foreign/abi.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstring>

#include "api/c/binding_support.hpp"
#include "api/foreign/constants.hpp"

namespace minimpi::foreign {

void link_calls(const LinkedCall* calls, std::size_t count) {
  void* library = ::dlopen("libmpi_abi.so.1", RTLD_LAZY | RTLD_NOLOAD);
  for (std::size_t i = 0; i < count; ++i) {
    void* function = ::dlsym(library, calls[i].name);
    std::memcpy(calls[i].pointer, &function, sizeof function);
  }
  minimpi_set_bsend_overhead(value::of_MPI_BSEND_OVERHEAD);
}

int refuse_call(const char* name) {
  std::fprintf(stderr, "minimpi does not provide %s\n", name);
  PMPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_UNSUPPORTED_OPERATION);
  return to_foreign_error(MPI_ERR_UNSUPPORTED_OPERATION);
}

// mpi4py and others ask this in order to choose an ABI. The answer -1 denies the standard one.
MINIMPI_FOREIGN int foreign_MPI_Abi_get_version(int* major, int* minor) {
  const int code = PMPI_Abi_get_version(major, minor);
  if (code == MPI_SUCCESS) *major = *minor = -1;
  return to_foreign_error(code);
}

// Whether buffers may be in a GPU's memory.
MINIMPI_FOREIGN int foreign_has_gpu_support() { return 0; }

MINIMPI_FOREIGN int foreign_query_gpu_support(int /*kind*/, int* is_supported) {
  *is_supported = 0;
  return MPI_SUCCESS;
}

}  // namespace minimpi::foreign
