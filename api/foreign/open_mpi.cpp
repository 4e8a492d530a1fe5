// The variables that Open MPI's programs use. Each must have the size that it has in Open MPI,
// since a program may hold a copy.

#include "api/foreign/fortran_abi.hpp"

using minimpi::foreign::ForeignStatus;

namespace {

// The size of the variable behind a predefined handle. Nothing is ever stored in it.
template <class Handle>
constexpr std::size_t kVariableSize = 256;
template <>
constexpr std::size_t kVariableSize<MPI_Comm> = 512;
template <>
constexpr std::size_t kVariableSize<MPI_Datatype> = 512;
template <>
constexpr std::size_t kVariableSize<MPI_Session> = 512;
template <>
constexpr std::size_t kVariableSize<MPI_Win> = 512;
template <>
constexpr std::size_t kVariableSize<MPI_Errhandler> = 1024;
template <>
constexpr std::size_t kVariableSize<MPI_File> = 1536;
template <>
constexpr std::size_t kVariableSize<MPI_Op> = 2048;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

#define HANDLE(name, mpich, variable, fortran) char variable[kVariableSize<decltype(name)>];
#include "api/foreign/handles.inc"
#undef HANDLE

// Handles of Open MPI's own. A program that names one loads, and a call refuses it.
using DatatypeVariable = char[kVariableSize<MPI_Datatype>];
DatatypeVariable ompi_mpi_2cplex, ompi_mpi_2dblcplex, ompi_mpi_ldblcplex;
char ompi_mpi_errors_throw_exceptions[kVariableSize<MPI_Errhandler>];

int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_errcodes_ignore_;
int mpi_fortran_unweighted_, mpi_fortran_weights_empty_, mpi_fortran_buffer_automatic_;
char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;
ForeignStatus mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;

// Our mpi.h has macros of these names.
void* f_status_ignore asm("MPI_F_STATUS_IGNORE") = &mpi_fortran_status_ignore_;
void* f_statuses_ignore asm("MPI_F_STATUSES_IGNORE") = &mpi_fortran_statuses_ignore_;
void* f08_status_ignore asm("MPI_F08_STATUS_IGNORE") = &mpi_fortran_status_ignore_;
void* f08_statuses_ignore asm("MPI_F08_STATUSES_IGNORE") = &mpi_fortran_statuses_ignore_;
}
#pragma GCC visibility pop
