#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

// Unlike std::atomic::wait, these work between processes and take a timeout.
namespace minimpi::os {

// Sleeps while `word` holds `value`, but no longer than `timeout`. It may wake for no reason.
void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t value,
                std::chrono::nanoseconds timeout);
void futex_wake_all(std::atomic<std::uint32_t>& word);

}  // namespace minimpi::os
