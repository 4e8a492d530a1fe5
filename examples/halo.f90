! Heat spreads through a plate, of which each rank has some rows. A row of a Fortran array is not
! contiguous, and with mpi_f08 it can be sent as it is, even by a nonblocking call.
! prints: the plate still holds 100.0 units of heat
program halo
  use mpi_f08
  implicit none
  integer, parameter :: rows = 8, columns = 16
  double precision, asynchronous :: plate(0:rows + 1, columns)
  double precision :: heat
  type(MPI_Request) :: requests(4)
  integer :: rank, ranks, above, below, step

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  above = modulo(rank - 1, ranks)
  below = modulo(rank + 1, ranks)

  plate = 0
  if (rank == 0) plate(1, 1) = 100

  do step = 1, 200
    call MPI_Irecv(plate(0, :), columns, MPI_DOUBLE_PRECISION, above, 1, MPI_COMM_WORLD, requests(1))
    call MPI_Irecv(plate(rows + 1, :), columns, MPI_DOUBLE_PRECISION, below, 2, MPI_COMM_WORLD, &
                   requests(2))
    call MPI_Isend(plate(rows, :), columns, MPI_DOUBLE_PRECISION, below, 1, MPI_COMM_WORLD, requests(3))
    call MPI_Isend(plate(1, :), columns, MPI_DOUBLE_PRECISION, above, 2, MPI_COMM_WORLD, requests(4))
    call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE)

    ! Each cell becomes the mean of its four neighbours. The edges wrap round.
    plate(1:rows, :) = (plate(0:rows - 1, :) + plate(2:rows + 1, :) &
                        + cshift(plate(1:rows, :), 1, 2) + cshift(plate(1:rows, :), -1, 2))/4
  end do

  call MPI_Reduce(sum(plate(1:rows, :)), heat, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD)
  if (rank == 0) print '(a, f0.1, a)', 'the plate still holds ', heat, ' units of heat'
  call MPI_Finalize()
end program
