#pragma once

// For writing a collective: the Task coroutine, its Context, and the minimal Communicator under
// them. Group::run and Group::start take the result.

#include <minimpi/minimpi.hpp>

#include "collectives/context.hpp"
