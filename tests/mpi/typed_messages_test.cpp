// Derived datatypes through the transports.
// ranks: 2

#include <cstddef>
#include <numeric>
#include <vector>

#include "harness.hpp"

namespace {

// A committed type over ints, and the indices that it selects, in order.
struct IntSelection {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  std::vector<int> indices;
};

enum class IntPattern { contiguous, strided, backwards, ragged, transposed };

// `count` is a multiple of 6.
IntSelection select_ints(IntPattern pattern, int count) {
  IntSelection selection;
  std::vector<int>& indices = selection.indices;
  MPI_Datatype part = MPI_DATATYPE_NULL;
  if (pattern == IntPattern::contiguous) {
    MPI_Type_contiguous(count, MPI_INT, &selection.type);
    for (int i = 0; i < count; ++i) indices.push_back(i);
  } else if (pattern == IntPattern::strided) {
    MPI_Type_vector(count / 3, 3, 5, MPI_INT, &selection.type);
    for (int i = 0; i < count; ++i) indices.push_back(i / 3 * 5 + i % 3);
  } else if (pattern == IntPattern::transposed) {
    MPI_Type_vector(count / 6, 1, 7, MPI_INT, &part);
    MPI_Type_create_hvector(6, 1, sizeof(int), part, &selection.type);
    MPI_Type_free(&part);
    for (int i = 0; i < count; ++i) indices.push_back(i % (count / 6) * 7 + i / (count / 6));
  } else {
    for (int i = 0, next = 0; i < count; ++i, next += i % 11 == 0 || i % 7 == 0 ? 2 : 1) {
      indices.push_back(pattern == IntPattern::backwards ? 2 * (count - 1 - i) : next);
    }
    MPI_Type_create_indexed_block(count, 1, indices.data(), MPI_INT, &selection.type);
  }
  MPI_Type_commit(&selection.type);
  return selection;
}

// The selected ints count up from zero, and all others are `gap`.
std::vector<int> numbered_ints(const IntSelection& selection, int gap) {
  std::vector<int> ints(2 * selection.indices.size() + 16, gap);
  int number = 0;
  for (const int index : selection.indices) ints[index] = number++;
  return ints;
}

}  // namespace

// Both types are freed while the message is on its way.
MPI_CASE(any_layout_is_received_as_any_other) {
  constexpr int kPatterns = 5;
  for (const int count : {6, 1002, 150006}) {
    for (int pairing = 0; pairing < kPatterns * kPatterns; ++pairing) {
      const bool sending = harness::rank() == 0;
      IntSelection mine = select_ints(
          static_cast<IntPattern>(sending ? pairing / kPatterns : pairing % kPatterns), count);
      const std::vector<int> expected = numbered_ints(mine, sending ? -1 : -2);
      std::vector<int> data = sending ? expected : std::vector<int>(expected.size(), -2);
      MPI_Request request = MPI_REQUEST_NULL;
      if (sending) MPI_Isend(data.data(), 1, mine.type, 1, 0, MPI_COMM_WORLD, &request);
      if (!sending && pairing % 2 == 0) MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (!sending) MPI_Irecv(data.data(), 1, mine.type, 0, 0, MPI_COMM_WORLD, &request);
      MPI_Type_free(&mine.type);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      CHECK(data == expected);
    }
  }
}

MPI_CASE(a_partial_message_has_elements_but_no_count) {
  struct Sample {
    short kind;
    double value;
  };
  const int lengths[] = {1, 1};
  const MPI_Aint offsets[] = {offsetof(Sample, kind), offsetof(Sample, value)};
  const MPI_Datatype members[] = {MPI_SHORT, MPI_DOUBLE};
  MPI_Datatype sample = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(2, lengths, offsets, members, &sample);
  MPI_Type_commit(&sample);

  Sample samples[2] = {{1, 1.5}, {2, 2.5}};
  if (harness::rank() == 0) {
    char packed[20];
    int size = 0;
    MPI_Pack(samples, 1, sample, packed, sizeof packed, &size, MPI_COMM_WORLD);
    MPI_Pack(&samples[1].kind, 1, MPI_SHORT, packed, sizeof packed, &size, MPI_COMM_WORLD);
    MPI_Send(packed, size, MPI_PACKED, 1, 0, MPI_COMM_WORLD);
  } else {
    samples[0] = samples[1] = {-1, -1};
    MPI_Status status;
    MPI_Recv(samples, 2, sample, 0, 0, MPI_COMM_WORLD, &status);
    CHECK(samples[0].value == 1.5 && samples[1].kind == 2 && samples[1].value == -1);
    int count = 0;
    MPI_Get_count(&status, sample, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Get_elements(&status, sample, &count);
    CHECK_EQ(count, 3);
    MPI_Get_elements(&status, MPI_DOUBLE, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
  }
  MPI_Type_free(&sample);
}

MPI_CASE(absolute_addresses_start_from_bottom) {
  static double in_data = 0;
  int on_stack = 0;
  std::vector<int> on_heap(5000);
  const int lengths[] = {1, 1, 5000};
  const MPI_Datatype members[] = {MPI_INT, MPI_DOUBLE, MPI_INT};
  MPI_Aint addresses[3];
  MPI_Get_address(&on_stack, &addresses[0]);
  MPI_Get_address(&in_data, &addresses[1]);
  MPI_Get_address(on_heap.data(), &addresses[2]);
  MPI_Datatype all = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(3, lengths, addresses, members, &all);
  MPI_Type_commit(&all);
  if (harness::rank() == 0) {
    on_stack = 7;
    in_data = 0.25;
    std::iota(on_heap.begin(), on_heap.end(), 0);
    MPI_Send(MPI_BOTTOM, 1, all, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(MPI_BOTTOM, 1, all, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  CHECK(on_stack == 7 && in_data == 0.25 && on_heap[4999] == 4999);
  MPI_Type_free(&all);
}

MPI_CASE(a_truncated_message_fills_the_type_and_no_more) {
  for (const int count : {6, 60000}) {
    IntSelection room = select_ints(IntPattern::strided, count);
    std::vector<int> data(2 * count + 16, -1);
    if (harness::rank() == 0) {
      std::iota(data.begin(), data.end(), 0);
      MPI_Send(data.data(), 2 * count, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
      CHECK_ERROR(MPI_ERR_TRUNCATE,
                  MPI_Recv(data.data(), 1, room.type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      CHECK(data == numbered_ints(room, -1));
    }
    MPI_Type_free(&room.type);
  }
}
