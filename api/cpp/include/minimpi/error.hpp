#pragma once

#include <system_error>

#include "runtime/fault.hpp"

// Failures are thrown as minimpi::Error, or passed to completion handlers as an error code. A code
// compares equal to its Fault, and carries the rank at fault as the exception does.
namespace minimpi {

MINIMPI_PUBLIC std::error_code make_error_code(const Error& error);
MINIMPI_PUBLIC std::error_condition make_error_condition(Fault fault);
MINIMPI_PUBLIC std::optional<Rank> rank_of(const std::error_code& code);

}  // namespace minimpi

template <>
struct std::is_error_condition_enum<minimpi::Fault> : std::true_type {};
