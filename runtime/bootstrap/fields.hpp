#pragma once

// The body of a control message is a row of fields: numbers, strings, vectors of fields, and
// structs that list their members in a static `fields(self)`.

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "runtime/error.hpp"

namespace minimpi::control {

template <class Field>
void append_field(std::string& body, const Field& field) {
  if constexpr (std::is_scalar_v<Field>) {
    const auto number = static_cast<std::int64_t>(field);
    body.append(reinterpret_cast<const char*>(&number), sizeof number);
  } else if constexpr (requires { Field::fields(field); }) {
    std::apply([&](const auto&... member) { (append_field(body, member), ...); },
               Field::fields(field));
  } else if constexpr (std::is_convertible_v<Field, std::string_view>) {
    append_field(body, field.size());
    body += field;
  } else {
    append_field(body, field.size());
    for (const auto& element : field) append_field(body, element);
  }
}

inline std::string_view take_bytes(std::string_view& body, std::size_t count) {
  if (count > body.size()) fail(Fault::protocol, "a control message is cut short");
  const std::string_view taken = body.substr(0, count);
  body.remove_prefix(count);
  return taken;
}

template <class Field>
Field take_field(std::string_view& body) {
  if constexpr (std::is_scalar_v<Field>) {
    std::int64_t number = 0;
    std::memcpy(&number, take_bytes(body, sizeof number).data(), sizeof number);
    return static_cast<Field>(number);
  } else if constexpr (std::is_same_v<Field, std::string>) {
    const auto length = take_field<std::size_t>(body);
    return std::string(take_bytes(body, length));
  } else {
    Field field{};
    if constexpr (requires { Field::fields(field); }) {
      std::apply(
          [&]<class... Member>(Member&... member) { ((member = take_field<Member>(body)), ...); },
          Field::fields(field));
    } else {
      // Grown one by one, so that a false count runs out of bytes and not of memory.
      for (auto left = take_field<std::size_t>(body); left > 0; --left) {
        field.push_back(take_field<typename Field::value_type>(body));
      }
    }
    return field;
  }
}

template <class... Fields>
std::string pack(const Fields&... fields) {
  std::string body;
  (append_field(body, fields), ...);
  return body;
}

// One field as itself, and several as a tuple.
template <class First, class... Rest>
auto unpack(std::string_view body) {
  if constexpr (sizeof...(Rest) == 0) {
    return take_field<First>(body);
  } else {
    return std::tuple<First, Rest...>{take_field<First>(body), take_field<Rest>(body)...};
  }
}

}  // namespace minimpi::control
