// ranks: 1

#include <unistd.h>

#include <cstdint>
#include <string_view>

#include "harness.hpp"

MPI_CASE(it_describes_itself) {
  int major = 0, minor = -1, length = 0;
  MPI_Get_version(&major, &minor);
  CHECK(major == 5 && minor == 0);
  MPI_Abi_get_version(&major, &minor);
  CHECK(major == 1 && minor == 0);
  char text[MPI_MAX_LIBRARY_VERSION_STRING], host[MPI_MAX_PROCESSOR_NAME];
  MPI_Get_library_version(text, &length);
  CHECK(std::string_view(text, length).starts_with("minimpi "));
  MPI_Get_processor_name(text, &length);
  gethostname(host, sizeof host);
  CHECK(std::string_view(text, length) == host);
  CHECK_ERROR(MPI_ERR_OTHER, MPI_Init(nullptr, nullptr));
}

MPI_CASE(the_clock_counts_seconds) {
  const double start = MPI_Wtime();
  usleep(10'000);
  const double elapsed = MPI_Wtime() - start;
  CHECK(elapsed >= 0.009 && elapsed < 9);
  CHECK(MPI_Wtick() > 0 && MPI_Wtick() < 0.011);
}

MPI_CASE(memory_is_aligned_as_asked) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
  void* memory = nullptr;
  MPI_Alloc_mem(10, info, &memory);
  CHECK(memory != nullptr && reinterpret_cast<std::uintptr_t>(memory) % 65536 == 0);
  MPI_Free_mem(memory);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "48");
  CHECK_ERROR(MPI_ERR_INFO_VALUE, MPI_Alloc_mem(10, info, &memory));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory));
  MPI_Info_free(&info);
}

MPI_CASE(fortran_booleans_are_set_once) {
  int yes = -1, no = 0, got_yes = 5, got_no = 5, is_set = 1;
  MPI_Abi_get_fortran_booleans(4, &got_yes, &got_no, &is_set);
  CHECK_EQ(is_set, 0);
  MPI_Abi_set_fortran_booleans(4, &yes, &no);
  MPI_Abi_get_fortran_booleans(4, &got_yes, &got_no, &is_set);
  CHECK(is_set == 1 && got_yes == -1 && got_no == 0);
  CHECK_ERROR(MPI_ERR_ABI, MPI_Abi_set_fortran_booleans(4, &yes, &no));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Abi_set_fortran_booleans(3, &yes, &no));
}

MPI_CASE(markers_set_the_bounds_of_an_old_struct) {
  const int lengths[] = {1, 1, 1};
  const MPI_Aint displacements[] = {4, 24, -8};
  const MPI_Datatype types[] = {MPI_INT, MPI_UB, MPI_LB};
  const MPI_Aint expected[][2] = {{4, 4}, {4, 20}, {-8, 32}};
  for (int count = 1; count <= 3; ++count) {
    MPI_Datatype type;
    MPI_Type_struct(count, lengths, displacements, types, &type);
    MPI_Aint lower = 0, extent = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    CHECK_EQ(lower, expected[count - 1][0]);
    CHECK_EQ(extent, expected[count - 1][1]);
    MPI_Type_free(&type);
  }
}

MPI_CASE(removed_and_fortran_names_work) {
  MPI_Datatype spread;
  MPI_Aint offset = 8, lower = 0, upper = 0, extent = 0;
  int length = 3;
  MPI_Type_hindexed(1, &length, &offset, MPI_INT, &spread);
  MPI_Type_lb(spread, &lower);
  MPI_Type_ub(spread, &upper);
  MPI_Type_extent(spread, &extent);
  CHECK(lower == 8 && upper == 20 && extent == 12);
  CHECK(MPI_Type_f2c(MPI_Type_c2f(spread)) == spread);
  CHECK(MPI_Comm_f2c(MPI_Comm_c2f(MPI_COMM_WORLD)) == MPI_COMM_WORLD);
  CHECK(MPI_Win_f2c(MPI_Win_c2f(MPI_WIN_NULL)) == MPI_WIN_NULL);
  MPI_Type_free(&spread);

  MPI_Status status{}, copy;
  MPI_Status_set_source(&status, 4);
  MPI_Status_set_error(&status, 6);
  MPI_Fint fortran[MPI_F_STATUS_SIZE];
  MPI_Status_c2f(&status, fortran);
  MPI_Status_f2c(fortran, &copy);
  MPI_Status_get_error(&copy, &length);
  CHECK(fortran[MPI_F_SOURCE] == 4 && length == 6);
}
