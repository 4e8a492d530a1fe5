/* Programs written for Open MPI include this for the MPIX_ names. Here mpi.h has them all. */
#include "mpi.h"
