// Heat spreads over a square plate whose edges are held cold. Each rank owns one tile of the plate,
// and swaps its border with its four neighbours before every step.
//
//   minirun -np 4 heat [cells per side] [steps] [picture.ppm]

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMostCells = 16384 };

typedef struct {
  int start[2];  // row and column on the plate
  int count[2];
} Tile;

static void stop(const char* reason) {
  perror(reason);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static double* new_cells(int rows, int columns) {
  double* cells = calloc((size_t)rows * (size_t)columns, sizeof *cells);
  if (!cells) stop("heat");
  return cells;
}

static Tile tile_of(MPI_Comm grid, int rank, int side) {
  int dims[2], periods[2], coords[2];
  MPI_Cart_get(grid, 2, dims, periods, coords);
  MPI_Cart_coords(grid, rank, 2, coords);
  Tile tile;
  for (int axis = 0; axis < 2; ++axis) {
    tile.start[axis] = side * coords[axis] / dims[axis];
    tile.count[axis] = side * (coords[axis] + 1) / dims[axis] - tile.start[axis];
  }
  return tile;
}

// A hot ring around a hot spot.
static double first_heat(int row, int column, int side) {
  const double y = (row + 0.5) / side - 0.5, x = (column + 0.5) / side - 0.5;
  const double square = x * x + y * y;
  return square < 0.01 || (square > 0.06 && square < 0.12);
}

static MPI_Datatype block_type(int rows, int columns, int width) {
  MPI_Datatype type;
  MPI_Type_vector(rows, columns, width, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  return type;
}

// Collects the tiles, without their halos, into a whole plate on the grid's rank 0.
static double* gather_plate(MPI_Comm grid, const double* cells, int side) {
  int rank, size;
  MPI_Comm_rank(grid, &rank);
  MPI_Comm_size(grid, &size);
  const Tile own = tile_of(grid, rank, side);
  const int width = own.count[1] + 2;
  MPI_Datatype inside = block_type(own.count[0], own.count[1], width);
  MPI_Request sent;
  MPI_Isend(cells + width + 1, 1, inside, 0, 0, grid, &sent);
  MPI_Type_free(&inside);

  double* plate = rank == 0 ? new_cells(side, side) : NULL;
  for (int from = 0; plate && from < size; ++from) {
    const Tile tile = tile_of(grid, from, side);
    MPI_Datatype place = block_type(tile.count[0], tile.count[1], side);
    MPI_Recv(&plate[tile.start[0] * side + tile.start[1]], 1, place, from, 0, grid,
             MPI_STATUS_IGNORE);
    MPI_Type_free(&place);
  }
  MPI_Wait(&sent, MPI_STATUS_IGNORE);
  return plate;
}

// Returns the final plate on one rank of `ranks`, and null on the others.
static double* solve(MPI_Comm ranks, int side, int steps) {
  int rank, size, dims[2] = {0, 0}, periods[2] = {0, 0};
  MPI_Comm grid;
  MPI_Comm_size(ranks, &size);
  MPI_Dims_create(size, 2, dims);
  MPI_Cart_create(ranks, 2, dims, periods, /*reorder=*/1, &grid);
  MPI_Comm_rank(grid, &rank);

  // The tile has a halo one cell wide. At the plate's edge nothing arrives, so it stays at zero.
  const Tile tile = tile_of(grid, rank, side);
  const int rows = tile.count[0], columns = tile.count[1], width = columns + 2;
  double* now = new_cells(rows + 2, width);
  double* next = new_cells(rows + 2, width);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      now[(i + 1) * width + j + 1] = first_heat(tile.start[0] + i, tile.start[1] + j, side);
    }
  }

  // The neighbours come in the order up, down, left, right. Borders are counted from the tile's
  // first cell, and halos from the corner of the array.
  MPI_Datatype row = block_type(1, columns, width), column = block_type(rows, 1, width);
  const MPI_Datatype types[4] = {row, row, column, column};
  const int ones[4] = {1, 1, 1, 1};
  const MPI_Aint cell = sizeof(double), line = cell * width;
  const MPI_Aint borders[4] = {0, (rows - 1) * line, 0, (columns - 1) * cell};
  const MPI_Aint halos[4] = {cell, (rows + 1) * line + cell, line, line + (columns + 1) * cell};

  for (int step = 0; step < steps; ++step) {
    MPI_Neighbor_alltoallw(now + width + 1, ones, borders, types, now, ones, halos, types, grid);
    for (int i = 1; i <= rows; ++i) {
      for (int at = i * width + 1; at <= i * width + columns; ++at) {
        next[at] = (now[at] + now[at - width] + now[at + width] + now[at - 1] + now[at + 1]) / 5;
      }
    }
    double* spare = now;
    now = next;
    next = spare;
  }

  double* plate = gather_plate(grid, now, side);
  free(now);
  free(next);
  MPI_Type_free(&row);
  MPI_Type_free(&column);
  MPI_Comm_free(&grid);
  return plate;
}

// Black through red and yellow to white.
static void write_picture(const char* path, const double* plate, int side) {
  FILE* file = fopen(path, "wb");
  if (!file) stop(path);
  fprintf(file, "P6\n%d %d\n255\n", side, side);
  for (int at = 0; at < side * side; ++at) {
    for (int channel = 0; channel < 3; ++channel) {
      const double level = 3 * plate[at] - channel;
      fputc(level < 0 ? 0 : level > 1 ? 255 : (int)(255 * level), file);
    }
  }
  if (fclose(file) != 0) stop(path);
}

// -1 unless the text is a number from 0 to `most`.
static int number(const char* text, int most) {
  char* end;
  const long value = strtol(text, &end, 10);
  return end != text && *end == '\0' && value >= 0 && value <= most ? (int)value : -1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size, dims[2] = {0, 0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Dims_create(size, 2, dims);
  const int side = argc > 1 ? number(argv[1], kMostCells) : 256;
  const int steps = argc > 2 ? number(argv[2], 1000000000) : 200;
  const char* path = argc > 3 ? argv[3] : "heat.ppm";
  if (side < dims[0] || steps < 0) {
    if (rank == 0) {
      fprintf(stderr, "usage: heat [cells per side, %d to %d] [steps] [picture.ppm]\n", dims[0],
              kMostCells);
    }
    MPI_Finalize();
    return 2;
  }

  int same = 1;
  double* plate = solve(MPI_COMM_WORLD, side, steps);
  if (plate) {
    double* alone = solve(MPI_COMM_SELF, side, steps);
    same = memcmp(plate, alone, sizeof *plate * (size_t)side * (size_t)side) == 0;
    write_picture(path, plate, side);
    printf("%d steps on %d x %d ranks: %s one rank's result; wrote %s\n", steps, dims[0], dims[1],
           same ? "identical to" : "DIFFERENT FROM", path);
    free(alone);
    free(plate);
  }
  MPI_Finalize();
  return !same;
}
