// Reduction operations through the C interface, and the arguments that collectives refuse.
// ranks: 1 2 5

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "harness.hpp"

namespace {
namespace operations {

using harness::rank;
using harness::size;

template <class T>
T over_all(T value, MPI_Datatype type, MPI_Op op) {
  T result{};
  MPI_Allreduce(&value, &result, 1, type, op, MPI_COMM_WORLD);
  return result;
}

template <class T>
void check_extremes(MPI_Datatype type) {
  const T low = std::is_signed_v<T> ? static_cast<T>(-1) : 0;
  const T high = size() == 1 ? low : std::numeric_limits<T>::max();
  CHECK(over_all(rank() == 0 ? low : high, type, MPI_MIN) == low);
  CHECK(over_all(rank() == 0 ? low : high, type, MPI_MAX) == high);
}

MPI_CASE(signs_are_respected) {
  check_extremes<signed char>(MPI_SIGNED_CHAR);
  check_extremes<unsigned char>(MPI_UNSIGNED_CHAR);
  check_extremes<short>(MPI_SHORT);
  check_extremes<unsigned short>(MPI_UNSIGNED_SHORT);
  check_extremes<int>(MPI_INT);
  check_extremes<unsigned>(MPI_UNSIGNED);
  check_extremes<long>(MPI_LONG);
  check_extremes<unsigned long>(MPI_UNSIGNED_LONG);
  check_extremes<long long>(MPI_LONG_LONG);
  check_extremes<unsigned long long>(MPI_UNSIGNED_LONG_LONG);
  check_extremes<std::int8_t>(MPI_INT8_T);
  check_extremes<std::uint8_t>(MPI_UINT8_T);
  check_extremes<std::int16_t>(MPI_INT16_T);
  check_extremes<std::uint16_t>(MPI_UINT16_T);
  check_extremes<std::int32_t>(MPI_INT32_T);
  check_extremes<std::uint32_t>(MPI_UINT32_T);
  check_extremes<std::int64_t>(MPI_INT64_T);
  check_extremes<std::uint64_t>(MPI_UINT64_T);
  check_extremes<MPI_Aint>(MPI_AINT);
  check_extremes<long double>(MPI_LONG_DOUBLE);
}

MPI_CASE(each_handle_names_its_operation) {
  const auto local = [](int in, int inout, MPI_Op op) {
    MPI_Reduce_local(&in, &inout, 1, MPI_INT, op);
    return inout;
  };
  CHECK_EQ(local(12, 10, MPI_SUM), 22);
  CHECK_EQ(local(12, 10, MPI_PROD), 120);
  CHECK_EQ(local(12, 10, MPI_BAND), 8);
  CHECK_EQ(local(12, 10, MPI_BOR), 14);
  CHECK_EQ(local(12, 10, MPI_BXOR), 6);
  CHECK(local(12, 10, MPI_LAND) == 1 && local(12, 0, MPI_LAND) == 0);
  CHECK(local(12, 10, MPI_LOR) == 1 && local(12, 0, MPI_LOR) == 1);
  CHECK(local(12, 10, MPI_LXOR) == 0 && local(12, 0, MPI_LXOR) == 1);

  const std::complex<double> i{0, 1};
  const std::array<std::complex<double>, 4> powers = {1, i, -1, -i};
  CHECK(over_all(i, MPI_C_DOUBLE_COMPLEX, MPI_PROD) == powers[size() % 4]);
}

// The pairs have padding, and 12-byte elements straddle every piece of a message.
MPI_CASE(locations_break_ties_by_index) {
  struct Pair {
    double value;
    int index;
  };
  for (const int count : {1, 30011}) {
    std::vector<Pair> in(count);
    std::vector<Pair> out(count);
    for (int at = 0; at < count; ++at) in[at] = {rank() >= at % size() ? 1.0 : 2.0, rank()};
    MPI_Allreduce(in.data(), out.data(), count, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
    for (int at = 0; at < count; ++at) CHECK(out[at].value == 1 && out[at].index == at % size());
    MPI_Allreduce(in.data(), out.data(), count, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    for (int at = 0; at < count; ++at) CHECK_EQ(out[at].index, 0);
  }
}

// An instance is a number and the power of ten above it, at the two ends of its extent.
void concatenate(void* in, void* inout, int* count, MPI_Datatype* type) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(*type, &lower, &extent);
  const MPI_Aint last = extent / MPI_Aint{sizeof(int)} - 1;
  const int* left = static_cast<const int*>(in);
  int* right = static_cast<int*>(inout);
  for (int done = 0; done < *count; ++done, left += last + 1, right += last + 1) {
    right[0] += left[0] * right[last];
    right[last] *= left[last];
  }
}

int digits_of(int ranks) { return ranks == 0 ? 0 : 10 * digits_of(ranks - 1) + ranks; }

void check_rank_order(MPI_Op op, int stride, int count) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, stride, MPI_INT, &type);
  MPI_Type_commit(&type);
  const int width = stride + 1;
  std::vector<int> in(count * size() * width, 10);
  for (int at = 0; at < count * size(); ++at) in[at * width] = rank() + 1;
  std::vector<int> out(count * width, -1);
  const auto check = [&](int ranks) {
    for (int at = 0; ranks != 0 && at < count; ++at) {
      CHECK_EQ(std::exchange(out[at * width], -1), digits_of(ranks));
      CHECK(stride == 1 || out[at * width + 1] == -1);
    }
  };

