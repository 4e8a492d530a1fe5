! What the calls that start programs hand to C. spawn_test.c stands in for them, and writes it down.
program spawn
  use mpi
  implicit none
  character(8) :: argvs(2, 3)
  character(80) :: seen
  integer :: rank, comm, codes(2), ierror

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)

  call MPI_Comm_spawn(' app ', [' a b', 'c   ', '    '], 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, comm, &
                      MPI_ERRCODES_IGNORE, ierror)
  call take_note(seen)
  call check(seen == '<app>[a b][c] no codes', 'one command')
  call MPI_Comm_spawn('app', MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, comm, codes, ierror)
  call take_note(seen)
  call check(seen == '<app> no argv', 'MPI_ARGV_NULL')

  argvs = 'junk'
  if (rank == 1) argvs = reshape(['x ', 'y1', '  ', 'y2', '  ', '  '], [2, 3])
  call MPI_Comm_spawn_multiple(2, ['one ', 'two '], argvs, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
                               1, MPI_COMM_WORLD, comm, codes, ierror)
  call take_note(seen)
  call check(rank /= 1 .or. seen == '<one>[x]<two>[y1][y2]', 'two commands, read only at the root')
  call MPI_Finalize(ierror)
end program
