#include "runtime/os/process_barrier.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace minimpi::os {
namespace {

bool membarrier(int command) { return ::syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

bool register_process_barrier() { return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); }

bool has_process_barrier() { return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); }

void process_barrier() { membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); }

}  // namespace minimpi::os
