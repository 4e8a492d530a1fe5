#include "runtime/bootstrap/bootstrap.hpp"

#include <sodium/randombytes.h>

namespace minimpi {

Secret random_secret() {
  Secret secret;
  randombytes_buf(secret.data(), secret.size());
  return secret;
}

}  // namespace minimpi
