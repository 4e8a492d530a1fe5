#include "api/foreign/arguments.hpp"

#include <numeric>
#include <string_view>

namespace minimpi::foreign {
namespace {

// No string begins with this, so it tells that the call has failed.
constexpr char kNoText = '\xff';

// Each predefined key has a place of its own for the converted value, which must outlast the call.
template <int Keyval>
void* converted(Family family, const void* value) {
  static std::atomic<int> place;
  place.store(to_foreign(family, *static_cast<const int*>(value)), std::memory_order_relaxed);
  return &place;
}

void* convert_attribute(int keyval, void* value) {
  switch (keyval) {
    case MPI_HOST:
      return converted<MPI_HOST>(Family::rank, value);
    case MPI_IO:
      return converted<MPI_IO>(Family::rank, value);
    case MPI_LASTUSEDCODE:
      return converted<MPI_LASTUSEDCODE>(Family::error, value);
    case MPI_WIN_CREATE_FLAVOR:
    case MPI_WIN_MODEL: {
      // Windows differ in these, so each value has its place.
      static constinit int numbers[] = {0, 1, 2, 3, 4};
      const Family family = keyval == MPI_WIN_MODEL ? Family::model : Family::flavor;
      return &numbers[to_foreign(family, *static_cast<const int*>(value))];
    }
    default:
      return value;
  }
}

}  // namespace

TextResult::TextResult(char* variable, int limit, int* length)
    : variable_(variable), limit_(limit), length_(length) {
  text_[0] = kNoText;
}

TextResult::~TextResult() {
  if (text_[0] == kNoText) return;
  const std::size_t copied = std::string_view(text_.data()).copy(variable_, limit_ - 1);
  variable_[copied] = '\0';
  if (length_ != nullptr) *length_ = static_cast<int>(copied);
}

AttributeValue::~AttributeValue() {
  if (value_ != this) *variable_ = convert_attribute(keyval_, value_);
}

// With large counts or without, these integers end alike.
void convert_contents(MPI_Datatype type, int* integers) {
  MPI_Count count = 0;
  MPI_Count ignored = 0;
  int combiner = 0;
  PMPI_Type_get_envelope_c(type, &count, &ignored, &ignored, &ignored, &combiner);
  if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY) return;
  int* order = integers + count - 1;
  convert_results(Family::order, order);
  if (combiner == MPI_COMBINER_SUBARRAY) return;
  const int dimensions = integers[2];
  convert_results(Family::distribution, order - 3 * dimensions, dimensions);
  convert_results(Family::block_size, order - 2 * dimensions, dimensions);
}

int sum_of(const int* counts, int length) {
  return counts != nullptr && length > 0 ? std::accumulate(counts, counts + length, 0) : 0;
}

}  // namespace minimpi::foreign
