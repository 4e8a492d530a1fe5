! Integer handles, as in mpif.h, with every argument but the buffers checked.
module mpi
  use, intrinsic :: iso_c_binding, only: c_ptr
  use minimpi_types
  implicit none
  private :: c_ptr

  include 'mpi.inc'
end module
