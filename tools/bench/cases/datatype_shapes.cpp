#include "datatype_shapes.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <random>

namespace bench {
namespace {

// These take over their old types, and free those that are derived.

void release(MPI_Datatype type) {
  int integers = 0, addresses = 0, types = 0, combiner = 0;
  MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  if (combiner != MPI_COMBINER_NAMED) MPI_Type_free(&type);
}

template <class Constructor, class... Arguments>
MPI_Datatype derive(Constructor constructor, MPI_Datatype old, Arguments... arguments) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  constructor(arguments..., old, &type);
  release(old);
  return type;
}

MPI_Datatype contiguous_of(MPI_Datatype old, int count) {
  return derive(MPI_Type_contiguous, old, count);
}

MPI_Datatype vector_of(MPI_Datatype old, int count, int length, int stride) {
  return derive(MPI_Type_vector, old, count, length, stride);
}

MPI_Datatype resized_to(MPI_Datatype old, MPI_Aint extent) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(old, 0, extent, &type);
  release(old);
  return type;
}

MPI_Datatype subarray_of(MPI_Datatype old, std::vector<int> sizes, std::vector<int> subsizes,
                         std::vector<int> starts) {
  return derive(MPI_Type_create_subarray, old, static_cast<int>(sizes.size()), sizes.data(),
                subsizes.data(), starts.data(), MPI_ORDER_C);
}

MPI_Datatype points_of(MPI_Datatype old, int width, const int* places, int count) {
  return derive(MPI_Type_create_indexed_block, contiguous_of(old, width), count, 1, places);
}

MPI_Datatype struct_of(std::vector<MPI_Datatype> members, std::vector<MPI_Aint> offsets) {
  const std::vector<int> ones(members.size(), 1);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(static_cast<int>(members.size()), ones.data(), offsets.data(),
                         members.data(), &type);
  std::for_each(members.begin(), members.end(), release);
  return type;
}

// Shapes hold plain pointers to their lists, as a program's loops would.
const int* kept(std::vector<int> list) {
  static std::deque<std::vector<int>> lists;
  return lists.emplace_back(std::move(list)).data();
}

// A program knows the length of short rows when it is compiled.
template <class T, int length>
Shape strided(std::string name, MPI_Datatype element, int rows, int stride) {
  return make_shape<T>(
      std::move(name), std::size_t(rows) * stride,
      [=] { return vector_of(element, rows, length, stride); },
      [=](T* array, auto move) {
        for (long row = 0; row < rows; ++row) move(array + row * stride, length);
      });
}

// The inner cells of one side of an n x n x n grid, across the fastest or the middle axis.
template <bool across_x, int depth = 1>
Shape face(std::string name, int n) {
  return make_shape<double>(
      std::move(name), std::size_t(n) * n * n,
      [=] {
        return subarray_of(MPI_DOUBLE, {n, n, n},
                           {n - 2, across_x ? n - 2 : depth, across_x ? depth : n - 2}, {1, 1, 1});
      },
      [=](double* grid, auto move) {
        for (long z = 1; z < n - 1; ++z) {
          for (long y = 1; y <= (across_x ? n - 2 : depth); ++y) {
            move(grid + (z * n + y) * n + 1, across_x ? depth : n - 2);
          }
        }
      });
}

Shape triangle(std::string name, int n) {
  std::vector<int> lengths(n), places(n);
  for (int row = 0; row < n; ++row) {
    lengths[row] = n - row;
    places[row] = row * n + row;
  }
  return make_shape<double>(
      std::move(name), std::size_t(n) * n,
      [=] { return derive(MPI_Type_indexed, MPI_DOUBLE, n, lengths.data(), places.data()); },
      [=](double* matrix, auto move) {
        for (long row = 0; row < n; ++row) move(matrix + row * n + row, n - row);
      });
}

template <class T>
Shape points(std::string name, MPI_Datatype element, const std::vector<int>& list, int range) {
  const int* places = kept(list);
  const int count = static_cast<int>(list.size());
  return make_shape<T>(
      std::move(name), range, [=] { return points_of(element, 1, places, count); },
      [=](T* array, auto move) {
        for (int i = 0; i < count; ++i) move(array + places[i], 1);
      });
}

