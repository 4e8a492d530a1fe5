! The timed steps of cases.cpp. It is compiled twice, with PREFIX as 'mpif_' and as 'f08_'. With F08
! defined it uses mpi_f08. The communicator is not a predefined one, which would need no conversion.

#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS type(MPI_Status)
#else
#define HANDLE(kind) integer
#define STATUS integer, dimension(MPI_STATUS_SIZE)
#endif

module MODULE_NAME
  use, intrinsic :: iso_c_binding
#ifdef F08
  use mpi_f08
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  private

contains

  subroutine send_nowhere(comm, rank, data, count) bind(C, name=PREFIX//'send_nowhere')
    HANDLE(MPI_Comm) :: comm
    integer(c_int), value :: rank, count
    real(c_double) :: data(count)
    integer :: i, ierror

    do i = 1, 100
      call MPI_Send(data, count, MPI_DOUBLE_PRECISION, MPI_PROC_NULL, rank, comm, ierror)
    end do
  end subroutine

  subroutine ping_pong(comm, rank, data, count) bind(C, name=PREFIX//'ping_pong')
    HANDLE(MPI_Comm) :: comm
    integer(c_int), value :: rank, count
    real(c_double) :: data(count)
    STATUS :: status
    integer :: ierror

    if (rank == 0) call MPI_Send(data, count, MPI_DOUBLE_PRECISION, 1, 0, comm, ierror)
    call MPI_Recv(data, count, MPI_DOUBLE_PRECISION, 1 - rank, 0, comm, status, ierror)
    if (rank == 1) call MPI_Send(data, count, MPI_DOUBLE_PRECISION, 0, 0, comm, ierror)
  end subroutine

  subroutine section(comm, rank, data, count) bind(C, name=PREFIX//'section')
    HANDLE(MPI_Comm) :: comm
    integer(c_int), value :: rank, count
    real(c_double) :: data(2, count)
    STATUS :: status
    integer :: ierror

    if (rank == 0) call MPI_Send(data(1, :), count, MPI_DOUBLE_PRECISION, 1, 0, comm, ierror)
    call MPI_Recv(data(1, :), count, MPI_DOUBLE_PRECISION, 1 - rank, 0, comm, status, ierror)
    if (rank == 1) call MPI_Send(data(1, :), count, MPI_DOUBLE_PRECISION, 0, 0, comm, ierror)
  end subroutine

  subroutine allreduce(comm, rank, data, count) bind(C, name=PREFIX//'allreduce')
    HANDLE(MPI_Comm) :: comm
    integer(c_int), value :: rank, count
    real(c_double) :: data(count, 2)
    integer :: ierror

    call MPI_Allreduce(data(:, 1), data(:, 2), count, MPI_DOUBLE_PRECISION, MPI_MIN, comm, ierror)
  end subroutine

  subroutine bcast(comm, rank, data, count) bind(C, name=PREFIX//'bcast')
    HANDLE(MPI_Comm) :: comm
    integer(c_int), value :: rank, count
    real(c_double) :: data(count)
    integer :: ierror

    call MPI_Bcast(data, count, MPI_DOUBLE_PRECISION, 0, comm, ierror)
    call MPI_Bcast(data, count, MPI_DOUBLE_PRECISION, 1, comm, ierror)
  end subroutine

end module