  for (int root = 0; root < size(); ++root) {
    MPI_Reduce(in.data(), out.data(), count, type, op, root, MPI_COMM_WORLD);
    check(rank() == root ? size() : 0);
  }
  MPI_Allreduce(in.data(), out.data(), count, type, op, MPI_COMM_WORLD);
  check(size());
  MPI_Reduce_scatter_block(in.data(), out.data(), count, type, op, MPI_COMM_WORLD);
  check(size());
  MPI_Scan(in.data(), out.data(), count, type, op, MPI_COMM_WORLD);
  check(rank() + 1);
  MPI_Exscan(in.data(), out.data(), count, type, op, MPI_COMM_WORLD);
  check(rank());
  MPI_Type_free(&type);
}

MPI_CASE(a_noncommutative_operation_sees_rank_order) {
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(concatenate, 0, &op);
  int commutes = -1;
  MPI_Op_commutative(op, &commutes);
  CHECK_EQ(commutes, 0);
  for (const int stride : {1, 2}) {
    for (const int count : {1, 9001}) check_rank_order(op, stride, count);
  }
  MPI_Op_free(&op);
  CHECK(op == MPI_OP_NULL);
}

void add_ints(void* in, void* inout, MPI_Count* count, MPI_Datatype* type) {
  int bytes = 0;
  MPI_Type_size(*type, &bytes);
  MPI_Reduce_local_c(in, inout, *count * bytes / 4, MPI_INT, MPI_SUM);
}

// An instance is also too long for the shared-memory reductions.
MPI_CASE(a_request_outlives_its_operation_and_type) {
  MPI_Op op = MPI_OP_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op_create_c(add_ints, 1, &op);
  MPI_Type_contiguous(400, MPI_INT, &type);
  MPI_Type_commit(&type);
  std::vector<int> data(400 * 50, 1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Allreduce_init(MPI_IN_PLACE, data.data(), 50, type, op, MPI_COMM_WORLD, MPI_INFO_NULL,
                     &request);
  MPI_Op_free(&op);
  MPI_Type_free(&type);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
  CHECK(data == std::vector<int>(data.size(), size() * size()));
}

MPI_CASE(an_operation_may_assign_padded_structs_whole) {
  struct Padded {
    double value;
    int count;
    int padding;
  };
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create(
      [](void* in, void* inout, int* length, MPI_Datatype*) {
        const auto* left = static_cast<Padded*>(in);
        auto* right = static_cast<Padded*>(inout);
        for (int i = 0; i < *length; ++i) {
          right[i] = {left[i].value + right[i].value, left[i].count + right[i].count, -1};
        }
      },
      1, &op);
  std::vector<int> counts(size(), 1);
  counts[0] = 4;
  const std::vector<Padded> own(size() + 3, {0.1, 1, 0});
  std::vector<Padded> sums(4);
  MPI_Reduce_scatter(own.data(), sums.data(), counts.data(), MPI_DOUBLE_INT, op, MPI_COMM_WORLD);
  for (int i = 0; i < counts[rank()]; ++i) {
    CHECK(std::abs(sums[i].value - 0.1 * size()) < 1e-12 && sums[i].count == size());
  }
  MPI_Op_free(&op);
}

MPI_CASE(bad_operations_are_refused) {
  double in = 1;
  double out = 0;
  MPI_Op freed = MPI_OP_NULL;
  MPI_Op_create(concatenate, 1, &freed);
  MPI_Op copy = freed;
  MPI_Op_free(&copy);
  for (MPI_Op op : {MPI_OP_NULL, MPI_REPLACE, MPI_NO_OP, MPI_BAND, MPI_LOR, MPI_MINLOC, freed}) {
    CHECK_ERROR(MPI_ERR_OP, MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, op, MPI_COMM_WORLD));
    CHECK_ERROR(MPI_ERR_OP, MPI_Reduce_local(&in, &out, 1, MPI_DOUBLE, op));
    CHECK_ERROR(MPI_ERR_OP, MPI_Op_free(&op));
  }
  CHECK_ERROR(MPI_ERR_OP, MPI_Scan(&in, &out, 1, MPI_C_FLOAT_COMPLEX, MPI_MAX, MPI_COMM_WORLD));
  CHECK_ERROR(MPI_ERR_OP, MPI_Scan(&in, &out, 1, MPI_BYTE, MPI_SUM, MPI_COMM_WORLD));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Op_create(nullptr, 1, &copy));
}

