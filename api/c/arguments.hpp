#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string_view>

#include "api/c/error.hpp"

// Converting an argument checks it. These are the conversions that every chapter needs.
namespace minimpi::c {

// Where a result goes. In `out(p) = f()`, f runs first: take the reference earlier if f has
// effects.
template <class T>
T& out(T* pointer, const char* name = "a result") {
  if (pointer == nullptr) reject(MPI_ERR_ARG, "the pointer for {} is null", name);
  return *pointer;
}

inline std::size_t to_size(MPI_Count count, int error = MPI_ERR_COUNT) {
  if (count < 0) reject(error, "the count {} is negative", count);
  return static_cast<std::size_t>(count);
}

// An array that may be null only when it is empty.
template <class T>
std::span<T> to_span(T* first, MPI_Count count, const char* name) {
  const std::size_t size = to_size(count);
  if (first == nullptr && size != 0) reject(MPI_ERR_ARG, "the array of {} is null", name);
  return {first, size};
}

inline std::string_view to_text(const char* text, const char* name) { return &out(text, name); }

// The name of a communicator or datatype: as much as fits, without trailing spaces.
inline std::string_view to_object_name(const char* text) {
  const std::string_view name = to_text(text, "the name").substr(0, MPI_MAX_OBJECT_NAME - 1);
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

// Writes as much of `text` as fits before a final NUL, and returns that length.
inline int write_text(std::string_view text, char* buffer, std::size_t capacity) {
  const std::size_t length = text.copy(&out(buffer, "the text"), capacity - 1);
  buffer[length] = '\0';
  return static_cast<int>(length);
}

// A result that is MPI_UNDEFINED when the caller's type cannot hold it.
template <class Integer>
Integer or_undefined(MPI_Count value) {
  return value > std::numeric_limits<Integer>::max() ? MPI_UNDEFINED : static_cast<Integer>(value);
}

}  // namespace minimpi::c
