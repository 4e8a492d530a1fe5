! Spawns itself, and connects to its children a second time, through a published port.
program children_test
  use mpi_f08
  implicit none
  type(MPI_Comm) :: parent, other, again
  character(MPI_MAX_PORT_NAME) :: port
  character(4096) :: command
  character(10) :: argument
  integer :: rank, others, codes(2)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_get_parent(parent)
  if (parent == MPI_COMM_NULL) then
    if (rank == 0) then
      call MPI_Open_port(MPI_INFO_NULL, port)
      call MPI_Publish_name('children_test', MPI_INFO_NULL, port)
    end if
    call get_command_argument(0, command)
    codes = -1
    call MPI_Comm_spawn(command, ['two words', '         '], 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &
                        other, codes)
    call check(all(codes == MPI_SUCCESS), 'the error codes')
    call MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, again)
    if (rank == 0) then
      call MPI_Unpublish_name('children_test', MPI_INFO_NULL, port)
      call MPI_Close_port(port)
    end if
  else
    other = parent
    call get_command_argument(1, argument)
    call check(argument == 'two words', 'the argument')
    if (rank == 0) call MPI_Lookup_name('children_test', MPI_INFO_NULL, port)
    call MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, again)
  end if
  call MPI_Comm_disconnect(other)
  call MPI_Allreduce(1, others, 1, MPI_INTEGER, MPI_SUM, again)
  call check(others == merge(2, 3, parent == MPI_COMM_NULL), 'the size of the other group')
  call MPI_Comm_disconnect(again)
  call MPI_Finalize()
end program
