! Callbacks, and what crosses between Fortran and the C in mixed_test.c.
module callbacks
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  integer(MPI_ADDRESS_KIND) :: deleted = 0
  type(MPI_Comm) :: failed_on
  type(MPI_Datatype) :: pair
  integer :: failure = 0

  interface
    subroutine c_duplicate(comm, copy) bind(C)
      import
      type(MPI_Comm) :: comm, copy
    end subroutine
    integer(c_intptr_t) function c_read_attribute(comm, key) bind(C)
      import
      type(MPI_Comm) :: comm
      integer(c_int), value :: key
    end function
    type(c_ptr) function c_set_attribute(comm, key) bind(C)
      import
      type(MPI_Comm) :: comm
      integer(c_int), value :: key
    end function
    integer(c_int) function c_make_key() bind(C)
      import
    end function
    subroutine c_wait(request, status) bind(C)
      import
      type(MPI_Request) :: request
      type(MPI_Status) :: status
    end subroutine
    subroutine c_send_to_no_rank(comm) bind(C)
      import
      type(MPI_Comm) :: comm
    end subroutine
    integer(c_int) function c_barriers_seen() bind(C)
      import
    end function
  end interface

contains

  subroutine add_extra(comm, key, extra, in, out, flag, ierror)
    type(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: extra, in, out
    logical :: flag

    out = in + extra
    flag = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, key, value, extra, ierror)
    type(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: value, extra

    deleted = value
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_failure(comm, code)
    type(MPI_Comm) :: comm
    integer :: code

    failed_on = comm
    failure = code
  end subroutine

  subroutine append_digits(in, inout, length, datatype)
    type(c_ptr), value :: in, inout
    integer :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:, :), right(:, :)

    call check(datatype == pair, 'a reduction is told its datatype')
    call c_f_pointer(in, left, [2, length])
    call c_f_pointer(inout, right, [2, length])
    right(1, :) = left(1, :)*right(2, :) + right(1, :)
    right(2, :) = left(2, :)*right(2, :)
  end subroutine

  subroutine query(extra, status, ierror)
    integer(MPI_ADDRESS_KIND) :: extra
    type(MPI_Status) :: status
    integer :: ierror

    status%MPI_TAG = int(extra)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine release(extra, ierror)
    integer(MPI_ADDRESS_KIND) :: extra
    integer :: ierror

    deleted = extra
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra, complete, ierror)
    integer(MPI_ADDRESS_KIND) :: extra
    logical :: complete
    integer :: ierror

    ierror = merge(MPI_ERR_OTHER, MPI_SUCCESS, complete)
  end subroutine

end module

program mixed
  use callbacks
  implicit none
  integer(MPI_ADDRESS_KIND), parameter :: wide = 2_MPI_ADDRESS_KIND**40
  integer :: rank

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call key_from_fortran()
  call key_from_c()
  call error_handler()
  call reduction()
  call requests()
  call MPI_Barrier(MPI_COMM_WORLD)
  call PMPI_Barrier(MPI_COMM_WORLD)
  call check(c_barriers_seen() == 1, 'a profiler in C sees MPI_ calls, and no PMPI_ calls')
  call MPI_Finalize()

contains

  subroutine key_from_fortran()
    type(MPI_Comm) :: copy
    integer(MPI_ADDRESS_KIND) :: value
    integer :: key, kept
    logical :: flag

    call MPI_Comm_create_keyval(add_extra, note_deletion, key, 5_MPI_ADDRESS_KIND)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, wide)
    call check(c_read_attribute(MPI_COMM_WORLD, key) == wide, 'C gets a pointer to the integer')
    kept = key
    call MPI_Comm_free_keyval(key)
    call c_duplicate(MPI_COMM_WORLD, copy)
    call MPI_Comm_get_attr(copy, kept, value, flag)
    call check(flag .and. value == wide + 5, 'the copy callback, after its key is freed')
    call MPI_Comm_free(copy)
    call check(deleted == wide + 5 .and. copy == MPI_COMM_NULL, 'the delete callback')

    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, wide)
    value = transfer(c_set_attribute(MPI_COMM_WORLD, key), value)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy)
    call check(c_read_attribute(copy, key) == 1234, "MPI_COMM_DUP_FN keeps C's pointer")
    call MPI_Comm_free(copy)
  end subroutine

  subroutine key_from_c()
    type(MPI_Comm) :: first, second
    integer(MPI_ADDRESS_KIND) :: value, address
    integer :: key
    logical :: flag

    key = c_make_key()
    call MPI_Comm_dup(MPI_COMM_SELF, first)
    call MPI_Comm_set_attr(first, key, -wide)
    call MPI_Comm_dup(first, second)
    address = transfer(c_set_attribute(first, key), address)
    call MPI_Comm_get_attr(first, key, value, flag)
    call check(flag .and. value == address, 'Fortran gets the address that C has set')
    call MPI_Comm_free(first)
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, wide)
    call MPI_Comm_get_attr(second, key, value, flag)
    call check(flag .and. value == -wide, 'a copy outlives its original')
    call MPI_Comm_free(second)
  end subroutine

  subroutine error_handler()
    type(MPI_Errhandler) :: handler
    type(MPI_Comm) :: comm

    call MPI_Comm_dup(MPI_COMM_SELF, comm)
    call MPI_Comm_create_errhandler(note_failure, handler)
    call MPI_Comm_set_errhandler(comm, handler)
    call MPI_Errhandler_free(handler)
    call c_send_to_no_rank(comm)
    call check(failure == MPI_ERR_RANK .and. failed_on == comm, "Fortran's handler for C's error")
    call MPI_Comm_free(comm)
  end subroutine

  subroutine reduction()
    type(MPI_Op) :: op
    integer :: digits(2)

    call MPI_Type_contiguous(2, MPI_INTEGER, pair)
    call MPI_Type_commit(pair)
    call MPI_Op_create(append_digits, .false., op)
    call MPI_Allreduce([rank + 1, 10], digits, 1, pair, op, MPI_COMM_WORLD)
    call check(digits(1) == 123, 'an operation that does not commute')
    call MPI_Op_free(op)
    call MPI_Type_free(pair)
  end subroutine

  subroutine requests()
    integer(MPI_ADDRESS_KIND) :: extra
    integer, asynchronous :: data(6)
    integer :: array(MPI_STATUS_SIZE)
    type(MPI_Request) :: request
    type(MPI_Status) :: status

    extra = 42
    call MPI_Grequest_start(query, release, cancel, extra, request)
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call c_wait(request, status)
    call MPI_Status_f082f(status, array)
    call check(array(MPI_TAG) == 42 .and. deleted == 42, 'a generalized request')

    data = rank
    call MPI_Iallreduce(MPI_IN_PLACE, data(::2), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
    call c_wait(request, MPI_STATUS_IGNORE)
    call check(all(data(::2) == 3) .and. request == MPI_REQUEST_NULL, 'C completes a section')
    call MPI_Status_f082f(MPI_STATUS_IGNORE, array)
    call check(all(array == 0), 'C knows MPI_STATUS_IGNORE')
  end subroutine

end program
