// ranks: 2
// labels: slow

#include <sys/mman.h>

#include <cstdint>

#include "messages.hpp"

// The sender writes only a few marks, so that it needs little memory: the rest reads as zero.
MPI_CASE(a_message_over_4_gib_arrives_whole) {
  constexpr MPI_Count kWords = (MPI_Count{1} << 29) + 3;
  constexpr MPI_Count kBytes = kWords * 8;
  constexpr MPI_Count kSpacing = (kWords - 1) / 514;
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(memory != MAP_FAILED);
  madvise(memory, kBytes, harness::rank() == 0 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  auto* words = static_cast<std::int64_t*>(memory);
  if (harness::rank() == 0) {
    for (MPI_Count at = kWords - 1; at >= 0; at -= kSpacing) words[at] = at + 1;
    MPI_Send_c(words, kBytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Status status;
    MPI_Recv_c(words, kBytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
    for (MPI_Count at = kWords - 1; at >= 0; at -= kSpacing) CHECK_EQ(words[at], at + 1);
    CHECK_EQ(messages::count_of(status, MPI_INT64_T), kWords);
    CHECK_EQ(messages::count_of(status, MPI_BYTE), MPI_UNDEFINED);
    MPI_Count bytes = 0;
    MPI_Get_count_c(&status, MPI_BYTE, &bytes);
    CHECK_EQ(bytes, kBytes);
  }
  munmap(memory, kBytes);
}
