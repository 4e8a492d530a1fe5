#include "runtime/support/lasting.hpp"

namespace minimpi {
namespace {

constinit std::atomic<LastingObject*> newest_lasting_object = nullptr;

}  // namespace

void LastingObject::enlist() {
  next_ = newest_lasting_object.load();
  while (!newest_lasting_object.compare_exchange_weak(next_, this)) {
  }
}

bool LastingObject::any_in_use() {
  for (const LastingObject* each = newest_lasting_object; each != nullptr; each = each->next_) {
    if (each->in_use()) return true;
  }
  return false;
}

// Freeing one may use another that is gone already, which then joins the list again.
void LastingObject::free_all() {
  while (LastingObject* object = newest_lasting_object) {
    newest_lasting_object = object->next_;
    object->free_memory();
  }
}

}  // namespace minimpi
