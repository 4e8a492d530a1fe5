#pragma once

// The embedding library. <minimpi/asio.hpp> adds completion tokens, and <minimpi/algorithm.hpp>
// what it takes to write a collective.

#include <minimpi/cartesian.hpp>
#include <minimpi/error.hpp>
#include <minimpi/group.hpp>
#include <minimpi/join.hpp>
#include <minimpi/type.hpp>
