// Writes through random views, in every form of call, and checks the whole file with plain reads.
// Then reads through the same views from a file that may end anywhere.

#include <algorithm>
#include <cstdio>
#include <random>

#include "support.hpp"

namespace {

// A filetype of bytes, and beside it the offset of each, written out in full.
struct Pattern {
  MPI_Datatype type = MPI_BYTE;
  std::vector<long> offsets{0};
  long extent = 1;

  long offset_of(long position) const {
    return position / std::ssize(offsets) * extent + offsets[position % offsets.size()];
  }
};

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  int upto(int most) { return static_cast<int>(engine_() % (most + 1U)); }
  int between(int least, int most) { return least + upto(most - least); }
  bool one_in(int chances) { return upto(chances - 1) == 0; }
  int among(std::initializer_list<int> values) { return values.begin()[upto(values.size() - 1)]; }

 private:
  std::mt19937 engine_;
};

void release(MPI_Datatype type) {
  if (type != MPI_BYTE) MPI_Type_free(&type);
}

// Gives `made`, which has instances of `inner` at these places, an extent of `cells` of them.
Pattern enclose(const Pattern& inner, MPI_Datatype made, const std::vector<int>& places,
                int cells) {
  Pattern outer{MPI_BYTE, {}, cells * inner.extent};
  for (const int place : places) {
    for (const long offset : inner.offsets) outer.offsets.push_back(place * inner.extent + offset);
  }
  MPI_Type_create_resized(made, 0, outer.extent, &outer.type);
  release(made);
  release(inner.type);
  return outer;
}

Pattern random_level(Dice& dice, const Pattern& inner) {
  MPI_Datatype made;
  std::vector<int> places;
  const auto add = [&](int first, int length) {
    for (int each = 0; each < length; ++each) places.push_back(first + each);
  };
  if (dice.one_in(3)) {
    const int sizes[] = {dice.between(1, 5), dice.between(1, 6)};
    const int parts[] = {dice.between(1, sizes[0]), dice.between(1, sizes[1])};
    const int starts[] = {dice.upto(sizes[0] - parts[0]), dice.upto(sizes[1] - parts[1])};
    MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, inner.type, &made);
    for (int row = 0; row < parts[0]; ++row)
      add((starts[0] + row) * sizes[1] + starts[1], parts[1]);
    return enclose(inner, made, places, sizes[0] * sizes[1]);
  }
  if (dice.one_in(2)) {
    const int count = dice.between(1, 12);
    const int length = dice.between(1, 3);
    const int stride = length + dice.upto(3);
    MPI_Type_vector(count, length, stride, inner.type, &made);
    for (int block = 0; block < count; ++block) add(block * stride, length);
    return enclose(inner, made, places, places.back() + 1 + dice.upto(2));
  }
  std::vector<int> lengths;
  std::vector<int> firsts;
  const bool equal = dice.one_in(2);
  int end = 0;
  for (int blocks = dice.between(1, 9); blocks > 0; --blocks) {
    firsts.push_back(end + dice.upto(3));
    lengths.push_back(equal || blocks == 1 ? 1 : dice.upto(3));
    end = firsts.back() + lengths.back();
  }
  MPI_Type_indexed(std::ssize(firsts), lengths.data(), firsts.data(), inner.type, &made);
  for (std::size_t block = 0; block < firsts.size(); ++block) add(firsts[block], lengths[block]);
  return enclose(inner, made, places, end);
}

Pattern run_of(int length, int first, int extent) {
  MPI_Datatype made;
  MPI_Type_indexed(1, &length, &first, MPI_BYTE, &made);
  std::vector<int> places;
  for (int each = 0; each < length; ++each) places.push_back(first + each);
  return enclose({}, made, places, extent);
}

// One rank's part in a trial. Every rank works out that of every other.
struct Part {
  Pattern pattern;
  long displacement = 0;
  int position = 0;
  int length = 0;

  long offset_of(long index) const { return displacement + pattern.offset_of(position + index); }
};

std::vector<Part> random_parts(Dice& dice) {
  const int run = dice.among({1, 3, 8, 16, 64, 100});
  const bool tiling = dice.one_in(3);
  const int longest = dice.among({20, 700, 6000});
  std::vector<Part> parts(size());
  for (int each = 0; each < size(); ++each) {
    Part& part = parts[each];
    part.pattern = tiling ? run_of(run, each * run, size() * run) : run_of(run, 0, run);
    part.length = dice.one_in(8) ? 0 : tiling ? longest : dice.upto(longest);
    if (tiling) continue;
    for (int depth = dice.upto(run > 16 ? 2 : 3); depth > 0; --depth) {
      part.pattern = random_level(dice, part.pattern);
    }
    if (dice.one_in(25)) {  // its instances will overlap
      MPI_Datatype whole = part.pattern.type;
      part.pattern.extent -= part.pattern.extent / 3;
      MPI_Type_create_resized(whole, 0, part.pattern.extent, &part.pattern.type);
      release(whole);
    }
    part.displacement = dice.one_in(12) ? 300'000 : dice.upto(50) * run;
    part.position = dice.upto(300);
  }
  return parts;
}

// Views may overlap, so a byte's value depends only on where it is. None looks like a hole.
char value_at(long offset) { return static_cast<char>(2 + (offset * 7 + offset / 251) % 250); }
constexpr char kOld = 1;