MPI_CASE(bad_arguments_are_refused) {
  std::vector<int> in(size());
  std::vector<int> out(size());
  const std::vector<int> ones(size(), 1);
  const std::vector<int> negative(size(), -1);
  MPI_Comm world = MPI_COMM_WORLD;
  CHECK_ERROR(MPI_ERR_COMM, MPI_Barrier(MPI_COMM_NULL));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Ibarrier(world, nullptr));
  for (const int root : {size(), MPI_ROOT, MPI_PROC_NULL}) {
    CHECK_ERROR(MPI_ERR_ROOT, MPI_Bcast(in.data(), 1, MPI_INT, root, world));
  }
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Bcast(in.data(), -1, MPI_INT, 0, world));
  CHECK_ERROR(MPI_ERR_TYPE, MPI_Bcast(in.data(), 1, MPI_DATATYPE_NULL, 0, world));
  CHECK_ERROR(MPI_ERR_BUFFER, MPI_Bcast(nullptr, 1, MPI_INT, 0, world));
  CHECK_ERROR(MPI_ERR_BUFFER, MPI_Allreduce(in.data(), MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world));
  CHECK_ERROR(MPI_ERR_BUFFER, MPI_Allreduce(in.data(), in.data(), 1, MPI_INT, MPI_SUM, world));
  CHECK_ERROR(MPI_ERR_BUFFER,
              MPI_Allgather(&out[rank()], 1, MPI_INT, out.data(), 1, MPI_INT, world));
  CHECK_ERROR(MPI_ERR_BUFFER, MPI_Exscan(in.data(), in.data(), 1, MPI_INT, MPI_SUM, world));
  CHECK_ERROR(MPI_ERR_BUFFER, MPI_Alltoall(out.data(), 1, MPI_INT, out.data(), 1, MPI_INT, world));
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Alltoall_c(in.data(), INT64_MAX / 2, MPI_INT, out.data(),
                                            INT64_MAX / 2, MPI_INT, world));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Allgatherv(in.data(), 1, MPI_INT, out.data(), ones.data(), nullptr,
                                          MPI_INT, world));
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Allgatherv(in.data(), 1, MPI_INT, out.data(), negative.data(),
                                            ones.data(), MPI_INT, world));
  CHECK_ERROR(MPI_ERR_COUNT,
              MPI_Reduce_scatter(in.data(), out.data(), negative.data(), MPI_INT, MPI_SUM, world));
  // None of them took part in a collective, so the ranks are still in step.
  CHECK_EQ(over_all(1, MPI_INT, MPI_SUM), size());
}

MPI_CASE(a_short_buffer_is_never_overrun) {
  std::array<int, 2> in = {1, 2};
  std::vector<int> out(size() + 1, -1);
  const int expected = rank() == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
  const std::vector<int> counts(size(), 1);
  const std::vector<int> displs(size(), 0);
  CHECK_ERROR(expected, MPI_Gatherv(in.data(), 2, MPI_INT, out.data(), counts.data(), displs.data(),
                                    MPI_INT, 0, MPI_COMM_WORLD));
  CHECK_EQ(out[1], -1);
  CHECK_EQ(over_all(1, MPI_INT, MPI_SUM), size());
}

}  // namespace operations
}  // namespace
