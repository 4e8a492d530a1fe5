! `use mpi`: each kind of argument that Fortran and C pass differently.
program arguments
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use mpi
  implicit none
  integer :: rank, ranks, ierror

  call MPI_Init(ierror)
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank, ierror=ierror)
  call PMPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
  call strings()
  call indices()
  call many_requests()
  call arrays_of_datatypes()
  call logicals_and_weights()
  call addresses()
  call failures()
  call MPI_Finalize(ierror)

contains

  subroutine strings()
    character(MPI_MAX_OBJECT_NAME) :: name
    character(6) :: short
    integer :: info, length
    logical :: flag

    call MPI_Comm_set_name(MPI_COMM_SELF, '  mine  ', ierror)
    name = repeat('x', len(name))
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    call check(name == '  mine' .and. length == 6, 'a name keeps only its leading blanks')
    call MPI_Comm_set_name(MPI_COMM_SELF, repeat('n', MPI_MAX_OBJECT_NAME), ierror)
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    call check(name == repeat('n', len(name)), 'the longest name')

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, ' key ', ' long value ', ierror)
    call MPI_Info_get(info, 'key', 100, short, flag, ierror)
    call check(flag .and. short == 'long v', 'a value is cut to its variable')
    call MPI_Info_get(info, 'other', 6, short, flag, ierror)
    call check(.not. flag .and. short == 'long v', 'a missing key leaves the variable alone')
    length = 0
    call MPI_Info_get_string(info, 'key', length, short, flag, ierror)
    call check(length == 10 .and. short == 'long v', 'asking only for the length')
    length = 3
    call MPI_Info_get_string(info, 'key', length, short, flag, ierror)
    call check(length == 10 .and. short == 'lon', 'the length counts no NUL')
    call MPI_Info_free(info, ierror)
    call check(info == MPI_INFO_NULL, 'a freed handle')
  end subroutine

  subroutine indices()
    integer :: requests(3), which(3), statuses(MPI_STATUS_SIZE, 3), count, index
    integer, asynchronous :: got(2)

    requests = MPI_REQUEST_NULL
    call MPI_Waitany(3, requests, index, MPI_STATUS_IGNORE, ierror)
    call check(index == MPI_UNDEFINED, 'no index')
    call MPI_Irecv(got(1), 1, MPI_INTEGER, 0, 1, MPI_COMM_SELF, requests(1), ierror)
    call MPI_Irecv(got(2), 1, MPI_INTEGER, 0, 3, MPI_COMM_SELF, requests(3), ierror)
    call MPI_Send(30, 1, MPI_INTEGER, 0, 3, MPI_COMM_SELF, ierror)
    call MPI_Waitany(3, requests, index, MPI_STATUS_IGNORE, ierror)
    call check(index == 3 .and. requests(3) == MPI_REQUEST_NULL, 'an index counts from 1')
    call MPI_Send(10, 1, MPI_INTEGER, 0, 1, MPI_COMM_SELF, ierror)
    call MPI_Waitsome(3, requests, count, which, statuses, ierror)
    call check(count == 1 .and. which(1) == 1 .and. statuses(MPI_TAG, 1) == 1, 'MPI_Waitsome')
    call check(all(got == [10, 30]) .and. all(MPI_STATUS_IGNORE == 0), 'the data')
  end subroutine

  subroutine many_requests()
    integer, parameter :: many = 300
    integer :: requests(many), i
    integer, asynchronous :: got(many)

    do i = 1, many
      call MPI_Irecv(got(i), 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, requests(i), ierror)
      call MPI_Send(i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, ierror)
    end do
    call MPI_Waitall(many, requests, MPI_STATUSES_IGNORE, ierror)
    call check(all(got == [(i, i=1, many)]) .and. all(requests == MPI_REQUEST_NULL), 'many requests')
  end subroutine

  subroutine arrays_of_datatypes()
    integer :: pair, types(3), data(2, 3), got(2, 2), integers(1), ring, i
    integer(MPI_ADDRESS_KIND) :: offsets(2)

    call MPI_Type_contiguous(2, MPI_INTEGER, pair, ierror)
    call MPI_Type_commit(pair, ierror)
    call MPI_Type_get_contents(pair, 1, 0, 1, integers, offsets, types, ierror)
    call check(integers(1) == 2 .and. types(1) == MPI_INTEGER, 'MPI_Type_get_contents')

    types = pair
    data = rank
    call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], [0], data, [1, 1, 1], [0, 8, 16], types, &
                       MPI_COMM_WORLD, ierror)
    call check(all(data(2, :) == [(i, i=0, 2)]), 'MPI_Alltoallw')

    call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., ring, ierror)
    data = rank
    offsets = [0, 8]
    call MPI_Neighbor_alltoallw(data, [1, 1], offsets, [pair, pair], got, [1, 1], offsets, &
                                [pair, pair], ring, ierror)
    call check(all(got(1, :) == modulo([rank - 1, rank + 1], ranks)), 'MPI_Neighbor_alltoallw')
    call MPI_Comm_free(ring, ierror)
    call MPI_Type_free(pair, ierror)
  end subroutine

  subroutine logicals_and_weights()
    integer :: comm, dims(2), coords(2), in, out, world, group, members
    logical :: periods(2), weighted, true, false, is_set

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., comm, ierror)
    call MPI_Cart_get(comm, 2, dims, periods, coords, ierror)
    call check(all(periods .eqv. [.false., .true.]), 'an array of logicals')
    call MPI_Comm_free(comm, ierror)

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, in, out, weighted, ierror)
    call check(in == 1 .and. .not. weighted, 'MPI_UNWEIGHTED')
    call MPI_Comm_free(comm, ierror)

    call MPI_Comm_group(MPI_COMM_WORLD, world, ierror)
    call MPI_Group_range_incl(world, 1, reshape([0, 2, 2], [3, 1]), group, ierror)
    call MPI_Group_size(group, members, ierror)
    call check(members == 2, 'ranges')

    call MPI_Abi_get_fortran_booleans(4, true, false, is_set, ierror)
    call check(is_set .and. true .and. .not. false, 'the library knows the booleans')
  end subroutine

  subroutine addresses()
    integer(MPI_ADDRESS_KIND) :: address(1)
    type(c_ptr) :: memory
    real, pointer :: values(:)
    integer :: type, bytes

    call MPI_Alloc_mem(16_MPI_ADDRESS_KIND, MPI_INFO_NULL, memory, ierror)
    call c_f_pointer(memory, values, [4])
    values = rank
    call MPI_Get_address(values, address(1), ierror)
    call MPI_Type_create_hindexed(1, [2], [MPI_Aint_add(address(1), 8_MPI_ADDRESS_KIND)], MPI_REAL, &
                                  type, ierror)
    call MPI_Type_commit(type, ierror)
    call MPI_Bcast(MPI_BOTTOM, 1, type, 2, MPI_COMM_WORLD, ierror)
    call check(all(values == [rank, rank, 2, 2]), 'MPI_BOTTOM')
    call MPI_Sizeof(values, bytes, ierror)
    call check(bytes == 4, 'MPI_Sizeof')
    call MPI_Type_free(type, ierror)
    call MPI_Free_mem(values, ierror)
  end subroutine

  subroutine failures()
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: comm, stale, code, length

    call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
    stale = comm
    call MPI_Comm_free(comm, ierror)
    comm = 77
    call MPI_Comm_dup(stale, comm, code)
    call check(code == MPI_ERR_COMM .and. comm == 77, 'a freed handle is refused')
    call MPI_Send(comm, 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, code)
    call MPI_Error_string(code, text, length, ierror)
    call check(index(text, 'MPI_Send') > 0 .and. len_trim(text) == length, 'the error string')
  end subroutine

end program
