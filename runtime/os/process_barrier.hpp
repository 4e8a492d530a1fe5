#pragma once

// Linux's membarrier: one thread has every running thread of its process execute a memory barrier.
// So a protocol between two threads can leave all its fences to the side that seldom runs.
namespace minimpi::os {

// Needed once for each process. It is instant while the process has one thread, and later takes
// many milliseconds. False if the system has no such barrier, or forbids it.
bool register_process_barrier();
// Whether it has been registered.
bool has_process_barrier();
void process_barrier();

}  // namespace minimpi::os
