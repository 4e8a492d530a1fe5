// Seeded programs that mix everything and check every byte. To run more, or one again:
//
//   FIRST_SEED=100 SEEDS=50 minirun -np 5 tests/bin/mpi_test random_program
//
// ranks: 2 5
// networks: shm tcp mixed tight shuffled

#include <cstdlib>

#include "random_program/program.hpp"

namespace random_program {

static unsigned from_environment(const char* name, unsigned otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

MPI_CASE(every_byte_of_a_random_program_is_right) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  const unsigned first = from_environment("FIRST_SEED", 1);
  const unsigned end = first + from_environment("SEEDS", 3);
  for (unsigned seed = first; seed < end; ++seed) Program(seed).run(300);
  void* memory = nullptr;
  int size = 0;
  MPI_Buffer_detach(&memory, &size);
}

}  // namespace random_program
