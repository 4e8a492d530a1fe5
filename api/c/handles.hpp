#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "api/c/error.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {

// A handle is a number. The ABI reserves those below kFinishedRequest for predefined objects. That
// of an object which the program made is
//
//   | kind: 8 bits | generation: 24 bits | kFirstUserHandle + index: 32 bits |
//
// so one that was freed, is of another kind or was never set names nothing, and is an error.
inline constexpr std::uint32_t kFinishedRequest = 4096;  // see finished_request()
inline constexpr std::uint32_t kFirstUserHandle = kFinishedRequest + 1;

inline std::uintptr_t number_of(const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

template <class Handle>
Handle handle_from(std::uintptr_t number) {
  return reinterpret_cast<Handle>(number);  // NOLINT(performance-no-int-to-ptr)
}

inline bool is_predefined(const void* handle) { return number_of(handle) < kFirstUserHandle; }

// What MPI_Comm_toint and its like return: the handle without its kind and generation. The
// Fortran library relies on this being its low half.
inline int handle_to_int(const void* handle) { return static_cast<int>(number_of(handle)); }

// What the errors about one kind of handle say.
struct HandleKind {
  std::uint8_t mark;
  int error;
  const char* noun;
  const char* null_name;
  std::uintptr_t null;
};

constexpr HandleKind kind_of(MPI_Comm) {
  return {1, MPI_ERR_COMM, "communicator", "MPI_COMM_NULL", 0x100};
}
constexpr HandleKind kind_of(MPI_Datatype) {
  return {2, MPI_ERR_TYPE, "datatype", "MPI_DATATYPE_NULL", 0x200};
}
constexpr HandleKind kind_of(MPI_Errhandler) {
  return {3, MPI_ERR_ERRHANDLER, "error handler", "MPI_ERRHANDLER_NULL", 0x140};
}
constexpr HandleKind kind_of(MPI_File) {
  return {11, MPI_ERR_FILE, "file", "MPI_FILE_NULL", 0x118};
}
constexpr HandleKind kind_of(MPI_Group) {
  return {4, MPI_ERR_GROUP, "group", "MPI_GROUP_NULL", 0x108};
}
constexpr HandleKind kind_of(MPI_Info) {
  return {5, MPI_ERR_INFO, "info object", "MPI_INFO_NULL", 0x130};
}
constexpr HandleKind kind_of(MPI_Message) {
  return {6, MPI_ERR_REQUEST, "message", "MPI_MESSAGE_NULL", 0x128};
}
constexpr HandleKind kind_of(MPI_Win) { return {12, MPI_ERR_WIN, "window", "MPI_WIN_NULL", 0x110}; }
constexpr HandleKind kind_of(MPI_Op) { return {7, MPI_ERR_OP, "operation", "MPI_OP_NULL", 0x20}; }
constexpr HandleKind kind_of(MPI_Request) {
  return {8, MPI_ERR_REQUEST, "request", "MPI_REQUEST_NULL", 0x180};
}
constexpr HandleKind kind_of(MPI_Session) {
  return {9, MPI_ERR_SESSION, "session", "MPI_SESSION_NULL", 0x120};
}

[[noreturn, gnu::cold]] void reject_handle(const HandleKind& kind, const void* handle);

// Raises the error for a handle that names nothing.
template <class Handle>
[[noreturn, gnu::cold, gnu::noinline]] void reject_handle(Handle handle) {
  reject_handle(kind_of(handle), handle);
}

// The objects of one kind that the program has made. Values move as the table grows, so they are
// usually pointers. Declare a table `constinit`, so that it works before main() too.
template <class Handle, class Value>
class HandleTable final : LastingObject {
 public:
  Handle insert(Value value) {
    if (first_free_ == kNone) [[unlikely]] {
      grow();
    }
    const std::uint32_t index = first_free_;
    Slot& slot = slots_[index];
    first_free_ = static_cast<std::uint32_t>(slot.number) & ~kFree;
    slot.number = (slot.number & ~kLowHalf) | (kFirstUserHandle + index);
    slot.value = std::move(value);
    return handle_from<Handle>(slot.number);
  }

  // Null for a predefined or bad handle. The pointer holds until the next insert().
  Value* find(Handle handle) const {
    const std::uint32_t index = index_of(number_of(handle));
    if (index >= size_ || slots_[index].number != number_of(handle)) return nullptr;
    return &slots_[index].value;
  }

  Value& at(Handle handle) const {
    Value* value = find(handle);
    if (value == nullptr) reject_handle(handle);
    return *value;
  }

  // Makes the handle stale, and gives back its value.
  Value erase(Handle handle) {
    Value value = std::exchange(at(handle), Value{});
    const std::uint32_t index = index_of(number_of(handle));
    const std::uint64_t generation = (number_of(handle) + kLowHalf + 1) & kGenerations;
    slots_[index].number = kMark | generation | kFree | std::exchange(first_free_, index);
    return value;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t index = 0; index < size_; ++index) {
      if ((slots_[index].number & kFree) == 0) visit(slots_[index].value);
    }
  }

  // Makes every handle stale, and leaves the values where they are.
  void revoke_all() {
    has_revoked_values_ = in_use();
    for (std::uint32_t index = 0; index < size_; ++index) slots_[index].number |= kFree;
  }

  // The reverse of handle_to_int(). An integer that names nothing gives a handle that does not.
  Handle from_int(int integer) const {
    const auto low = static_cast<std::uint32_t>(integer);
    const std::uint32_t index = index_of(low);
    const bool live = index < size_ && (slots_[index].number & kFree) == 0;
    return handle_from<Handle>(live ? slots_[index].number : low);
  }

 private:
  static constexpr std::uint64_t kMark = std::uint64_t{kind_of(Handle{}).mark} << 56;
  static constexpr std::uint64_t kGenerations = 0x00ff'ffff'0000'0000;
  static constexpr std::uint64_t kLowHalf = 0xffff'ffff;
  static constexpr std::uint32_t kFree = 1U << 31;
  static constexpr std::uint32_t kNone = kFree - 1;

  // The number is the live handle. In a free slot its low half is kFree and the next free index.
  struct Slot {
    std::uint64_t number;
    Value value;
  };

  static std::uint32_t index_of(std::uint64_t number) {
    return static_cast<std::uint32_t>(number) - kFirstUserHandle;
  }

  [[gnu::noinline]] void grow() {
    if (size_ == kNone - kFirstUserHandle) reject(MPI_ERR_NO_MEM, "too many live handles");
    if (storage_ == nullptr) {
      storage_ = new std::vector<Slot>;
      enlist();
    }
    storage_->push_back({kMark | kFree | kNone, Value{}});
    slots_ = storage_->data();
    first_free_ = size_++;
  }

  bool in_use() const override {
    bool any = has_revoked_values_;
    for_each([&](const Value&) { any = true; });
    return any;
  }

  void free_memory() override {
    delete std::exchange(storage_, nullptr);
    size_ = 0;
    first_free_ = kNone;
  }

  Slot* slots_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t first_free_ = kNone;
  std::vector<Slot>* storage_ = nullptr;
  bool has_revoked_values_ = false;
};

}  // namespace minimpi::c
