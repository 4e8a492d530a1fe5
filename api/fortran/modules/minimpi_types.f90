! What `use mpi` and `use mpi_f08` share, so that a program can mix them.
module minimpi_types
  implicit none

  include 'handle_types.inc'

  ! The same bytes as C's status, and as the array that mpif.h uses.
  type, bind(C) :: MPI_Status
    integer :: MPI_SOURCE, MPI_TAG, MPI_ERROR
    integer, private :: internal(5)
  end type

  ! Compilers differ in this, and MPI_Abi_get_fortran_booleans must tell.
  integer, bind(C) :: minimpi_fortran_true = transfer(.true., 0)

  interface
    subroutine MPI_Sizeof(x, size, ierror) bind(C, name='mpi_sizeof_f08ts')
      type(*), intent(in) :: x(..)
      integer, intent(out) :: size
      integer, optional, intent(out) :: ierror
    end subroutine

    subroutine MPI_F_sync_reg(buf) bind(C, name='mpi_f_sync_reg_f08ts')
      type(*), asynchronous :: buf(..)
    end subroutine

    subroutine MPI_Status_f2f08(f_status, f08_status, ierror)
      import
      integer, intent(in) :: f_status(8)
      type(MPI_Status), intent(out) :: f08_status
      integer, optional, intent(out) :: ierror
    end subroutine

    subroutine MPI_Status_f082f(f08_status, f_status, ierror)
      import
      type(MPI_Status), intent(in) :: f08_status
      integer, intent(out) :: f_status(8)
      integer, optional, intent(out) :: ierror
    end subroutine
  end interface

  procedure(MPI_Status_f2f08) :: PMPI_Status_f2f08
  procedure(MPI_Status_f082f) :: PMPI_Status_f082f

contains

  include 'handle_comparisons.inc'

end module
