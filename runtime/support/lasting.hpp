#pragma once

#include <atomic>
#include <memory>

// Global objects for a library that may be called at any point of a process's life.
//
// An ordinary static is destroyed while the process exits, when a program's exit handlers and
// destructors may still call us. So the libraries have none with a destructor, and use these.
namespace minimpi {

// A global that holds memory from its first use until free_all(). It may be used again after that.
class LastingObject {
 public:
  // Whether any holds something that the program made and never freed.
  static bool any_in_use();
  // No other thread may be running.
  static void free_all();

 protected:
  ~LastingObject() = default;
  // Call on taking memory, from any thread.
  void enlist();

 private:
  virtual bool in_use() const { return false; }
  virtual void free_memory() = 0;

  LastingObject* next_ = nullptr;
};

template <class T>
class LastingValue final : LastingObject {
 public:
  // Threads that come first together each make a value, and all but one drop theirs.
  template <class Make>
  T& get(Make make) {
    T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    std::unique_ptr<T> made(new T(make()));
    if (!value_.compare_exchange_strong(value, made.get())) return *value;
    enlist();
    return *made.release();
  }

 private:
  void free_memory() override { delete value_.exchange(nullptr); }

  std::atomic<T*> value_ = nullptr;
};

// Use it as you would `static auto value = make();`. Each lambda has a value of its own.
template <class Make>
auto& lasting(Make make) {
  static constinit LastingValue<decltype(make())> value;
  return value.get(make);
}

}  // namespace minimpi
