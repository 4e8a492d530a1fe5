#include "runtime/net/openssl.hpp"

#include <dlfcn.h>

#include "runtime/error.hpp"

namespace minimpi {

const OpenSsl& OpenSsl::get() {
  static const OpenSsl library;
  return library;
}

OpenSsl::OpenSsl()
    : handle_(::dlopen("libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION), RTLD_NOW | RTLD_LOCAL)) {
  // Its own exit handler would run before those of the program, which may still send messages.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

void* OpenSsl::find(const char* name) const {
  void* function = handle_ != nullptr ? ::dlsym(handle_, name) : nullptr;
  if (function == nullptr) {
    fail(Fault::system, "cannot load OpenSSL, which encrypts connections: {}", ::dlerror());
  }
  return function;
}

}  // namespace minimpi
