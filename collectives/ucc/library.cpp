#include "collectives/ucc/library.hpp"

#include <dlfcn.h>

#include "collectives/ucc/backend.hpp"
#include "runtime/error.hpp"

namespace minimpi::ucc {

const char* library_path() { return MINIMPI_UCC_LIBRARY; }

Library::Library() : handle_(::dlopen(library_path(), RTLD_NOW | RTLD_GLOBAL)) {}

void* Library::find(const char* name) const {
  void* function = handle_ != nullptr ? ::dlsym(handle_, name) : nullptr;
  if (function == nullptr) fail(Fault::system, "cannot load UCC: {}", ::dlerror());
  return function;
}

ucc_status_t Library::check(ucc_status_t status, std::string_view action) const {
  if (status < 0) fail(Fault::system, "UCC cannot {}: {}", action, status_string(status));
  return status;
}

}  // namespace minimpi::ucc
