// The variables that MPICH's programs use. Each must have the size that it has in MPICH, since a
// program may hold a copy.

#include "api/foreign/fortran_abi.hpp"

using minimpi::foreign::ForeignStatus;

#pragma GCC visibility push(default)
extern "C" {

MpichBlock1 mpipriv1_;
MpichBlock2 mpipriv2_;
char mpiprivc_[2];
int mpifcmb5_, mpifcmb9_, mpifcmba_;

int MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
ForeignStatus MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
char f08_argv_null, f08_argvs_null;
int f08_buffer_automatic, f08_errcodes_ignore, f08_unweighted, f08_weights_empty;

// What are constants in the standard ABI. Our mpi.h has macros of these names.
void* unweighted asm("MPI_UNWEIGHTED") = MPI_UNWEIGHTED;
void* weights_empty asm("MPI_WEIGHTS_EMPTY") = MPI_WEIGHTS_EMPTY;
void* all_handles asm("MPI_T_PVAR_ALL_HANDLES") = MPI_T_PVAR_ALL_HANDLES;
void* f_status_ignore asm("MPI_F_STATUS_IGNORE") = &mpipriv1_.status_ignore;
void* f_statuses_ignore asm("MPI_F_STATUSES_IGNORE") = &mpipriv2_.statuses_ignore;
void* f08_status_ignore asm("MPI_F08_STATUS_IGNORE") = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
void* f08_statuses_ignore asm("MPI_F08_STATUSES_IGNORE") = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
}
#pragma GCC visibility pop
