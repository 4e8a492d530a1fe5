! Built with Open MPI's or MPICH's files and libraries, and run on 3 ranks of minimpi. With USE_F08 it
! uses mpi_f08, with USE_MPI the module mpi, and otherwise mpif.h.
#if defined(USE_F08)
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) name
#define FIELD(status, field) status%field
#else
#define HANDLE(kind) integer
#define STATUS(name) integer name(MPI_STATUS_SIZE)
#define FIELD(status, field) status(field)
#endif
#define CHECK(condition) if (.not. (condition)) error stop __LINE__

module callbacks
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  use, intrinsic :: iso_c_binding
  implicit none
#if !defined(USE_F08) && !defined(USE_MPI)
  include 'mpif.h'
#endif
  integer :: failure = MPI_SUCCESS
contains
  subroutine add(in, inout, length, datatype)
    type(c_ptr), value :: in, inout
    integer length
    HANDLE(MPI_Datatype) datatype
    integer, pointer :: a(:), b(:)
    CHECK(datatype == MPI_INTEGER)
    call c_f_pointer(in, a, [length])
    call c_f_pointer(inout, b, [length])
    b = a + b
  end subroutine

  subroutine note_failure(comm, code)
    HANDLE(MPI_Comm) comm
    integer code
    CHECK(comm == MPI_COMM_WORLD)
    failure = code
  end subroutine
end module

program calls
  use callbacks
  implicit none
  integer rank, values(6), count, which, key, e
  integer(MPI_ADDRESS_KIND) attribute
  logical flag
  character(MPI_MAX_LIBRARY_VERSION_STRING) text
  HANDLE(MPI_Comm) copy
  HANDLE(MPI_Errhandler) handler
  HANDLE(MPI_File) file
  HANDLE(MPI_Op) op
  HANDLE(MPI_Request) requests(2)
  STATUS(status)

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  values = rank
  call MPI_Allreduce(MPI_IN_PLACE, values, 6, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  CHECK(all(values == 3))
  call MPI_Op_create(add, .true., op, e)
  call MPI_Allreduce(MPI_IN_PLACE, values(1:6:2), 3, MPI_INTEGER, op, MPI_COMM_WORLD, e)
  CHECK(all(values == [9, 3, 9, 3, 9, 3]))

  requests(1) = MPI_REQUEST_NULL
  call MPI_Irecv(values, 6, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(2), e)
  call MPI_Send(rank, 1, MPI_INTEGER, mod(rank + 1, 3), 5, MPI_COMM_WORLD, e)
  call MPI_Waitany(2, requests, which, status, e)
  call MPI_Get_count(status, MPI_INTEGER, count, e)
  CHECK(which == 2 .and. count == 1 .and. requests(2) == MPI_REQUEST_NULL)
  CHECK(FIELD(status, MPI_SOURCE) == mod(rank + 2, 3) .and. FIELD(status, MPI_TAG) == 5)
  call MPI_Irecv(values, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, requests(1), e)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  call MPI_Recv(values, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  CHECK(FIELD(MPI_STATUS_IGNORE, MPI_SOURCE) == 0)

  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_HOST, attribute, flag, e)
  CHECK(flag .and. attribute == MPI_PROC_NULL)
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, attribute, e)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 42_MPI_ADDRESS_KIND, e)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
  call MPI_Comm_get_attr(copy, key, attribute, flag, e)
  CHECK(flag .and. attribute == 42 .and. copy /= MPI_COMM_WORLD)
  call MPI_Comm_set_name(copy, 'a copy', e)
  call MPI_Comm_get_name(copy, text, count, e)
  CHECK(text == 'a copy' .and. count == 6)

  call MPI_File_open(copy, 'numbers', MPI_MODE_CREATE + MPI_MODE_WRONLY + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file, e)
  CHECK(e == MPI_SUCCESS)
  call MPI_File_close(file, e)
  CHECK(file == MPI_FILE_NULL)

  call MPI_Comm_create_errhandler(note_failure, handler, e)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, e)
  call MPI_Bcast(values, 1, MPI_INTEGER, 3, MPI_COMM_WORLD, e)
  CHECK(e == MPI_ERR_ROOT .and. failure == MPI_ERR_ROOT)

#if defined(USE_F08) || defined(USE_MPI)
  call MPI_Sizeof(1d0, count, e)
  CHECK(count == 8)
#endif
  CHECK(MPI_Wtime() > 0)
  call MPI_Get_library_version(text, count, e)
  call MPI_Finalize(e)
  print '(a)', text(1:7)
end program
