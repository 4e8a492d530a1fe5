// external32, and representations that the program registers.

#include <thread>

#include "support.hpp"

using namespace std::string_literals;

namespace {

// Ints as two decimal digits. The state is the one thread that may run these.
int two_digits(MPI_Datatype type, MPI_Aint* extent, void* thread) {
  CHECK(*static_cast<std::thread::id*>(thread) == std::this_thread::get_id());
  *extent = 2;
  return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

int read_digits(void* numbers, MPI_Datatype, int count, void* stored, MPI_Offset first,
                void* thread) {
  CHECK(*static_cast<std::thread::id*>(thread) == std::this_thread::get_id());
  const char* digits = static_cast<char*>(stored);
  for (int each = 0; each < count; ++each, digits += 2) {
    static_cast<int*>(numbers)[first + each] = (digits[0] - '0') * 10 + digits[1] - '0';
  }
  return MPI_SUCCESS;
}

int write_digits(void* numbers, MPI_Datatype, int count, void* stored, MPI_Offset first, void*) {
  char* digits = static_cast<char*>(stored);
  for (int each = 0; each < count; ++each) {
    const int number = static_cast<int*>(numbers)[first + each];
    if (number > 99) return MPI_ERR_OTHER;
    *digits++ = static_cast<char>('0' + number / 10);
    *digits++ = static_cast<char>('0' + number % 10);
  }
  return MPI_SUCCESS;
}

int native_extent(MPI_Datatype type, MPI_Aint* extent, void*) {
  MPI_Aint lower = 0;
  return MPI_Type_get_extent(type, &lower, extent);
}

MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
  MPI_Aint extent = 0;
  MPI_File_get_type_extent(file, type, &extent);
  MPI_Type_free(&type);
  return extent;
}

}  // namespace

MPI_CASE(external32_scales_the_view_and_swaps_the_bytes) {
  const TestPath path;
  const TestFile file(path);
  const int sizes[] = {2, size()};
  const int parts[] = {2, 1};
  const int starts[] = {0, rank()};
  MPI_Datatype column;
  MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, MPI_LONG, &column);
  file.set_view(0, MPI_LONG, column, "external32");
  const long numbers[] = {rank(), -2};
  MPI_Status status;
  MPI_File_write_all(file, numbers, 2, MPI_LONG, &status);
  CHECK_EQ(count_of(status, MPI_LONG), 2);
  CHECK_EQ(ask(MPI_File_get_position, file), 2);
  std::string expected;
  for (int each = 0; each < size(); ++each) expected += "\0\0\0"s + static_cast<char>(each);
  for (int each = 0; each < size(); ++each) expected += "\xff\xff\xff\xfe";
  CHECK(path.contents() == expected);

  long read[] = {9, 9, 9};
  MPI_File_read_at_all(file, 0, read, 3, MPI_LONG, &status);
  CHECK(read[0] == rank() && read[1] == -2 && read[2] == 9 && count_of(status, MPI_LONG) == 2);

  MPI_Datatype type;
  MPI_Type_vector(2, 1, 3, MPI_LONG, &type);
  CHECK_EQ(extent_in(file, type), 16);
  MPI_Type_create_hvector(2, 1, 24, MPI_LONG, &type);
  CHECK_EQ(extent_in(file, type), 28);
  const int length = 11;
  const int cyclic = MPI_DISTRIBUTE_CYCLIC;
  const int block = 2;
  const int processes = 2;
  MPI_Type_create_darray(2, 1, 1, &length, &cyclic, &block, &processes, MPI_ORDER_C, MPI_LONG,
                         &type);
  CHECK_EQ(extent_in(file, type), 44);
}

MPI_CASE(external32_stops_at_the_last_whole_element) {
  const TestPath path;
  path.fill("\x3f\x80\0\0\0\0\0\1\x40\0\0\0\0\0"s);
  const TestFile file(path, MPI_MODE_RDONLY);
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
  struct {
    float value = 0;
    int index = 9;
  } pairs[2];
  MPI_Status status;
  MPI_File_read(file, pairs, 2, MPI_FLOAT_INT, &status);
  CHECK(pairs[0].value == 1 && pairs[0].index == 1 && pairs[1].value == 2 && pairs[1].index == 9);
  CHECK_EQ(count_of(status, MPI_FLOAT_INT), 3);
}

MPI_CASE(a_registered_representation_converts_on_the_programs_thread) {
  static std::thread::id thread = std::this_thread::get_id();
  CHECK_OK(MPI_Register_datarep("digits", read_digits, write_digits, two_digits, &thread));
  CHECK_EQ(MPI_Register_datarep("digits", read_digits, write_digits, two_digits, &thread),
           MPI_ERR_DUP_DATAREP);
  const TestPath path;
  const TestFile file(path);
  MPI_Datatype spaced;
  MPI_Type_vector(2, 1, size(), MPI_INT, &spaced);
  file.set_view(2 * rank(), MPI_INT, spaced, "digits");
  int numbers[] = {10 + rank(), 77};
  MPI_Request request;
  MPI_File_iwrite_at_all(file, 0, numbers, 2, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(path.contents(), "1011121377777777");

  numbers[0] = numbers[1] = 0;
  MPI_File_iread_at_all(file, 0, numbers, 2, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(numbers[0] == 10 + rank() && numbers[1] == 77);

  file.returning();
  numbers[0] = rank() == 0 ? 100 : 5;
  CHECK_EQ(MPI_File_write_at_all(file, 0, numbers, 1, MPI_INT, MPI_STATUS_IGNORE),
           rank() == 0 ? MPI_ERR_CONVERSION : MPI_SUCCESS);
  CHECK_EQ(path.contents(), "1005050577777777");
}

MPI_CASE(null_conversions_copy) {
  MPI_Register_datarep_c("as it is", MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C,
                         native_extent, nullptr);
  const TestPath path;
  const TestFile file(path);
  MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "as it is", MPI_INFO_NULL);
  char letter = own_letter();
  MPI_File_write_ordered(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_EQ(path.contents(), interleaved_letters(1, 1));
  MPI_File_read_at(file, 1, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  CHECK_EQ(letter, 'b');
}
