#include "api/c/attributes.hpp"

#include <algorithm>
#include <climits>
#include <unordered_map>

#include "api/c/arguments.hpp"
#include "api/c/binding_support.hpp"
#include "api/c/callback.hpp"
#include "api/c/handles.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// One count for every kind of owner, never reused, so a stale or misplaced keyval is an error.
constinit int last_keyval = kFirstUserHandle;
constinit std::uint64_t last_serial = 0;

// MPI_COMM_DUP_FN and its like are this number, not functions.
constexpr std::uintptr_t kCopyTheValue = 1;

}  // namespace

template <class Handle>
struct Attributes<Handle>::Key {
  struct Listing {
    std::weak_ptr<const Key> key;
    std::shared_ptr<const Key> until_freed;
  };

  static std::unordered_map<int, Listing>& all() {
    return lasting([] { return std::unordered_map<int, Listing>(); });
  }

  static Listing& listing(int keyval) {
    const auto found = all().find(keyval);
    if (found == all().end()) {
      reject(MPI_ERR_KEYVAL, "{} is not a key that the program has made for a {}", keyval,
             kind_of(Handle{}).noun);
    }
    return found->second;
  }

  ~Key() { all().erase(keyval); }

  int keyval;
  CopyFunction* on_copy;
  DeleteFunction* on_delete;
  void* state;
  std::shared_ptr<void> cell = hold_cell(state);  // if Fortran made the key
};

template <class Handle>
int Attributes<Handle>::create_keyval(CopyFunction* on_copy, DeleteFunction* on_delete,
                                      void* state) {
  if (last_keyval == INT_MAX) reject(MPI_ERR_KEYVAL, "the program has used up all attribute keys");
  auto& all = Key::all();  // made first, since a key's destructor must not allocate
  const std::shared_ptr<const Key> key(new Key{++last_keyval, on_copy, on_delete, state});
  all[key->keyval] = {key, key};
  return key->keyval;
}

template <class Handle>
void Attributes<Handle>::free_keyval(int& keyval) {
  const auto last_use = std::move(Key::listing(keyval).until_freed);
  keyval = MPI_KEYVAL_INVALID;
}

template <class Handle>
auto Attributes<Handle>::oldest_first() const -> std::vector<Entry> {
  std::vector<Entry> entries;
  entries.reserve(entries_.size());
  for (const auto& [keyval, entry] : entries_) entries.push_back(entry);
  std::ranges::sort(entries, {}, &Entry::serial);
  return entries;
}

template <class Handle>
void Attributes<Handle>::set(Handle owner, int keyval, void* value) {
  auto key = Key::listing(keyval).key.lock();
  auto cell = hold_cell(value);
  erase(owner, keyval);
  entries_[keyval] = {std::move(key), value, ++last_serial, std::move(cell)};
}

template <class Handle>
bool Attributes<Handle>::get(int keyval, void* value_out) const {
  void*& value = out(static_cast<void**>(value_out), "the attribute");
  const auto found = entries_.find(keyval);
  if (found == entries_.end()) {
    Key::listing(keyval);
    return false;
  }
  value = found->second.value;
  return true;
}

template <class Handle>
void Attributes<Handle>::erase(Handle owner, int keyval) {
  const auto key = Key::listing(keyval).key.lock();
  const auto found = entries_.find(keyval);
  if (found == entries_.end()) return;
  run_callback("attribute delete", key->on_delete, owner, keyval, found->second.value, key->state);
  // By its keyval, since the callback may have removed the entry.
  entries_.erase(keyval);
}

template <class Handle>
void Attributes<Handle>::copy_to(Handle owner, Attributes& copy) const {
  if (entries_.empty()) return;
  for (auto [key, value, serial, cell] : oldest_first()) {
    int keep = key->on_copy != nullptr;
    if (keep && reinterpret_cast<std::uintptr_t>(key->on_copy) != kCopyTheValue) {
      keep = 0;
      void* original = std::exchange(value, nullptr);
      run_callback("attribute copy", key->on_copy, owner, key->keyval, key->state, original, &value,
                   &keep);
    }
    if (keep) copy.entries_[key->keyval] = {key, value, serial, hold_cell(value)};
  }
}

template <class Handle>
void Attributes<Handle>::clear(Handle owner) {
  // Callbacks may set more.
  while (!entries_.empty()) {
    for (auto left = oldest_first(); !left.empty(); left.pop_back()) {
      erase(owner, left.back().key->keyval);
    }
  }
}

template class Attributes<MPI_Comm>;
template class Attributes<MPI_Datatype>;
template class Attributes<MPI_Win>;

}  // namespace minimpi::c
