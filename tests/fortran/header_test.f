C     mpif.h in fixed form, used as old programs use it.
      program header
      implicit none
      include 'mpif.h'
      integer rank, size, next, prior, ierr, request, requests(2)
      integer status(MPI_STATUS_SIZE), count, number, type, extent
      integer lengths(3), places(3), types(3), first, key, extra
      double precision values(4), start
      character*8 word
      logical flag
      external double_it

      call MPI_INIT(ierr)
      start = MPI_WTIME()
      call MPI_COMM_RANK(MPI_COMM_WORLD, rank, ierr)
      call MPI_COMM_SIZE(MPI_COMM_WORLD, size, ierr)
      next = mod(rank + 1, size)
      prior = mod(rank + size - 1, size)

C     One call with buffers of three types and ranks.
      number = rank + 5
      values = rank + 0.5d0
      write (word, '(a,i1)') 'rank ', rank
      call MPI_BCAST(number, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)
      call MPI_BCAST(values, 4, MPI_DOUBLE_PRECISION, 2, MPI_COMM_WORLD,
     &               ierr)
      call MPI_BCAST(word, 8, MPI_CHARACTER, 1, MPI_COMM_WORLD, ierr)
      call check(number .eq. 6 .and. all(values .eq. 2.5d0) .and.
     &           word .eq. 'rank 1', 'broadcasts')

C     A scalar, and then an array, where an array is due.
      call MPI_IRECV(number, 1, MPI_INTEGER, MPI_ANY_SOURCE,
     &               MPI_ANY_TAG, MPI_COMM_WORLD, request, ierr)
      call MPI_ISEND(rank, 1, MPI_INTEGER, next, 9, MPI_COMM_WORLD,
     &               requests(1), ierr)
      call MPI_WAITALL(1, request, status, ierr)
      call MPI_WAITALL(1, requests, MPI_STATUSES_IGNORE, ierr)
      call MPI_GET_COUNT(status, MPI_INTEGER, count, ierr)
      call check(number .eq. prior .and. count .eq. 1 .and.
     &           status(MPI_SOURCE) .eq. prior .and.
     &           status(MPI_TAG) .eq. 9, 'the status')
      call check(request .eq. MPI_REQUEST_NULL, 'the request')
      call check(all(MPI_STATUSES_IGNORE .eq. 0), 'ignored statuses')

      number = rank
      call MPI_ALLREDUCE(MPI_IN_PLACE, number, 1, MPI_INTEGER, MPI_SUM,
     &                   MPI_COMM_WORLD, ierr)
      call check(number .eq. 3, 'MPI_IN_PLACE')

C     The calls that MPI 3.0 removed.
      call MPI_ADDRESS(values, first, ierr)
      call MPI_ADDRESS(values(3), places(2), ierr)
      places = (/ -8, places(2) - first, 40 /)
      lengths = 1
      types = (/ MPI_LB, MPI_DOUBLE_PRECISION, MPI_UB /)
      call MPI_TYPE_STRUCT(3, lengths, places, types, type, ierr)
      call MPI_TYPE_EXTENT(type, extent, ierr)
      call check(places(2) .eq. 16 .and. extent .eq. 48, 'the markers')
      call MPI_TYPE_FREE(type, ierr)
      call MPI_TYPE_HVECTOR(2, 1, 12, MPI_REAL, type, ierr)
      call MPI_TYPE_UB(type, extent, ierr)
      call check(extent .eq. 16, 'MPI_TYPE_HVECTOR')
      call MPI_TYPE_FREE(type, ierr)

C     Attributes as default integers.
      extra = -3
      call MPI_KEYVAL_CREATE(double_it, MPI_NULL_DELETE_FN, key, extra,
     &                       ierr)
      call MPI_ATTR_PUT(MPI_COMM_WORLD, key, -20, ierr)
      call MPI_COMM_DUP(MPI_COMM_WORLD, first, ierr)
      call MPI_ATTR_GET(first, key, number, flag, ierr)
      call check(flag .and. number .eq. -43, 'the copied attribute')
      call MPI_ATTR_GET(first, MPI_TAG_UB, number, flag, ierr)
      call check(flag .and. number .eq. huge(0), 'MPI_TAG_UB')
      call MPI_COMM_FREE(first, ierr)

      call check(MPI_WTIME() .gt. start, 'MPI_WTIME')
      call MPI_FINALIZE(ierr)
      end

      subroutine double_it(comm, key, extra, in, out, flag, ierr)
      implicit none
      include 'mpif.h'
      integer comm, key, extra, in, out, ierr
      logical flag

      call check(comm .eq. MPI_COMM_WORLD, 'the owner')
      out = 2 * in + extra
      flag = .true.
      ierr = MPI_SUCCESS
      end