// Moves bytes that lie `spacing` apart in memory, and returns how many.
MPI_Count move_bytes(MPI_File file, bool writing, int form, const Part& part, char* data,
                     int spacing) {
  MPI_Datatype type;
  MPI_Type_create_resized(MPI_BYTE, 0, spacing, &type);
  MPI_Type_commit(&type);
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_File_seek(file, part.position, MPI_SEEK_SET);
#define EITHER(read, write, ...) writing ? write(file, __VA_ARGS__) : read(file, __VA_ARGS__)
#define DATA data, part.length, type
  if (form == 0) EITHER(MPI_File_read_at, MPI_File_write_at, part.position, DATA, &status);
  if (form == 1) EITHER(MPI_File_iread, MPI_File_iwrite, DATA, &request);
  if (form == 2) EITHER(MPI_File_read_all, MPI_File_write_all, DATA, &status);
  if (form == 3) EITHER(MPI_File_read_at_all, MPI_File_write_at_all, part.position, DATA, &status);
  if (form == 4) EITHER(MPI_File_iread_all, MPI_File_iwrite_all, DATA, &request);
  if (form == 5) EITHER(MPI_File_read_all_begin, MPI_File_write_all_begin, DATA);
  MPI_Type_free(&type);
  if (form == 5) EITHER(MPI_File_read_all_end, MPI_File_write_all_end, data, &status);
#undef EITHER
#undef DATA
  if (request != MPI_REQUEST_NULL) MPI_Wait(&request, &status);
  return count_of(status);
}

void try_views(const TestPath& path, unsigned seed) {
  Dice dice(seed);
  const std::vector<Part> parts = random_parts(dice);
  const Part& own = parts[rank()];
  const int spacing = dice.among({1, 1, 3});
  const char* aggregation = dice.one_in(2) ? "automatic" : "enable";
  const HintList hints{{"romio_cb_write", aggregation},
                       {"romio_cb_read", aggregation},
                       {"cb_buffer_size", std::to_string(dice.among({1000, 4096, 1 << 20}))},
                       {"cb_nodes", std::to_string(dice.upto(size()))}};

  std::string expected(dice.among({0, 100, 20'000}), kOld);
  path.fill(expected);
  long total = 0;
  for (const Part& part : parts) {
    for (long index = 0; index < part.length; ++index) {
      const long offset = part.offset_of(index);
      if (offset >= std::ssize(expected)) expected.resize(offset + 1);
      expected[offset] = value_at(offset);
    }
    total += part.length;
    if (&part != &own) release(part.pattern.type);
  }

  const bool remote = dice.one_in(2);
  if (remote) faulty_disk::controls.file_system = faulty_disk::kLustre;
  if (dice.one_in(4)) faulty_disk::controls.most_at_once = 777;
  const TestFile file(path, kCreate, hints);
  file.set_view(own.displacement, MPI_BYTE, own.pattern.type);
  if (dice.one_in(8)) MPI_File_set_atomicity(file, 1);

  std::string memory(own.length * spacing, kOld);
  for (long index = 0; index < own.length; ++index) {
    memory[index * spacing] = value_at(own.offset_of(index));
  }
  CHECK_EQ(move_bytes(file, true, dice.upto(5), own, memory.data(), spacing), own.length);
  CHECK(path.contents() == expected);
  // A hole that was read and written back would look the same, but would be counted here.
  if (remote) CHECK(sum_over_ranks(faulty_disk::controls.bytes_written) <= total);

  if (dice.one_in(2)) expected.resize(dice.upto(std::min<int>(expected.size(), 40'000)));
  MPI_File_set_size(file, std::ssize(expected));
  long found = 0;
  while (found < own.length && own.offset_of(found) < std::ssize(expected)) ++found;
  std::fill(memory.begin() + found * spacing, memory.end(), kOld);
  std::string read(memory.size(), kOld);
  CHECK_EQ(move_bytes(file, false, dice.upto(5), own, read.data(), spacing), found);
  CHECK(read == memory);
}

}  // namespace

MPI_CASE(random_views_touch_only_their_own_bytes) {
  const TestPath path;
  const char* given = std::getenv("TEST_TRIALS");
  const unsigned trials = given != nullptr ? std::stoi(given) : size() > 4 ? 40 : 150;
  for (unsigned seed = 0; seed < trials; ++seed) try_views(path, seed);
}

MPI_CASE(interleaved_runs_become_a_few_long_writes) {
  const TestPath path;
  faulty_disk::controls.file_system = faulty_disk::kLustre;
  const TestFile file(path, kCreate, {{"cb_buffer_size", "65536"}});
  file.interleave(64);
  const std::string data(64 * 2048, own_letter());
  MPI_File_write_all(file, data.data(), data.size(), MPI_BYTE, MPI_STATUS_IGNORE);
  CHECK(path.contents() == interleaved_letters(64, 2048));
  CHECK_EQ(sum_over_ranks(faulty_disk::controls.writes), size() == 1 ? 1 : 2 * size());
}

MPI_CASE(a_view_for_reading_may_repeat_bytes) {
  const TestPath path;
  path.fill("0123456789");
  const TestFile file(path, MPI_MODE_RDONLY);
  MPI_Datatype overlapping;
  MPI_Type_vector(3, 3, 2, MPI_CHAR, &overlapping);
  file.set_view(0, MPI_CHAR, overlapping);
  std::string read(15, '.');
  MPI_Status status;
  MPI_File_read_all(file, read.data(), 15, MPI_CHAR, &status);
  CHECK_EQ(read, "0122344567899..");
  CHECK_EQ(count_of(status), 13);
}
