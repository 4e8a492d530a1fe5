#pragma once

#include <array>
#include <atomic>
#include <type_traits>

#include "api/foreign/abi.hpp"
#include "api/fortran/look_up.hpp"

// Handles between the foreign ABI and the standard one. A foreign handle is a pointer in Open MPI's
// C and for MPICH's files, and otherwise an integer. handles.inc lists the predefined ones. For an
// object that the program has made, the pointer is the standard handle itself, and the integer is
// its low half (see api/c/handles.hpp).

#if !MINIMPI_IS_MPICH
// A program may have its own copy of each, which the dynamic linker then makes the only one.
#define HANDLE(name, mpich, variable, fortran) MINIMPI_FOREIGN char variable[];
#include "api/foreign/handles.inc"
#undef HANDLE
#endif

namespace minimpi::foreign {

// The type of a handle in the foreign ABI's C.
template <class Handle>
using CHandle = std::conditional_t<kIsMpich && !std::is_same_v<Handle, MPI_File>, int, void*>;

inline std::uintptr_t number_of(const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}
inline std::uintptr_t number_of(int integer) { return static_cast<unsigned>(integer); }

#if MINIMPI_IS_MPICH
#define MINIMPI_POINTER(variable) nullptr  // MPI_FILE_NULL is the only one
#else
#define MINIMPI_POINTER(variable) variable
#endif

// The foreign forms of each predefined handle, by its standard number.
struct Predefined {
  int integer;
  void* pointer;
};
inline std::array<Predefined, 1024> predefined;

// The standard handle behind each integer that the program was given. It has a part that the
// integer lacks, and asking libmpi_abi for that would take as long as sending a message.
inline constexpr std::uintptr_t kFirstMade = 4096;
template <class Handle>
inline std::array<std::atomic<Handle>, 4096> made;

// Null for a predefined handle, and for one beyond the array.
template <class Handle>
inline std::atomic<Handle>* place_of(Handle handle) {
  const std::uintptr_t index = static_cast<std::uint32_t>(number_of(handle)) - kFirstMade;
  return index < made<Handle>.size() ? &made<Handle>[index] : nullptr;
}

// The predefined handles of one kind by their foreign forms: a hash table with linear probing.
class Directory {
 public:
  template <class Foreign>
  void add(Foreign foreign, void* handle) {
    std::size_t slot = hash(foreign);
    while (slots_[slot].handle != nullptr) slot = (slot + 1) % kSlots;
    slots_[slot] = {number_of(foreign), handle};
  }

  // Null if it is not there.
  template <class Foreign>
  void* find(Foreign foreign) const {
    const std::size_t slot = hash(foreign);
    if (slots_[slot].key == number_of(foreign)) [[likely]] {
      return slots_[slot].handle;
    }
    return probe(slot, number_of(foreign));
  }

 private:
  static constexpr std::size_t kSlots = 512;

  // The integers differ in their lowest 7 bits or their highest 2, so none collide. Open MPI's
  // variables are at least 512 bytes apart.
  static std::size_t hash(int integer) {
    return number_of(integer) % 128 + (number_of(integer) >> 30) * 128;
  }
  static std::size_t hash(const void* pointer) { return number_of(pointer) / 512 % kSlots; }

  // Out of line, it leaves the entries fewer registers to save.
  [[gnu::cold, gnu::noinline]] void* probe(std::size_t slot, std::uintptr_t key) const {
    while (slots_[slot].key != key && slots_[slot].handle != nullptr) slot = (slot + 1) % kSlots;
    return slots_[slot].handle;
  }

