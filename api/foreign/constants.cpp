#include "api/foreign/constants.hpp"

#include <algorithm>
#include <span>

namespace minimpi::foreign {
namespace {

struct Row {
  Family family;
  int standard;
  int foreign;
};
using Column = int Row::*;

constexpr Row kRows[] = {
#define CONSTANT(family, name, mpich, open_mpi) \
  {Family::family, static_cast<int>(name), value::of_##name},
#include "api/foreign/constants.inc"
#undef CONSTANT
};
static_assert(std::ranges::is_sorted(kRows, {}, &Row::family));

std::span<const Row> rows_of(Family family) {
  return {std::ranges::lower_bound(kRows, family, {}, &Row::family),
          std::ranges::upper_bound(kRows, family, {}, &Row::family)};
}

const Row* find_row(std::span<const Row> rows, Column column, int value) {
  for (const Row& row : rows) {
    if (row.*column == value && row.foreign != kAbsent) return &row;
  }
  return nullptr;
}

// A value that is no constant where it comes from may be one where it goes. It then takes a place
// that a constant has left, so the conversion is a permutation, and the way back undoes it.
int convert_value(std::span<const Row> rows, Column from, Column to, int value) {
  if (const Row* row = find_row(rows, from, value)) return row->*to;
  while (const Row* row = find_row(rows, to, value)) value = row->*from;
  return value;
}

int convert_flags(std::span<const Row> rows, Column from, Column to, int flags) {
  constexpr int kUnknownFlag = 1 << 30;
  int converted = 0;
  for (const Row& row : rows) {
    if ((flags & row.*from) != 0) converted |= row.*to;
    flags &= ~(row.*from);
  }
  return flags != 0 ? converted | kUnknownFlag : converted;
}

int convert(Family family, Column from, Column to, int value) {
  const bool is_flags = family == Family::file_mode || family == Family::assertion;
  return (is_flags ? convert_flags : convert_value)(rows_of(family), from, to, value);
}

// The codes that a program adds follow MPI_ERR_LASTCODE.
int move_added_code(int code, int old_last, int new_last) {
  return static_cast<int>(
      std::min<std::int64_t>(std::int64_t{code} - old_last + new_last, INT32_MAX));
}

// MPICH numbers each predefined key one higher in Fortran.
int without_language(int keyval) {
  const bool is_fortrans = kIsMpich && keyval > value::of_MPI_TAG_UB &&
                           find_row(rows_of(Family::keyval), &Row::foreign, keyval - 1) != nullptr;
  return is_fortrans ? keyval - 1 : keyval;
}

}  // namespace

int to_standard(Family family, int value) {
  if (family == Family::error && value > value::of_MPI_ERR_LASTCODE) {
    return move_added_code(value, value::of_MPI_ERR_LASTCODE, MPI_ERR_LASTCODE);
  }
  if (family == Family::keyval) value = without_language(value);
  return convert(family, &Row::foreign, &Row::standard, value);
}

int to_foreign(Family family, int value) {
  if (family == Family::error) {
    if (value > MPI_ERR_LASTCODE) {
      return move_added_code(value, MPI_ERR_LASTCODE, value::of_MPI_ERR_LASTCODE);
    }
    for (const Row& row : rows_of(family)) {
      if (row.standard == value && row.foreign == kAbsent) return value::of_MPI_ERR_ARG;
    }
  }
  return convert(family, &Row::standard, &Row::foreign, value);
}

void convert_results(Family family, int* values, MPI_Count count) {
  for (MPI_Count i = 0; values != nullptr && i < count; ++i) {
    values[i] = family == Family::rank ? to_foreign_rank(values[i]) : to_foreign(family, values[i]);
  }
}

// A null array or a negative count is left for the call to refuse.
Constants::Constants(Family family, const int* values, int count)
    : values_(values != nullptr ? new int[std::max(count, 0)] : nullptr) {
  for (int i = 0; values != nullptr && i < count; ++i) {
    values_[i] =
        family == Family::rank ? to_standard_rank(values[i]) : to_standard(family, values[i]);
  }
}

Constants::~Constants() { delete[] values_; }

}  // namespace minimpi::foreign
