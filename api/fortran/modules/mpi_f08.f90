! Typed handles, an optional ierror, large counts, and buffers that may be any array section.
module mpi_f08
  use, intrinsic :: iso_c_binding, only: c_ptr
  use minimpi_types
  implicit none
  private :: c_ptr

  include 'mpi_f08.inc'
end module