  struct Slot {
    std::uintptr_t key;
    void* handle;
  };
  std::array<Slot, kSlots> slots_{};
};

// The other kinds have so few that comparing with each is quicker.
template <class Handle>
inline constexpr bool kHasDirectory =
    std::is_same_v<Handle, MPI_Datatype> || std::is_same_v<Handle, MPI_Op>;
template <class Handle, class Foreign>
inline constinit Directory directory;

// For an integer beyond the array `made`, or one that names nothing.
template <class Handle>
[[gnu::cold, gnu::noinline]] Handle look_up_rare(int integer) {
  return fortran::look_up(Handle{}, integer);
}

template <class Handle>
inline Handle to_handle(int integer) {
  if (const std::uintptr_t index = number_of(integer) - kFirstMade; index < made<Handle>.size()) {
    return made<Handle>[index].load(std::memory_order_relaxed);
  }
  if constexpr (kHasDirectory<Handle>) {
    if (void* found = directory<Handle, int>.find(integer)) return static_cast<Handle>(found);
  } else {
#define HANDLE(name, mpich, variable, fortran)                \
  if constexpr (std::is_same_v<Handle, decltype(name)>) {     \
    if (integer == for_this_abi(mpich, fortran)) return name; \
  }
#include "api/foreign/handles.inc"
#undef HANDLE
  }
  return look_up_rare<Handle>(integer);
}

// The pointer is never followed, since an argument that a call ignores may hold anything.
template <class Handle>
inline Handle to_handle(void* pointer) {
  if constexpr (kHasDirectory<Handle>) {
    const bool is_made = number_of(pointer) >> 56 != 0;
    void* found = is_made ? nullptr : directory<Handle, void*>.find(pointer);
    if (found != nullptr) return static_cast<Handle>(found);
  } else {
#define HANDLE(name, mpich, variable, fortran)             \
  if constexpr (std::is_same_v<Handle, decltype(name)>) {  \
    if (pointer == MINIMPI_POINTER(variable)) return name; \
  }
#include "api/foreign/handles.inc"
#undef HANDLE
  }
  return static_cast<Handle>(pointer);
}

// The foreign form of a handle that the program has seen before. Foreign is int or void*.
template <class Foreign>
inline Foreign from_known_handle(void* handle) {
  const std::uintptr_t number = number_of(handle);
  if constexpr (std::is_same_v<Foreign, int>) {
    return number < predefined.size() ? predefined[number].integer : static_cast<int>(number);
  } else {
    return number < predefined.size() ? predefined[number].pointer : handle;
  }
}

// The foreign form of a handle that a call has just returned.
template <class Foreign, class Handle>
inline Foreign from_new_handle(Handle handle) {
  if constexpr (std::is_same_v<Foreign, int>) {
    if (auto* place = place_of(handle)) place->store(handle, std::memory_order_relaxed);
  }
  return from_known_handle<Foreign>(handle);
}

// The foreign form of any handle. Another thread may have freed it and made one with the same
// integer, which must then keep its place.
template <class Foreign, class Handle>
Foreign from_handle(Handle handle) {
  const auto foreign = from_known_handle<Foreign>(handle);
  if constexpr (std::is_same_v<Foreign, int>) {
    if (auto* place = place_of(handle)) {
      Handle seen = *place;
      if (seen != handle && fortran::look_up(handle, foreign) == handle) {
        place->compare_exchange_strong(seen, handle);
      }
    }
  }
  return foreign;
}

template <class Handle>
int to_integer(Handle handle) {
  return from_handle<int>(handle);
}

// Between the foreign ABI's C and its Fortran.
template <class To, class Handle, class From>
To convert_handle(From foreign) {
  if constexpr (std::is_same_v<To, From>) {
    return foreign;
  } else {
    return from_handle<To>(to_handle<Handle>(foreign));
  }
}

// The classes are meant as temporaries in the arguments of a call: each gives the call a place to
// write, and its destructor passes that on. A null variable is left for the call to refuse.

// A handle that the call returns. If it fails, the variable keeps its value.
template <class Handle, class Foreign = int>
class NewHandle {
 public:
  explicit NewHandle(Foreign* variable) : variable_(variable) {}
  ~NewHandle() {
    if (handle_ != nullptr) *variable_ = from_new_handle<Foreign>(handle_);
  }
  operator Handle*() { return variable_ != nullptr ? &handle_ : nullptr; }

 private:
  Foreign* variable_;
  Handle handle_ = nullptr;
};

// A handle that the call reads, and may change.
template <class Handle, class Foreign = int>
class UpdatedHandle {
 public:
  explicit UpdatedHandle(Foreign* variable)
      : variable_(variable),
        original_(variable != nullptr ? to_handle<Handle>(*variable) : nullptr),
        handle_(original_) {}
  ~UpdatedHandle() {
    if (handle_ != original_) *variable_ = from_known_handle<Foreign>(handle_);
  }
  operator Handle*() { return variable_ != nullptr ? &handle_ : nullptr; }

 private:
  Foreign* variable_;
  Handle original_;
  Handle handle_;
};

// Room for an array, on the stack if it is short. It is null if the program's array is.
template <class Element, std::size_t Few>
class ArrayCopy {
 public:
  ArrayCopy(const void* original, MPI_Count count)
      : size_(original != nullptr && count > 0 ? static_cast<std::size_t>(count) : 0),
        data_(size_ > Few           ? new Element[size_]
              : original != nullptr ? few_
                                    : nullptr) {}
  ArrayCopy(const ArrayCopy&) = delete;
  ArrayCopy& operator=(const ArrayCopy&) = delete;
  ~ArrayCopy() {
    if (size_ > Few) delete[] data_;
  }
  operator Element*() { return data_; }

 protected:
  const std::size_t size_;
  Element* const data_;

 private:
  Element few_[Few];
};

// An array of handles that the call only reads.
template <class Handle, class Foreign = int>
class Handles : public ArrayCopy<Handle, 256> {
 public:
  Handles(const Foreign* variables, MPI_Count count);
};

// An array of requests, of which the call may make some null.
template <class Handle, class Foreign = int>
class UpdatedHandles : public Handles<Handle, Foreign> {
 public:
  UpdatedHandles(Foreign* variables, MPI_Count count)
      : Handles<Handle, Foreign>(variables, count), variables_(variables) {}
  ~UpdatedHandles();

 private:
  Foreign* variables_;
};

// An array in which the call returns at most `count` handles.
template <class Handle, class Foreign = int>
class NewHandles : public ArrayCopy<Handle, 16> {
 public:
  NewHandles(Foreign* variables, MPI_Count count);
  ~NewHandles();

 private:
  Foreign* variables_;
};

}  // namespace minimpi::foreign
