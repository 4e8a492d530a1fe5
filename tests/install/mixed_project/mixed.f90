! Hands a communicator to C, which works only if both languages have the same MPI. Each of the three
! interfaces has a part.
program mixed
  use mpi_f08
  implicit none
  interface
    integer function count_ranks(comm) bind(C)
      integer, value :: comm
    end function
  end interface
  type(MPI_Comm) :: comm

  call MPI_Init()
  call MPI_Comm_dup(MPI_COMM_WORLD, comm)
  call report(count_ranks(comm%MPI_VAL))
  call finish()
end program

subroutine report(ranks)
  use mpi
  implicit none
  integer :: ranks, length, ierror
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: library

  call MPI_Allreduce(MPI_IN_PLACE, ranks, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, ierror)
  call MPI_Get_library_version(library, length, ierror)
  print '(i0, 2a)', ranks, ' ranks of ', trim(library)
end subroutine

subroutine finish()
  implicit none
  include 'mpif.h'
  integer :: ierror

  call MPI_Finalize(ierror)
end subroutine