// Runs of one to eight ints, with gaps as long.
Shape ragged(std::string name, int count) {
  std::minstd_rand random(1);
  std::vector<int> sizes, starts;
  int end = 0;
  for (int i = 0; i < count; ++i) {
    starts.push_back(end + 1 + static_cast<int>(random() % 8));
    sizes.push_back(1 + static_cast<int>(random() % 8));
    end = starts.back() + sizes.back();
  }
  const int* lengths = kept(sizes);
  const int* places = kept(starts);
  return make_shape<int>(
      std::move(name), end,
      [=] { return derive(MPI_Type_indexed, MPI_INT, count, lengths, places); },
      [=](int* array, auto move) {
        for (int i = 0; i < count; ++i) move(array + places[i], lengths[i]);
      });
}

struct Particle {
  double position[3];
  double velocity[3];
  float charge;
  int cell;
  int id;
  char species;
};

// What a neighbour needs of each particle: all but its velocity and its cell.
Shape particles(std::string name, int count) {
  return make_shape<Particle>(
      std::move(name), count,
      [=] {
        MPI_Datatype ghost = struct_of({contiguous_of(MPI_DOUBLE, 3), MPI_FLOAT, MPI_INT, MPI_CHAR},
                                       {offsetof(Particle, position), offsetof(Particle, charge),
                                        offsetof(Particle, id), offsetof(Particle, species)});
        return contiguous_of(resized_to(ghost, sizeof(Particle)), count);
      },
      [=](Particle* all, auto move) {
        for (Particle* one = all; one != all + count; ++one) {
          move(one->position, 3);
          move(&one->charge, 1);
          move(&one->id, 1);
          move(&one->species, 1);
        }
      });
}

// The first columns of a matrix whose cells are `width` doubles.
template <int width>
Shape transpose(std::string name, int rows, int columns, int row_length) {
  return make_shape<double>(
      std::move(name), std::size_t(rows) * row_length * width,
      [=] {
        MPI_Datatype column = vector_of(contiguous_of(MPI_DOUBLE, width), rows, 1, row_length);
        return contiguous_of(resized_to(column, width * sizeof(double)), columns);
      },
      [=](double* matrix, auto move) {
        for (long column = 0; column < columns; ++column) {
          for (long row = 0; row < rows; ++row)
            move(matrix + (row * row_length + column) * width, width);
        }
      });
}

// The shapes below are those of DDTBench, at the sizes of Open MPI's adaptation.

template <class T, int length>
Shape planes(std::string name, MPI_Datatype element, int count, int plane_stride, int rows,
             int stride) {
  return make_shape<T>(
      std::move(name), std::size_t(count) * plane_stride,
      [=] {
        return derive(MPI_Type_create_hvector, vector_of(element, rows, length, stride), count, 1,
                      plane_stride * sizeof(T));
      },
      [=](T* array, auto move) {
        for (long plane = 0; plane < count; ++plane) {
          for (long row = 0; row < rows; ++row)
            move(array + plane * plane_stride + row * stride, length);
        }
      });
}

std::vector<int> every_37th(int count, int range) {
  std::vector<int> places(count);
  for (int i = 0; i < count; ++i) places[i] = 37 * i % range;
  return places;
}

// Positions, then some arrays of one number for each atom.
Shape lammps(std::string name, int count, int atoms, int scalars) {
  const int* places = kept(every_37th(count, atoms));
  return make_shape<double>(
      std::move(name), std::size_t(atoms) * (3 + scalars),
      [=] {
        std::vector<MPI_Datatype> members{points_of(MPI_DOUBLE, 3, places, count)};
        std::vector<MPI_Aint> offsets{0};
        for (int array = 3; array < 3 + scalars; ++array) {
          members.push_back(points_of(MPI_DOUBLE, 1, places, count));
          offsets.push_back(MPI_Aint{sizeof(double)} * array * atoms);
        }
        return struct_of(members, offsets);
      },
      [=](double* all, auto move) {
        for (int i = 0; i < count; ++i) move(all + 3L * places[i], 3);
        for (long array = 3; array < 3 + scalars; ++array) {
          for (int i = 0; i < count; ++i) move(all + array * atoms + places[i], 1);
        }
      });
}

Shape specfem_crust_and_mantle(std::string name) {
  constexpr int first_mesh = 39929, second_mesh = 1225;
  const int* first = kept(every_37th(1957, first_mesh));
  const int* second = kept(every_37th(245, second_mesh));
  return make_shape<float>(
      std::move(name), 3 * (first_mesh + second_mesh),
      [=] {
        return struct_of(
            {points_of(MPI_FLOAT, 3, first, 1957), points_of(MPI_FLOAT, 3, second, 245)},
            {0, 3 * sizeof(float) * first_mesh});
      },
      [=](float* all, auto move) {
        for (int i = 0; i < 1957; ++i) move(all + 3L * first[i], 3);
        for (int i = 0; i < 245; ++i) move(all + 3L * (first_mesh + second[i]), 3);
      });
}

