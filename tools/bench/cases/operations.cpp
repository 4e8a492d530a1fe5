// Allreduce with operations and types other than a sum of doubles. A case's size counts elements.
// Each step writes the operands, reduces them in place and checks every result.

#include <algorithm>

#include "../bench.hpp"

namespace bench {
namespace {

// `operand(rank, index)` gives an element, and `is_result(element, index)` tests one.
template <class Operand, class IsResult>
void time_operation(Batch& batch, int count, MPI_Datatype type, MPI_Op op, Operand operand,
                    IsResult is_result) {
  auto* data = batch.buffer<decltype(operand(0, 0))>(count);
  int wrong = 0;
  batch.time([&, rank = batch.rank] {
    for (int index = 0; index < count; ++index) data[index] = operand(rank, index);
    MPI_Allreduce(MPI_IN_PLACE, data, count, type, op, MPI_COMM_WORLD);
    int misses = 0;
    for (int index = 0; index < count; ++index) misses += is_result(data[index], index) ? 0 : 1;
    wrong |= misses;
  });
  batch.check(wrong == 0);
}

void float_maximum(Batch& batch, int count) {
  const auto operand = [](int rank, int index) { return static_cast<float>(rank + index); };
  time_operation(
      batch, count, MPI_FLOAT, MPI_MAX, operand,
      [=, last = batch.size - 1](float got, int index) { return got == operand(last, index); });
}

void byte_sum(Batch& batch, int count) {
  time_operation(
      batch, count, MPI_UNSIGNED_CHAR, MPI_SUM,
      [](int /*rank*/, int index) { return static_cast<unsigned char>(index & 1); },
      [ranks = batch.size](unsigned char got, int index) {
        return got == static_cast<unsigned char>(ranks * (index & 1));
      });
}

void location_of_minimum(Batch& batch, int count) {
  struct Located {
    double value;
    int rank;
  };
  time_operation(
      batch, count, MPI_DOUBLE_INT, MPI_MINLOC,
      [](int rank, int index) {
        return Located{rank == (index & 1) ? 0.0 : 1.0, rank};
      },
      [](const Located& got, int index) { return got.value == 0 && got.rank == (index & 1); });
}

// A user's operation on a derived type.
void interval_hull(Batch& batch, int count) {
  struct Interval {
    int low;
    int high;
  };
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(2, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(
      [](void* in, void* inout, int* length, MPI_Datatype* /*type*/) {
        const auto* from = static_cast<const Interval*>(in);
        auto* to = static_cast<Interval*>(inout);
        std::transform(from, from + *length, to, to, [](Interval one, Interval other) {
          return Interval{std::min(one.low, other.low), std::max(one.high, other.high)};
        });
      },
      1, &op);
  time_operation(
      batch, count, type, op,
      [](int rank, int index) {
        return Interval{-rank, index + rank};
      },
      [last = batch.size - 1](Interval got, int index) {
        return got.low == -last && got.high == index + last;
      });
  MPI_Op_free(&op);
  MPI_Type_free(&type);
}

const Topic other_operations{[](Cases& cases) {
  const std::pair<std::string, void (*)(Batch&, int)> kinds[] = {{"float-max", float_maximum},
                                                                 {"byte-sum", byte_sum},
                                                                 {"minloc", location_of_minimum},
                                                                 {"user", interval_hull}};
  for (const auto& kind : kinds) {
    for (const int count : {3, 777, 100001}) {
      cases.add("operation/" + kind.first + "/" + std::to_string(count),
                [=](Batch& batch) { kind.second(batch, count); });
    }
  }
}};

}  // namespace
}  // namespace bench
