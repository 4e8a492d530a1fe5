// The same steps for two ranks from C, through mpif.h and through mpi_f08: three sets, so that they
// show both what Fortran costs and whether the lead over other MPIs holds. See steps.F90.

#include <algorithm>

#include "../bench.hpp"

using Step = void(const MPI_Fint* comm, int rank, double* data, int count);

extern "C" Step mpif_send_nowhere, mpif_ping_pong, mpif_section, mpif_allreduce, mpif_bcast;
extern "C" Step f08_send_nowhere, f08_ping_pong, f08_section, f08_allreduce, f08_bcast;

namespace bench {
namespace {

// What the steps in C use. Such a program makes its datatype once.
MPI_Comm c_comm;
MPI_Datatype every_other;

void c_send_nowhere(const MPI_Fint*, int rank, double* data, int count) {
  for (int i = 0; i < 100; ++i) MPI_Send(data, count, MPI_DOUBLE, MPI_PROC_NULL, rank, c_comm);
}

void bounce(int rank, double* data, int count, MPI_Datatype type) {
  MPI_Status status;
  if (rank == 0) MPI_Send(data, count, type, 1, 0, c_comm);
  MPI_Recv(data, count, type, 1 - rank, 0, c_comm, &status);
  if (rank == 1) MPI_Send(data, count, type, 0, 0, c_comm);
}

void c_ping_pong(const MPI_Fint*, int rank, double* data, int count) {
  bounce(rank, data, count, MPI_DOUBLE);
}

void c_section(const MPI_Fint*, int rank, double* data, int) { bounce(rank, data, 1, every_other); }

void c_allreduce(const MPI_Fint*, int, double* data, int count) {
  MPI_Allreduce(data, data + count, count, MPI_DOUBLE, MPI_MIN, c_comm);
}

void c_bcast(const MPI_Fint*, int, double* data, int count) {
  for (int root = 0; root < 2; ++root) MPI_Bcast(data, count, MPI_DOUBLE, root, c_comm);
}

struct Family {
  const char* name;
  Step* steps[3];
  int operations;  // in a step
  std::vector<int> counts;
  bool (*delivers)(int index, int count);  // whether this element ends with rank 0's value
};

void time_step(Batch& batch, const Family& family, Step* step, int count) {
  MPI_Comm_dup(MPI_COMM_WORLD, &c_comm);
  MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &every_other);
  MPI_Type_commit(&every_other);
  const MPI_Fint comm = MPI_Comm_c2f(c_comm);
  auto* data = batch.buffer<double>(2 * count);
  const auto first = static_cast<double>(batch.seed % 1000);
  std::fill_n(data, 2 * count, first + batch.rank);
  batch.time([&] { step(&comm, batch.rank, data, count); }, family.operations);
  bool right = true;
  for (int i = 0; i < 2 * count; ++i) {
    right &= data[i] == first + (family.delivers(i, count) ? 0 : batch.rank);
  }
  batch.check(right);
  MPI_Type_free(&every_other);
  MPI_Comm_free(&c_comm);
}

bool none(int, int) { return false; }
bool even(int index, int) { return index % 2 == 0; }
bool first_half(int index, int count) { return index < count; }
bool second_half(int index, int count) { return index >= count; }

const Topic fortran{[](Cases& cases) {
  static const Family families[] = {
      {"call", {c_send_nowhere, mpif_send_nowhere, f08_send_nowhere}, 100, {1}, none},
      {"pingpong", {c_ping_pong, mpif_ping_pong, f08_ping_pong}, 2, {1, 128}, first_half},
      {"allreduce", {c_allreduce, mpif_allreduce, f08_allreduce}, 1, {1, 32}, second_half},
      {"bcast", {c_bcast, mpif_bcast, f08_bcast}, 2, {1, 32}, first_half},
      {"section", {c_section, mpif_section, f08_section}, 2, {16, 256, 4096, 65536}, even}};
  const std::string sets[] = {"from-c/", "mpif/", "f08/"};
  for (int set = 0; set < 3 && cases.ranks == 2; ++set) {
    for (const Family& family : families) {
      for (const int count : family.counts) {
        cases.add(sets[set] + family.name + "/" + size_name(count * sizeof(double)),
                  [&family, set, count](Batch& batch) {
                    time_step(batch, family, family.steps[set], count);
                  });
      }
    }
  }
}};

}  // namespace
}  // namespace bench
