// Has COUNT things of one kind alive at once, and prints the nanoseconds and bytes that each costs.
// Usage: minirun -np 2 minimpi-bench-scale KIND COUNT

#include "pss.h"

static const char* program;
static int rank;
static int count;
static int* values;
static long peak_kib;
static double seconds_off_the_clock;

// Call when all are alive.
static void note_peak(void) {
  const double start = MPI_Wtime();
  peak_kib = proportional_kib();
  seconds_off_the_clock = MPI_Wtime() - start;
}

static void transfer(int tag, MPI_Request* request) {
  if (rank == 0) MPI_Isend(&values[tag], 1, MPI_INT, 1, tag, MPI_COMM_WORLD, request);
  if (rank == 1) MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, request);
}

// One rank starts all its transfers, and then the other meets them last first.
static void match_backwards(int early) {
  MPI_Request* requests = calloc(count, sizeof(MPI_Request));
  for (int tag = 0; rank == early && tag < count; ++tag) transfer(tag, &requests[tag]);
  MPI_Sendrecv(NULL, 0, MPI_INT, 1 - rank, count, NULL, 0, MPI_INT, 1 - rank, count, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  note_peak();
  for (int tag = count - 1; rank != early && tag >= 0; --tag) transfer(tag, &requests[tag]);
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  free(requests);
}

static void messages(void) { match_backwards(0); }
static void requests(void) { match_backwards(1); }

static void collectives(void) {
  MPI_Request* requests = calloc(count, sizeof(MPI_Request));
  if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int each = 0; each < count; ++each) {
    MPI_Iallreduce(MPI_IN_PLACE, &values[each], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                   &requests[each]);
  }
  note_peak();
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  free(requests);
}

static void communicators(void) {
  MPI_Comm* comms = calloc(count, sizeof(MPI_Comm));
  for (int each = 0; each < count; ++each) {
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comms[each]);
    MPI_Allreduce(MPI_IN_PLACE, &values[each], 1, MPI_INT, MPI_SUM, comms[each]);
  }
  note_peak();
  for (int each = 0; each < count; ++each) MPI_Comm_free(&comms[each]);
  free(comms);
}

// Of one datatype, in no order, which is then broadcast.
static void blocks(void) {
  int* places = calloc(count, sizeof(int));
  for (int each = 0; each < count; ++each) places[each] = (int)(each * 7919L % count);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Bcast(values, 1, type, 0, MPI_COMM_WORLD);
  note_peak();
  MPI_Type_free(&type);
  free(places);
}

// Each is written to by the other rank.
static void use_windows(int allocates) {
  MPI_Win* all = calloc(count, sizeof(MPI_Win));
  for (int each = 0; each < count; ++each) {
    int* memory = &values[each];
    if (allocates) {
      MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &all[each]);
    } else {
      MPI_Win_create(memory, sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &all[each]);
    }
    MPI_Win_fence(0, all[each]);
    MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, all[each]);
    MPI_Win_fence(0, all[each]);
  }
  note_peak();
  for (int each = 0; each < count; ++each) MPI_Win_free(&all[each]);
  free(all);
}

static void allocated_windows(void) { use_windows(1); }
static void created_windows(void) { use_windows(0); }

// In the working directory. Each is written to collectively.
static void files(void) {
  MPI_File* all = calloc(count, sizeof(MPI_File));
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  for (int each = 0; each < count; ++each) {
    char name[32];
    snprintf(name, sizeof name, "scale-%d", each);
    const int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &all[each]);
    MPI_File_write_ordered(all[each], &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  }
  note_peak();
  for (int each = 0; each < count; ++each) MPI_File_close(&all[each]);
  free(all);
}

static void meet_and_disconnect(MPI_Comm* other) {
  MPI_Barrier(*other);
  MPI_Comm_disconnect(other);
}

// Jobs of one rank. Only the parents' memory counts.
static void children(void) {
  MPI_Comm* all = calloc(count, sizeof(MPI_Comm));
  for (int each = 0; each < count; ++each) {
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &all[each],
                   MPI_ERRCODES_IGNORE);
  }
  note_peak();
  for (int each = 0; each < count; ++each) meet_and_disconnect(&all[each]);
  free(all);
}

static void measure(void (*work)(void), int how_many) {
  count = how_many;
  values = calloc(count, sizeof(int));
  MPI_Barrier(MPI_COMM_WORLD);
  const long before_kib = proportional_kib();
  const double start = MPI_Wtime();
  work();
  const double seconds = MPI_Wtime() - start - seconds_off_the_clock;
  double each[] = {seconds * 1e9 / count, (double)(peak_kib - before_kib) * 1024 / count};
  MPI_Allreduce(MPI_IN_PLACE, each, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) printf("%.0f ns, %.0f bytes\n", each[0], each[1]);
  free(values);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*work)(void);
  } kinds[] = {{"messages", messages},
               {"requests", requests},
               {"collectives", collectives},
               {"communicators", communicators},
               {"blocks", blocks},
               {"allocated_windows", allocated_windows},
               {"created_windows", created_windows},
               {"files", files},
               {"children", children}};
  MPI_Init(&argc, &argv);
  program = argv[0];
  MPI_Comm parents = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parents);
  if (parents != MPI_COMM_NULL) {
    meet_and_disconnect(&parents);
    return MPI_Finalize();
  }
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const long how_many = argc == 3 && size == 2 ? strtol(argv[2], NULL, 10) : 0;
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; ++kind) {
    if (how_many <= 0 || how_many > 100000000 || strcmp(argv[1], kinds[kind].name) != 0) continue;
    measure(kinds[kind].work, (int)how_many);
    return MPI_Finalize();
  }
  fputs("Usage, on 2 ranks: KIND COUNT. The kinds are:\n", stderr);
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; ++kind) {
    fprintf(stderr, "  %s\n", kinds[kind].name);
  }
  return MPI_Abort(MPI_COMM_WORLD, 2);
}
