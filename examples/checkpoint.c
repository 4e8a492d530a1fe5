// Ages a grid by one step, and keeps it in a checkpoint from which any number of ranks can restart.
// The file holds the step and then the whole grid, row by row, so it does not show how the grid was
// shared out. Each rank's view picks its own tile from it.
//
//   minirun -np 4 checkpoint grid.bin      starts afresh, and saves step 1
//   minirun -np 6 checkpoint grid.bin      restarts, and saves step 2
// ranks: 0

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRows = 300, kColumns = 200 };

// This rank's part of the grid.
struct Tile {
  int starts[2];
  int lengths[2];
  MPI_Datatype in_file;
  double* cells;
};

static struct Tile make_tile(int rank, int size) {
  const int whole[2] = {kRows, kColumns};
  int cuts[2] = {0, 0};
  MPI_Dims_create(size, 2, cuts);
  const int place[2] = {rank / cuts[1], rank % cuts[1]};
  struct Tile tile;
  for (int axis = 0; axis < 2; ++axis) {
    tile.starts[axis] = whole[axis] * place[axis] / cuts[axis];
    tile.lengths[axis] = whole[axis] * (place[axis] + 1) / cuts[axis] - tile.starts[axis];
  }
  MPI_Type_create_subarray(2, whole, tile.lengths, tile.starts, MPI_ORDER_C, MPI_DOUBLE,
                           &tile.in_file);
  MPI_Type_commit(&tile.in_file);
  tile.cells = calloc(tile.lengths[0] * tile.lengths[1], sizeof(double));
  return tile;
}

// Returns the step that was saved, or 0 if there is no checkpoint.
static int restore(const char* name, const struct Tile* tile) {
  MPI_File file;
  int error = MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  MPI_Error_class(error, &error);
  if (error == MPI_ERR_NO_SUCH_FILE) return 0;
  // File errors return by default. From here on, any of them ends the job and says why.
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  if (error != MPI_SUCCESS) MPI_File_call_errhandler(file, error);

  int step = 0;
  MPI_File_read_at_all(file, 0, &step, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_set_view(file, sizeof step, MPI_DOUBLE, tile->in_file, "native", MPI_INFO_NULL);
  MPI_File_read_all(file, tile->cells, tile->lengths[0] * tile->lengths[1], MPI_DOUBLE,
                    MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return step;
}

// It writes under another name first, so that a crash halfway leaves the last checkpoint whole.
static void save(const char* name, const struct Tile* tile, int step, int rank) {
  char draft[4096];
  snprintf(draft, sizeof draft, "%s.new", name);
  MPI_File file;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, draft, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  if (rank == 0) MPI_File_write_at(file, 0, &step, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_set_view(file, sizeof step, MPI_DOUBLE, tile->in_file, "native", MPI_INFO_NULL);
  MPI_File_write_all(file, tile->cells, tile->lengths[0] * tile->lengths[1], MPI_DOUBLE,
                     MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_File_close(&file);
  if (rank == 0 && rename(draft, name) != 0) {
    perror(name);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* name = argc > 1 ? argv[1] : "grid.bin";

  struct Tile tile = make_tile(rank, size);
  const int step = restore(name, &tile) + 1;

  // Each step adds a cell's own number to it, so a cell that came back in the wrong place shows.
  int wrong = 0;
  double* cell = tile.cells;
  for (int row = tile.starts[0]; row < tile.starts[0] + tile.lengths[0]; ++row) {
    for (int column = tile.starts[1]; column < tile.starts[1] + tile.lengths[1]; ++column) {
      const double number = row * kColumns + column;
      *cell += number;
      wrong += *cell++ != step * number;
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  if (wrong == 0) save(name, &tile, step, rank);
  if (rank == 0) printf("%d ranks reached step %d, with %d wrong cells\n", size, step, wrong);
  MPI_Type_free(&tile.in_file);
  free(tile.cells);
  MPI_Finalize();
  return wrong != 0;
}
