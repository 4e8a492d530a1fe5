/* Going on after a rank has died: the ULFM proposal, which is not part of MPI 5.0. Names and error
 * classes are those of Open MPI. A job outlives a rank under `minirun --fault-tolerant`. */

#define MPIX_ERR_PROC_FAILED 75
#define MPIX_ERR_PROC_FAILED_PENDING 76
#define MPIX_ERR_REVOKED 77

/* An attribute of every communicator: whether the job outlives a rank. */
#define MPIX_FT 599

MINIMPI_API(int, MPIX_Comm_revoke, (MPI_Comm comm));
MINIMPI_API(int, MPIX_Comm_is_revoked, (MPI_Comm comm, int* flag));
MINIMPI_API(int, MPIX_Comm_shrink, (MPI_Comm comm, MPI_Comm* newcomm));
MINIMPI_API(int, MPIX_Comm_ishrink, (MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request));
MINIMPI_API(int, MPIX_Comm_agree, (MPI_Comm comm, int* flag));
MINIMPI_API(int, MPIX_Comm_iagree, (MPI_Comm comm, int* flag, MPI_Request* request));
MINIMPI_API(int, MPIX_Comm_get_failed, (MPI_Comm comm, MPI_Group* failedgrp));
MINIMPI_API(int, MPIX_Comm_ack_failed, (MPI_Comm comm, int num_to_ack, int* num_acked));

/* The older forms of the last two. */
MINIMPI_API(int, MPIX_Comm_failure_ack, (MPI_Comm comm));
MINIMPI_API(int, MPIX_Comm_failure_get_acked, (MPI_Comm comm, MPI_Group* failedgrp));
