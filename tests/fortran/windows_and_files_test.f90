! Windows and files from `use mpi_f08`: their attributes, callbacks, strings and sections.
module notes
  use mpi_f08
  implicit none
  integer(MPI_ADDRESS_KIND) :: deleted = 0
  type(MPI_Win) :: failed_window
  type(MPI_File) :: failed_file
  integer :: failure = 0

contains

  subroutine note_deletion(win, key, value, extra, ierror)
    type(MPI_Win) :: win
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: value, extra

    deleted = value + extra
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_window_failure(win, code)
    type(MPI_Win) :: win
    integer :: code

    failed_window = win
    call MPI_Error_class(code, failure)
  end subroutine

  subroutine note_file_failure(file, code)
    type(MPI_File) :: file
    integer :: code

    failed_file = file
    call MPI_Error_class(code, failure)
  end subroutine

end module

program windows_and_files
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use notes
  implicit none
  integer(MPI_ADDRESS_KIND), parameter :: start = 0
  integer :: rank

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call window()
  call file()
  call MPI_Finalize()

contains

  subroutine window()
    integer, pointer, asynchronous :: exposed(:)
    integer, asynchronous :: data(2, 4)
    integer(MPI_ADDRESS_KIND) :: value
    type(c_ptr) :: base
    type(MPI_Win) :: win
    type(MPI_Errhandler) :: handler
    type(MPI_Datatype) :: pair
    integer :: key, next, code, i
    logical :: flag

    call MPI_Win_allocate(16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win)
    call c_f_pointer(base, exposed, [4])
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag)
    call check(value == transfer(base, value), 'MPI_WIN_BASE')
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag)
    call check(value == 16, 'MPI_WIN_SIZE')
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, flag)
    call check(value == MPI_WIN_FLAVOR_ALLOCATE, 'MPI_WIN_CREATE_FLAVOR')

    next = mod(rank + 1, 3)
    data(1, :) = [(10*rank + i, i=1, 4)]
    data(2, :) = 0
    call MPI_Win_fence(0, win)
    call MPI_Put(data(1, :), 4, MPI_INTEGER, next, start, 4, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(data(1, :), 4, MPI_INTEGER, next, start, 4, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(data(2, 4:1:-1), 4, MPI_INTEGER, next, start, 4, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call check(all(data(2, :) == 2*data(1, 4:1:-1)), 'sections in one-sided calls')

    call MPI_Win_create_errhandler(note_window_failure, handler)
    call MPI_Win_set_errhandler(win, handler)
    call MPI_Errhandler_free(handler)
    call MPI_Type_contiguous(2, MPI_INTEGER, pair)
    call MPI_Type_commit(pair)
    call MPI_Put(data(1, :), 2, pair, next, start, 2, pair, win, code)
    call check(failure == MPI_ERR_BUFFER .and. failed_window == win, 'an item that spans a gap')
    call MPI_Type_free(pair)

    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion, key, 2_MPI_ADDRESS_KIND)
    call MPI_Win_set_attr(win, key, 40_MPI_ADDRESS_KIND)
    call MPI_Win_free(win)
    call check(deleted == 42 .and. win == MPI_WIN_NULL, "a window's attribute")
  end subroutine

  subroutine file()
    character(MPI_MAX_DATAREP_STRING) :: datarep
    character(60) :: name
    integer, asynchronous :: data(2, 4)
    integer(MPI_OFFSET_KIND) :: offset
    integer(selected_int_kind(18)) :: now
    type(MPI_File) :: fh
    type(MPI_Datatype) :: etype, filetype
    type(MPI_Errhandler) :: handler
    type(MPI_Request) :: request
    integer :: code, i

    call system_clock(now)
    write (name, '(a, i0)') 'fortran_test.', now
    call MPI_Bcast(name, len(name), MPI_CHARACTER, 0, MPI_COMM_WORLD)
    call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                       MPI_INFO_NULL, fh)
    offset = 16*rank
    call MPI_File_set_view(fh, offset, MPI_INTEGER, MPI_INTEGER, 'native  ', MPI_INFO_NULL)
    call MPI_File_get_view(fh, offset, etype, filetype, datarep)
    call check(offset == 16*rank .and. etype == MPI_INTEGER .and. datarep == 'native', 'the view')

    data(1, :) = [(10*rank + i, i=1, 4)]
    data(2, :) = 0
    offset = 0
    call MPI_File_write_all_begin(fh, data(1, :), 4, MPI_INTEGER)
    call MPI_File_write_all_end(fh, data(1, :), MPI_STATUS_IGNORE)
    call MPI_File_iread_at(fh, offset, data(2, :), 4, MPI_INTEGER, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(data(2, :) == data(1, :)), 'sections in a file')

    call MPI_File_create_errhandler(note_file_failure, handler)
    call MPI_File_set_errhandler(fh, handler)
    call MPI_Errhandler_free(handler)
    call MPI_File_write(fh, data, -1, MPI_INTEGER, MPI_STATUS_IGNORE, code)
    call check(failure == MPI_ERR_COUNT .and. failed_file == fh, "a file's error handler")
    call MPI_File_close(fh)
  end subroutine

end program
