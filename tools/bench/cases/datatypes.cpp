// Three sets. "datatype" packs, unpacks and sends each shape, with warm and with cold caches.
// "loop" packs and unpacks them by hand. "commit" makes a type, packs with it once and frees it.

#include "datatype_shapes.hpp"

namespace bench {
namespace {

enum class Mover { mpi, loop };
enum class Cache { warm, cold };

// A shape's type and memory, for one batch.
class ShapeTrial {
 public:
  ShapeTrial(Batch& batch, const Shape& shape, Cache cache)
      : batch_(batch), shape_(shape), cache_(cache), type_(shape.make_type()) {
    MPI_Type_commit(&type_);
    MPI_Type_size(type_, &bytes_);
    array_ = batch.buffer<char>(shape.array_bytes);
    packed_ = batch.buffer<char>(bytes_);
  }
  ShapeTrial(const ShapeTrial&) = delete;
  ShapeTrial& operator=(const ShapeTrial&) = delete;
  ~ShapeTrial() { MPI_Type_free(&type_); }

  void pack(Mover mover) {
    fill_array(batch_.seed);
    fill(packed_, bytes_, batch_.seed + 1);
    if (mover == Mover::loop) {
      time([&] { shape_.pack(array_, packed_); });
    } else {
      time([&] {
        int position = 0;
        MPI_Pack(array_, 1, type_, packed_, bytes_, &position, MPI_COMM_WORLD);
      });
    }
    batch_.check(holds(packed_, bytes_, batch_.seed));
  }

  void unpack(Mover mover) {
    fill(packed_, bytes_, batch_.seed);
    if (mover == Mover::loop) {
      time([&] { shape_.unpack(array_, packed_); });
    } else {
      time([&] {
        int position = 0;
        MPI_Unpack(packed_, bytes_, &position, array_, 1, type_, MPI_COMM_WORLD);
      });
    }
    check_array(batch_.seed);
  }

  // Each rank sends back the array that it has just received into. The time is one way.
  void ping_pong() {
    fill_array(batch_.seed + batch_.rank);
    const int peer = 1 - batch_.rank;
    time(
        [&] {
          if (peer == 1) MPI_Send(array_, 1, type_, peer, 0, MPI_COMM_WORLD);
          MPI_Recv(array_, 1, type_, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
          if (peer == 0) MPI_Send(array_, 1, type_, peer, 0, MPI_COMM_WORLD);
        },
        2);
    check_array(batch_.seed);
  }

 private:
  template <class Step>
  void time(Step step, int operations = 1) {
    if (cache_ == Cache::warm) return batch_.time(step, operations);
    batch_.time_each(
        [&] {
          shape_.evict(array_);
          evict(packed_, bytes_);
          wait_for_evictions();
          MPI_Barrier(MPI_COMM_WORLD);
        },
        step, operations);
  }

  void fill_array(std::uint64_t seed) {
    fill(packed_, bytes_, seed);
    shape_.unpack(array_, packed_);
  }

  void check_array(std::uint64_t seed) {
    batch_.check(shape_.pack(array_, packed_) == packed_ + bytes_ && holds(packed_, bytes_, seed));
  }

  Batch& batch_;
  const Shape& shape_;
  Cache cache_;
  MPI_Datatype type_;
  int bytes_ = 0;
  char* array_ = nullptr;
  char* packed_ = nullptr;
};

void add_shape_cases(Cases& cases, const Shape& shape, Cache cache) {
  const auto add = [&](const std::string& set, const std::string& operation, auto run) {
    cases.add(set + "/" + shape.name + "-" + operation + (cache == Cache::cold ? "-cold" : ""),
              [&shape, cache, run](Batch& batch) { run(ShapeTrial(batch, shape, cache)); });
  };
  add("datatype", "pack", [](ShapeTrial trial) { trial.pack(Mover::mpi); });
  add("loop", "pack", [](ShapeTrial trial) { trial.pack(Mover::loop); });
  add("datatype", "unpack", [](ShapeTrial trial) { trial.unpack(Mover::mpi); });
  add("loop", "unpack", [](ShapeTrial trial) { trial.unpack(Mover::loop); });
  add("datatype", "pingpong", [](ShapeTrial trial) { trial.ping_pong(); });
}

// `make(&type)` describes so many doubles. The type is used, since an MPI may put work off until
// then.
template <class Make>
void time_commit(Batch& batch, long doubles, Make make) {
  const auto* array = batch.buffer<double>(4 * doubles);
  auto* packed = batch.buffer<double>(doubles);
  int bytes = 0;
  batch.time([&] {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    make(&type);
    MPI_Type_commit(&type);
    bytes = 0;
    MPI_Pack(array, 1, type, packed, static_cast<int>(doubles * sizeof(double)), &bytes,
             MPI_COMM_WORLD);
    MPI_Type_free(&type);
  });
  batch.check(bytes == doubles * long{sizeof(double)});
}

void add_commit_cases(Cases& cases, const std::string& size, int blocks) {
  cases.add("commit/vector/" + size, [=](Batch& batch) {
    time_commit(batch, blocks,
                [&](auto* type) { MPI_Type_vector(blocks, 1, 2, MPI_DOUBLE, type); });
  });
  cases.add("commit/indexed-block/" + size, [=](Batch& batch) {
    const std::vector<int> places = scattered_places(blocks, 2 * blocks);
    time_commit(batch, blocks, [&](auto* type) {
      MPI_Type_create_indexed_block(blocks, 1, places.data(), MPI_DOUBLE, type);
    });
  });
  // Blocks of one to three doubles, four apart, in no order.
  const auto add_ragged = [&](const std::string& family, auto make) {
    cases.add("commit/" + family + "/" + size, [=](Batch& batch) {
      std::vector<int> lengths;
      std::vector<MPI_Aint> offsets;
      long doubles = 0;
      for (const int place : scattered_places(blocks, blocks)) {
        doubles += lengths.emplace_back(1 + place % 3);
        offsets.push_back(MPI_Aint{4 * sizeof(double)} * place);
      }
      const std::vector<MPI_Datatype> types(blocks, MPI_DOUBLE);
      time_commit(batch, doubles,
                  [&](auto* type) { make(lengths.data(), offsets.data(), types.data(), type); });
    });
  };
  add_ragged("hindexed", [=](auto* lengths, auto* offsets, auto* types, auto* type) {
    MPI_Type_create_hindexed(blocks, lengths, offsets, *types, type);
  });
  add_ragged("struct", [=](auto* lengths, auto* offsets, auto* types, auto* type) {
    MPI_Type_create_struct(blocks, lengths, offsets, types, type);
  });
}

const Topic datatypes{[](Cases& cases) {
  if (cases.ranks != 2) return;
  for (const Shape& shape : shapes()) {
    add_shape_cases(cases, shape, Cache::warm);
    add_shape_cases(cases, shape, Cache::cold);
  }
  add_commit_cases(cases, "4", 4);
  add_commit_cases(cases, "1000", 1000);
  add_commit_cases(cases, "1000000", 1000000);
}};

}  // namespace
}  // namespace bench
