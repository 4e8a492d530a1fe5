! `use mpi_f08`: array sections as buffers.
program sections
  use mpi_f08
  implicit none
  integer :: rank, next, prior

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  next = mod(rank + 1, 3)
  prior = mod(rank + 2, 3)
  call check(MPI_SUBARRAYS_SUPPORTED, 'MPI_SUBARRAYS_SUPPORTED')
  call random_sections()
  call components()
  call results_of_intrinsics()
  call pointer_to_component()
  call derived_types()
  call reductions()
  call overlapping_requests()
  call large_counts()
  call too_small()
  call MPI_Finalize()

contains

  ! Any prefix of any section, by each way of sending it, against Fortran's own assignment.
  subroutine random_sections()
    integer, parameter :: n = 14
    integer, asynchronous :: from(n, n, n), to(n, n, n)
    integer :: expected(n, n, n), low(3), high(3), step(3), trial, count, got, i
    integer, allocatable :: sent(:), joined(:)
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2)

    from = reshape([(i, i=1, n**3)], shape(from))
    do trial = 1, 400
      do i = 1, 3
        step(i) = merge(1, pick(3), pick(2) == 1)
        low(i) = merge(1, pick(n), pick(3) /= 1)
        high(i) = merge(n, low(i) + pick(n - low(i) + 1) - 1, pick(3) /= 1)
      end do
      if (pick(4) == 1) then
        i = pick(3)
        got = low(i)
        low(i) = high(i)
        high(i) = got
        step(i) = -step(i)
      end if
      to = 0
      expected = 0
      associate (a => from(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3)), &
                 b => to(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3)))
        count = merge(size(a), pick(size(a)), pick(2) == 1)
        sent = pack(a, .true.)
        joined = [sent(:count), (0, i=count + 1, size(a))]
        expected(low(1):high(1):step(1), low(2):high(2):step(2), low(3):high(3):step(3)) = &
          reshape(joined, shape(a))
        select case (mod(trial, 3))
        case (0)
          call MPI_Sendrecv(a, count, MPI_INTEGER, next, 0, b, size(b), MPI_INTEGER, prior, 0, &
                            MPI_COMM_WORLD, statuses(1))
        case (1)
          call MPI_Irecv(b, size(b), MPI_INTEGER, prior, 0, MPI_COMM_WORLD, requests(1))
          call MPI_Isend(sent, count, MPI_INTEGER, next, 0, MPI_COMM_WORLD, requests(2))
          call MPI_Waitall(2, requests, statuses)
        case (2)
          call MPI_Irecv(b, 4*count, MPI_BYTE, prior, 0, MPI_COMM_WORLD, requests(1))
          call MPI_Isend(a, 4*count, MPI_BYTE, next, 0, MPI_COMM_WORLD, requests(2))
          call MPI_Waitall(2, requests, statuses)
        end select
      end associate
      call MPI_Get_count(statuses(1), MPI_INTEGER, got)
      call check(got == count .and. all(to == expected), 'a random section')
    end do
  end subroutine

  ! From 1 to `most`, the same on every rank and in every run.
  integer function pick(most)
    integer, intent(in) :: most
    integer(selected_int_kind(18)), save :: state = 1

    state = mod(state*48271, 2147483647_8)
    pick = 1 + int(mod(state, int(most, kind(state))))
  end function

  subroutine components()
    type point
      real :: x, y
    end type
    integer, parameter :: n = 100000
    type(point), allocatable, asynchronous :: points(:)
    type(MPI_Request) :: requests(2)
    real, allocatable :: other(:)
    integer :: i

    allocate (points(n))
    points%x = [(rank + i, i=1, n)]
    points%y = -1
    call MPI_Isend(points%x, n, MPI_REAL, next, 0, MPI_COMM_WORLD, requests(1))
    allocate (other(n), source=0.0)  ! likely where the compiler's copy was
    call MPI_Barrier(MPI_COMM_WORLD)
    call PMPI_Irecv(points(:)%y, n, MPI_REAL, prior, 0, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(points%y == [(prior + i, i=1, n)]), 'a component of each element')
  end subroutine

  subroutine pointer_to_component()
    type pair
      integer :: x, y
    end type
    type(pair), target :: pairs(4)
    integer, pointer :: ys(:)

    pairs = pair(-1, rank)
    ys => pairs%y
    call sum_in_place(ys)
    call check(all(pairs%x == -1) .and. all(pairs%y == 3), 'a pointer to a component')
  end subroutine

  ! Here the compiler cannot know what the pointer points to, and makes no copy.
  subroutine sum_in_place(values)
    integer, pointer :: values(:)

    call MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  end subroutine

  ! gfortran leaves part of such an array's descriptor as it was.
  subroutine results_of_intrinsics()
    integer, allocatable, asynchronous, save :: table(:, :)
    type(MPI_Request) :: request

    table = reshape([1, 2, 3, 4, 5, 6]*(rank + 1), [2, 3])
    call MPI_Bcast(table, 3, MPI_INTEGER, 1, MPI_COMM_WORLD)
    call MPI_Iallreduce(MPI_IN_PLACE, table, 6, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(pack(table, .true.) == [1, 2, 3, 4, 5, 6]*6), 'the result of reshape')
  end subroutine

  ! The datatype counts in the joined section, so its items span gaps.
  subroutine derived_types()
    integer, asynchronous :: data(12)
    type(MPI_Datatype) :: alternate
    type(MPI_Request) :: request
    character(16) :: packed
    integer(MPI_ADDRESS_KIND) :: position
    integer :: round

    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, alternate)
    call MPI_Type_commit(alternate)
    call MPI_Recv_init(data(1:12:2), 1, alternate, prior, 0, MPI_COMM_WORLD, request)
    do round = 1, 2
      data = -round
      call MPI_Start(request)
      call MPI_Send([1, 2, 3]*round, 3, MPI_INTEGER, next, 0, MPI_COMM_WORLD)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(data == [1, -1, -1, -1, 2, -1, -1, -1, 3, -1, -1, -1]*round), 'a vector')
    end do
    call MPI_Request_free(request)
    call MPI_Type_free(alternate)

    position = 0
    call MPI_Pack_external('external32 ', data(1:12:4), 3, MPI_INTEGER, packed, 16_8, position)
    call check(position == 12 .and. ichar(packed(12:12)) == 6, 'a string beside a section')
  end subroutine

  subroutine reductions()
    double precision, asynchronous :: grid(4, 6)
    type(MPI_Request) :: request
    integer :: round

    grid = rank
    call MPI_Allreduce(MPI_IN_PLACE, grid(2, :), 5, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
    call check(all(grid(2, :5) == 3) .and. sum(grid) == 15 + 19*rank, 'a row, in place')

    grid = rank
    call MPI_Iallreduce(grid(1, :), grid(4, 6:1:-1), 6, MPI_DOUBLE_PRECISION, MPI_MAX, &
                        MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(grid(4, :) == 2) .and. all(grid(:3, :) == rank), 'a nonblocking reduction')

    call MPI_Allreduce_init(grid(1, :), grid(3, :), 6, MPI_DOUBLE_PRECISION, MPI_SUM, &
                            MPI_COMM_WORLD, MPI_INFO_NULL, request)
    do round = 1, 3
      grid(1, :) = round
      call MPI_Start(request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(grid(3, :) == 3*round), 'each start reads the section again')
    end do
    call MPI_Request_free(request)
  end subroutine

  ! Each request must write back only its own part of the section.
  subroutine overlapping_requests()
    integer, asynchronous :: table(2, 7), mine(2), ones(3), first(3), second(3)
    type(MPI_Request) :: requests(2)

    table = -1
    mine = [rank, 10 + rank]
    ones = 1
    first = [0, 1, 2]
    second = [3, 4, 5]
    call MPI_Iallgatherv(mine(1), 1, MPI_INTEGER, table(1, :), ones, first, MPI_INTEGER, &
                         MPI_COMM_WORLD, requests(1))
    call MPI_Iallgatherv(mine(2), 1, MPI_INTEGER, table(1, :), ones, second, MPI_INTEGER, &
                         MPI_COMM_WORLD, requests(2))
    table(1, 7) = 99
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(table(1, :) == [0, 1, 2, 10, 11, 12, 99]) .and. all(table(2, :) == -1), 'two gathers')
  end subroutine

  subroutine large_counts()
    integer(MPI_COUNT_KIND), parameter :: many = 5000000000_MPI_COUNT_KIND
    integer(MPI_COUNT_KIND) :: bytes
    type(MPI_Datatype) :: huge_type
    integer :: data(6)

    call MPI_Type_contiguous(many, MPI_BYTE, huge_type)
    call MPI_Type_size(huge_type, bytes)
    call MPI_Type_free(huge_type)
    data = rank
    call MPI_Bcast(data(::2), 3_MPI_COUNT_KIND, MPI_INTEGER, 1, MPI_COMM_WORLD)
    call check(bytes == many .and. all(data(::2) == 1) .and. all(data(2::2) == rank), 'large counts')
  end subroutine

  subroutine too_small()
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: data(10), code, length

    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
    call MPI_Recv(data(::2), 6, MPI_INTEGER, prior, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, code)
    call MPI_Error_string(code, text, length)
    call check(code == MPI_ERR_BUFFER .and. index(text, 'section is too small') > 0, 'too small')
    call MPI_Buffer_attach(data(::2), 20, code)
    call check(code /= MPI_SUCCESS, 'memory that MPI keeps must be contiguous')
  end subroutine

end program
