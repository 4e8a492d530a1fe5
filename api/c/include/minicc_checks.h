/* Not for programs. Before it compiles a C file, minicc runs the compiler over it once with these
 * macros in place of the calls, and turns the assertions that fail into warnings. The real
 * compilation never sees them, so they cannot break a program that defines MPI_Send itself. */
/* clang-format off */

/* 0 unless the compiler can work it out. */
#define MINICC_KNOWN(value) (__builtin_constant_p(value) ? (value) : 0)
#define MINICC_QUOTE(text) #text
#define MINICC_LINE(line) MINICC_QUOTE(line)
#define MINICC_WARN_IF(condition, text) \
  _Static_assert(!(condition), "minicc{" __FILE__ ":" MINICC_LINE(__LINE__) ": warning: " text "}")

/* A C type's code is its size, negative for floating point. It is 0 for a type that says nothing of
 * the contents, such as void, char or a struct. An array may have one or two dimensions. */
#define MINICC_CODE(type) ((type)0.5 != 0 ? -(int)sizeof(type) : (int)sizeof(type))
#define MINICC_POINTERS 1000
#define MINICC_CASE(type) \
  type*: MINICC_CODE(type), const type*: MINICC_CODE(type), type(*)[]: MINICC_CODE(type), \
  type**: MINICC_POINTERS
#define MINICC_BUFFER_CODE(buffer) _Generic((buffer), \
  MINICC_CASE(short), MINICC_CASE(unsigned short), MINICC_CASE(int), MINICC_CASE(unsigned), \
  MINICC_CASE(long), MINICC_CASE(unsigned long), MINICC_CASE(long long), \
  MINICC_CASE(unsigned long long), MINICC_CASE(float), MINICC_CASE(double), \
  MINICC_CASE(long double), default: 0)

/* The same code for a datatype. */
#define MINICC_IF(given, name, type) MINICC_KNOWN((given) == name) ? MINICC_CODE(type) :
#define MINICC_DATATYPE_CODE(given) ( \
  MINICC_IF(given, MPI_SHORT, short) MINICC_IF(given, MPI_UNSIGNED_SHORT, short) \
  MINICC_IF(given, MPI_INT, int) MINICC_IF(given, MPI_UNSIGNED, int) \
  MINICC_IF(given, MPI_LONG, long) MINICC_IF(given, MPI_UNSIGNED_LONG, long) \
  MINICC_IF(given, MPI_LONG_LONG, long long) MINICC_IF(given, MPI_UNSIGNED_LONG_LONG, long long) \
  MINICC_IF(given, MPI_INT32_T, int32_t) MINICC_IF(given, MPI_UINT32_T, int32_t) \
  MINICC_IF(given, MPI_INT64_T, int64_t) MINICC_IF(given, MPI_UINT64_T, int64_t) \
  MINICC_IF(given, MPI_FLOAT, float) MINICC_IF(given, MPI_DOUBLE, double) \
  MINICC_IF(given, MPI_LONG_DOUBLE, long double) 0)

/* The size of a buffer that is written as an array's name, or as & and a variable's; else 0. */
#define MINICC_HAS(text, letter) (__builtin_strchr(text, letter) != 0)
#define MINICC_ROOM(buffer, text) ( \
  MINICC_HAS(text, '[') || MINICC_HAS(text, '(') || MINICC_HAS(text, '.') || \
  MINICC_HAS(text, '-') || MINICC_HAS(text, '+') || MINICC_HAS(text, '*') || \
  MINICC_HAS(text, '?') ? 0 \
  : MINICC_HAS(text, '&') ? sizeof *(buffer) \
  : __builtin_types_compatible_p(__typeof__(buffer), __typeof__(&*(buffer))) ? 0 : sizeof(buffer))

/* The last two are the buffer and the datatype as the program wrote them. */
#define MINICC_BUFFER(buffer, count, datatype, buffer_text, datatype_text) __extension__({ \
  enum { \
    minicc_has = MINICC_BUFFER_CODE(buffer), \
    minicc_wants = MINICC_DATATYPE_CODE(datatype), \
    minicc_size = minicc_wants < 0 ? -minicc_wants : minicc_wants, \
    minicc_matters = minicc_wants != 0 && minicc_has != 0 && !MINICC_KNOWN((count) == 0), \
    minicc_pointers = minicc_has == MINICC_POINTERS, \
    minicc_room = MINICC_KNOWN(MINICC_ROOM(buffer, buffer_text)) \
  }; \
  MINICC_WARN_IF(minicc_matters && !minicc_pointers && minicc_has != minicc_wants, \
                 "the elements of " buffer_text " do not have the C type of " datatype_text); \
  MINICC_WARN_IF(minicc_matters && minicc_pointers && \
                     (minicc_wants < 0 || minicc_size != sizeof(void*)), \
                 buffer_text " points to a pointer, and not to " datatype_text " data"); \
  MINICC_WARN_IF(minicc_room != 0 && MINICC_KNOWN((long)(count) * minicc_size > (long)minicc_room), \
                 buffer_text " is too short for its count of " datatype_text); \
  0; \
})

/* b, n and t are a buffer, its count and its datatype. A count of -1 stands for one that is not
 * checked, since the buffer may matter on the root alone. */
#define MPI_Send(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Ssend(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Bsend(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Rsend(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Isend(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Issend(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Ibsend(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Irsend(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Send_init(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Recv(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Irecv(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Recv_init(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Sendrecv_replace(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Bcast(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Ibcast(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Put(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Get(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Accumulate(b, n, t, ...) MINICC_BUFFER(b, n, t, #b, #t)
#define MPI_Sendrecv(b, n, t, peer, tag, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n2, t2, #b2, #t2))
#define MPI_Allreduce(b, b2, n, t, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n, t, #b2, #t))
#define MPI_Iallreduce(b, b2, n, t, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n, t, #b2, #t))
#define MPI_Scan(b, b2, n, t, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n, t, #b2, #t))
#define MPI_Exscan(b, b2, n, t, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n, t, #b2, #t))
#define MPI_Reduce(b, b2, n, t, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, -1, t, #b2, #t))
#define MPI_Ireduce(b, b2, n, t, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, -1, t, #b2, #t))
#define MPI_Gather(b, n, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, -1, t2, #b2, #t2))
#define MPI_Igather(b, n, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, -1, t2, #b2, #t2))
#define MPI_Scatter(b, n, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, -1, t, #b, #t) + MINICC_BUFFER(b2, n2, t2, #b2, #t2))
#define MPI_Iscatter(b, n, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, -1, t, #b, #t) + MINICC_BUFFER(b2, n2, t2, #b2, #t2))
#define MPI_Allgather(b, n, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n2, t2, #b2, #t2))
#define MPI_Iallgather(b, n, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n2, t2, #b2, #t2))
#define MPI_Alltoall(b, n, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n2, t2, #b2, #t2))
#define MPI_Ialltoall(b, n, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, n2, t2, #b2, #t2))
#define MPI_Gatherv(b, n, t, b2, counts, places, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, -1, t2, #b2, #t2))
#define MPI_Allgatherv(b, n, t, b2, counts, places, t2, ...) \
  (MINICC_BUFFER(b, n, t, #b, #t) + MINICC_BUFFER(b2, -1, t2, #b2, #t2))
#define MPI_Scatterv(b, counts, places, t, b2, n2, t2, ...) \
  (MINICC_BUFFER(b, -1, t, #b, #t) + MINICC_BUFFER(b2, n2, t2, #b2, #t2))