// A halo 3 cells deep of four 2-D fields and five 3-D ones.
Shape wrf(std::string name) {
  static constexpr std::array<int, 9> levels{1, 1, 1, 1, 65, 65, 65, 65, 65};
  constexpr int nx = 19, ny = 24, halo = 3, width = 16, start = 4;
  return make_shape<float>(
      std::move(name), std::accumulate(levels.begin(), levels.end(), 0) * nx * ny,
      [=] {
        std::vector<MPI_Datatype> members;
        std::vector<MPI_Aint> offsets{0};
        for (const int nz : levels) {
          members.push_back(
              subarray_of(MPI_FLOAT, {ny, nz, nx}, {width, nz, halo}, {start, 0, start}));
          offsets.push_back(offsets.back() + MPI_Aint{sizeof(float)} * nx * ny * nz);
        }
        return struct_of(members, offsets);
      },
      [=](float* field, auto move) {
        for (const long nz : levels) {
          for (long y = start; y < start + width; ++y) {
            for (long z = 0; z < nz; ++z) move(field + (y * nz + z) * nx + start, halo);
          }
          field += nx * ny * nz;
        }
      });
}

}  // namespace

std::vector<int> scattered_places(int count, int range) {
  std::vector<int> places(range);
  std::iota(places.begin(), places.end(), 0);
  std::shuffle(places.begin(), places.end(), std::minstd_rand(1));
  places.resize(count);
  return places;
}

const std::vector<Shape>& shapes() {
  static const std::vector<Shape> all{
      strided<double, 1>("vector/doubles-2K", MPI_DOUBLE, 256, 2),
      strided<double, 1>("vector/doubles-1M", MPI_DOUBLE, 131072, 2),
      strided<float, 1>("vector/floats-16K", MPI_FLOAT, 4096, 3),
      strided<double, 10>("vector/rows-36K", MPI_DOUBLE, 450, 11),
      strided<double, 1>("vector/column-32K", MPI_DOUBLE, 4096, 4096),
      face<true>("face/x-8K", 34),
      face<true>("face/x-128K", 130),
      face<true, 2>("face/x2-16K", 34),
      face<true, 2>("face/x2-256K", 130),
      face<false>("face/y-8K", 34),
      face<false>("face/y-128K", 130),
      triangle("triangle/4K", 32),
      triangle("triangle/1M", 500),
      points<double>("indexed/points-2K", MPI_DOUBLE, scattered_places(256, 2048), 2048),
      points<double>("indexed/points-512K", MPI_DOUBLE, scattered_places(65536, 262144), 262144),
      ragged("indexed/ragged-2K", 114),
      ragged("indexed/ragged-512K", 29000),
      particles("particles/1K", 31),
      particles("particles/512K", 15887),
      transpose<1>("transpose/8K", 32, 32, 32),
      transpose<1>("transpose/2M", 512, 512, 512),
      strided<double, 5100>("ddtbench/nas-lu-x", MPI_DOUBLE, 1, 5100),
      strided<double, 5>("ddtbench/nas-lu-y", MPI_DOUBLE, 12, 70),
      planes<double, 1>("ddtbench/nas-mg-x", MPI_DOUBLE, 16, 612, 16, 34),
      strided<double, 32>("ddtbench/nas-mg-y", MPI_DOUBLE, 16, 612),
      strided<double, 32>("ddtbench/nas-mg-z", MPI_DOUBLE, 16, 34),
      planes<float, 192>("ddtbench/milc", MPI_FLOAT, 2, 12288, 8, 1536),
      transpose<2>("ddtbench/fft2d", 128, 128, 256),
      lammps("ddtbench/lammps-full", 3062, 3534, 5),
      lammps("ddtbench/lammps-atomic", 243, 4084, 3),
      points<float>("ddtbench/specfem-oc", MPI_FLOAT, every_37th(493, 3697), 3697),
      specfem_crust_and_mantle("ddtbench/specfem-cm"),
      strided<float, 3>("ddtbench/specfem-mt", MPI_FLOAT, 6200, 6),
      wrf("ddtbench/wrf"),
  };
  return all;
}

}  // namespace bench
