#include "api/c/ref.hpp"

namespace minimpi::c {

void Counted::destroy() { delete this; }

}  // namespace minimpi::c
