#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace minimpi::c {

// The attributes of one MPI object: values that the program stores under keys (keyvals) of its own,
// with callbacks for copying and deleting them. The functions check their arguments as the MPI
// calls must. Callbacks may call back in; when one fails, its code is raised and its attribute
// stays.
template <class Handle>
class Attributes {
 public:
  using CopyFunction = int(Handle owner, int keyval, void* state, void* in, void* out, int* flag);
  using DeleteFunction = int(Handle owner, int keyval, void* value, void* state);

  static int create_keyval(CopyFunction* on_copy, DeleteFunction* on_delete, void* state);
  // Sets `keyval` to MPI_KEYVAL_INVALID. The key itself lives on while an attribute uses it.
  static void free_keyval(int& keyval);

  void set(Handle owner, int keyval, void* value);
  // If there is a value, stores it in the pointer that `value_out` points to.
  bool get(int keyval, void* value_out) const;
  void erase(Handle owner, int keyval);

  // Runs the copy callbacks for a duplicate. After a failure, `copy` holds what was copied so far.
  void copy_to(Handle owner, Attributes& copy) const;
  // Runs the delete callbacks, newest first. The destructor runs none.
  void clear(Handle owner);

 private:
  struct Key;
  struct Entry {
    std::shared_ptr<const Key> key;
    void* value;
    std::uint64_t serial;        // later ones are greater
    std::shared_ptr<void> cell;  // what `value` points to, if Fortran set it
  };

  // A copy, since callbacks may change the entries.
  std::vector<Entry> oldest_first() const;

  std::map<int, Entry> entries_;  // by keyval
};

}  // namespace minimpi::c
