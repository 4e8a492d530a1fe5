// Making communicators, and halo exchange on a grid.

#include <array>

#include "../bench.hpp"

namespace bench {
namespace {

// Makes a communicator and frees it. With `use`, one small collective runs on it in between, so
// that set-up which an MPI leaves until first use is counted too.
template <class Make>
void lifetime(Batch& batch, int expected_size, bool use, Make make) {
  bool right = true;
  batch.time([&] {
    MPI_Comm comm = MPI_COMM_NULL;
    make(comm);
    int size = 1;
    if (use) {
      MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, comm);
    } else {
      MPI_Comm_size(comm, &size);
    }
    right &= size == expected_size;
    MPI_Comm_free(&comm);
  });
  batch.check(right);
}

void dup_lifetime(Batch& batch, bool use) {
  lifetime(batch, batch.size, use, [](MPI_Comm& comm) { MPI_Comm_dup(MPI_COMM_WORLD, &comm); });
}

// In reverse order, and in two parts when that leaves more than one rank in each.
void split_lifetime(Batch& batch, bool use) {
  const int parts = batch.size >= 4 ? 2 : 1;
  const int color = batch.rank % parts;
  lifetime(batch, (batch.size - color + parts - 1) / parts, use,
           [&](MPI_Comm& comm) { MPI_Comm_split(MPI_COMM_WORLD, color, -batch.rank, &comm); });
}

// A square tile of doubles with a halo, on a periodic 2-D grid. Its borders are rewritten before
// each exchange, as a stencil's are. Neighbours are in the order up, down, left, right.
class Halo {
 public:
  Halo(Batch& batch, int side)
      : batch_(batch),
        side_(side),
        width_(side + 2),
        cells_(batch.buffer<double>(static_cast<std::size_t>(width_) * width_)) {
    std::array<int, 2> dims{};
    const std::array<int, 2> periods{1, 1};
    MPI_Dims_create(batch.size, 2, dims.data());
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims.data(), periods.data(), 0, &grid_);
    MPI_Cart_shift(grid_, 0, 1, &peers_[0], &peers_[1]);
    MPI_Cart_shift(grid_, 1, 1, &peers_[2], &peers_[3]);
    MPI_Type_contiguous(side, MPI_DOUBLE, &types_[0]);
    MPI_Type_vector(side, 1, width_, MPI_DOUBLE, &types_[2]);
    for (const int kind : {0, 2}) {
      MPI_Type_commit(&types_[kind]);
      types_[kind + 1] = types_[kind];
    }
  }
  Halo(const Halo&) = delete;
  Halo& operator=(const Halo&) = delete;
  ~Halo() {
    MPI_Type_free(&types_[0]);
    MPI_Type_free(&types_[2]);
    MPI_Comm_free(&grid_);
  }

  void by_messages() {
    measure([&] {
      std::array<MPI_Request, 8> requests{};
      for (int face = 0; face < 4; ++face) {
        MPI_Irecv(cells_ + halo(face), 1, types_[face], peers_[face], face ^ 1, grid_,
                  &requests[face]);
      }
      for (int face = 0; face < 4; ++face) {
        MPI_Isend(cells_ + border(face), 1, types_[face], peers_[face], face, grid_,
                  &requests[4 + face]);
      }
      MPI_Waitall(8, requests.data(), MPI_STATUSES_IGNORE);
    });
  }

  void by_collective() {
    const std::array<int, 4> ones{1, 1, 1, 1};
    std::array<MPI_Aint, 4> borders{};
    std::array<MPI_Aint, 4> halos{};
    for (int face = 0; face < 4; ++face) {
      borders[face] = (border(face) - border(0)) * MPI_Aint{sizeof(double)};
      halos[face] = halo(face) * MPI_Aint{sizeof(double)};
    }
    measure([&] {
      MPI_Neighbor_alltoallw(cells_ + border(0), ones.data(), borders.data(), types_.data(), cells_,
                             ones.data(), halos.data(), types_.data(), grid_);
    });
  }

 private:
  // The first cell of a face that lies `depth` cells in from the array's edge.
  long first_cell(int face, int depth) const {
    const long across = face % 2 == 0 ? depth : width_ - 1 - depth;
    return face < 2 ? across * width_ + 1 : width_ + across;
  }
  long halo(int face) const { return first_cell(face, 0); }
  long border(int face) const { return first_cell(face, 1); }
  long stride(int face) const { return face < 2 ? 1 : width_; }

  double value(int rank, long step) const {
    return static_cast<double>(batch_.seed % 1000 + step * batch_.size + rank);
  }

  template <class Exchange>
  void measure(Exchange exchange) {
    long step = 0;
    batch_.time([&] {
      const double own = value(batch_.rank, ++step);
      for (int face = 0; face < 4; ++face) {
        for (int i = 0; i < side_; ++i) cells_[border(face) + i * stride(face)] = own;
      }
      exchange();
    });
    bool right = true;
    for (int face = 0; face < 4; ++face) {
      for (int i = 0; i < side_; ++i)
        right &= cells_[halo(face) + i * stride(face)] == value(peers_[face], step);
    }
    batch_.check(right);
  }

  Batch& batch_;
  int side_;
  int width_;
  double* cells_;
  MPI_Comm grid_ = MPI_COMM_NULL;
  std::array<int, 4> peers_{};
  std::array<MPI_Datatype, 4> types_{};
};

const Topic communicators{[](Cases& cases) {
  for (const bool use : {false, true}) {
    const std::string name = use ? "used" : "unused";
    cases.add("comm/dup/" + name, [=](Batch& batch) { dup_lifetime(batch, use); });
    cases.add("comm/split/" + name, [=](Batch& batch) { split_lifetime(batch, use); });
  }
  for (const int side : {16, 128, 1000}) {
    const std::string name = std::to_string(side);
    cases.add("comm/halo-messages/" + name, [=](Batch& batch) { Halo(batch, side).by_messages(); });
    cases.add("comm/halo-collective/" + name,
              [=](Batch& batch) { Halo(batch, side).by_collective(); });
  }
}};

}  // namespace
}  // namespace bench
