// Making windows, their memory, and what is attached to them.
//
// ranks: 1 4
// networks: shm tcp mixed

#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>
#include <string>
#include <utility>

#include "windows.hpp"

namespace window_basics {

using harness::rank;
using harness::size;
using namespace windows;

template <class T>
T attribute_of(MPI_Win win, int keyval) {
  T* value = nullptr;
  int found = 0;
  MPI_Win_get_attr(win, keyval, &value, &found);
  CHECK(found);
  return *value;
}

MPI_Info hint(const char* key, const char* value) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  return info;
}

bool is_aligned(const void* address, std::uintptr_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

MPI_CASE(a_window_tells_how_it_was_made) {
  MPI_Info info = hint("mpi_minimum_memory_alignment", "8192");
  MPI_Info_set(info, "no_locks", "true");
  void* base = nullptr;
  MPI_Win win;
  MPI_Win_allocate(24 * rank(), 8, info, MPI_COMM_WORLD, &base, &win);
  MPI_Info_free(&info);
  CHECK(is_aligned(base, 8192));
  void* told = nullptr;
  int found = 0;
  MPI_Win_get_attr(win, MPI_WIN_BASE, &told, &found);
  CHECK(told == base);
  CHECK_EQ(attribute_of<MPI_Aint>(win, MPI_WIN_SIZE), 24 * rank());
  CHECK_EQ(attribute_of<int>(win, MPI_WIN_DISP_UNIT), 8);
  CHECK_EQ(attribute_of<int>(win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_ALLOCATE);
  CHECK_EQ(attribute_of<int>(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);

  char text[MPI_MAX_OBJECT_NAME];
  int length = sizeof text;
  MPI_Win_get_info(win, &info);
  MPI_Info_get_string(info, "no_locks", &length, text, &found);
  CHECK_EQ(std::string(text), "true");
  MPI_Info_free(&info);
  MPI_Win_set_name(win, "table");
  MPI_Win_get_name(MPI_Win_fromint(MPI_Win_toint(win)), text, &length);
  CHECK_EQ(std::string(text), "table");
  MPI_Group group;
  MPI_Win_get_group(win, &group);
  MPI_Group_size(group, &length);
  CHECK_EQ(length, size());
  MPI_Group_free(&group);

  int keyval = 0;
  int deletions = 0;
  const auto count = [](MPI_Win, int, void* value, void*) {
    return ++*static_cast<int*>(value), 0;
  };
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count, &keyval, nullptr);
  MPI_Win_set_attr(win, keyval, &deletions);
  MPI_Win_free_keyval(&keyval);
  MPI_Win_free(&win);
  CHECK(deletions == 1 && win == MPI_WIN_NULL);
}

MPI_CASE(a_shared_window_is_contiguous_even_past_a_rank_with_no_memory) {
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int own = 0;
  int ranks = 0;
  MPI_Comm_rank(host, &own);
  MPI_Comm_size(host, &ranks);
  for (const bool contiguous : {true, false}) {
    MPI_Info info = hint("alloc_shared_noncontig", contiguous ? "false" : "true");
    int* base = nullptr;
    MPI_Win win;
    MPI_Win_allocate_shared(own * MPI_Aint{sizeof(int)}, sizeof(int), info, host, &base, &win);
    MPI_Info_free(&info);
    std::fill_n(base, own, own);
    MPI_Win_fence(0, win);
    int* end = nullptr;
    for (int other = 0; other < ranks; ++other) {
      MPI_Aint bytes = 0;
      int unit = 0;
      int* theirs = nullptr;
      MPI_Win_shared_query(win, other, &bytes, &unit, &theirs);
      CHECK_EQ(bytes, other * unit);
      CHECK_EQ(theirs == nullptr, other == 0 && !contiguous);
      CHECK(other == 0 || !contiguous || theirs == end);
      CHECK_EQ(std::count(theirs, theirs + other, other), other);
      end = theirs + other;
      if (other != std::min(1, ranks - 1)) continue;
      int* lowest = nullptr;
      MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &lowest);
      CHECK(lowest == theirs);
    }
    MPI_Win_free(&win);
  }

  // Memory from the library is mapped on a host, and the program's own never is.
  for (const Source source : {Source::allocated, Source::alloc_mem, Source::program}) {
    const Window<int> window(source, 3);
    int mapped = 0;
    for (int other = 0; other < size(); ++other) {
      MPI_Aint bytes = 0;
      int unit = 0;
      int* theirs = nullptr;
      MPI_Win_shared_query(window, other, &bytes, &unit, &theirs);
      mapped += bytes != 0 ? 1 : 0;
      if (other != 0) continue;
      int* lowest = nullptr;
      MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, &lowest);
      CHECK(lowest == theirs);
    }
    CHECK_EQ(mapped, source == Source::program ? 1 : ranks);
  }
  MPI_Comm_free(&host);
}

MPI_CASE(a_window_on_the_stack_survives_a_fork) {
  int cell = 0;
  MPI_Win win;
  MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  const int value = 100 + rank();
  MPI_Win_fence(0, win);
  MPI_Put(&value, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, win);
  MPI_Win_fence(0, win);
  const pid_t child = fork();
  if (child == 0) _exit(std::exchange(cell, 0) - 100);
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == previous_rank());
  CHECK_EQ(cell, 100 + previous_rank());
  MPI_Win_free(&win);
}

bool has_succeeded(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

MPI_CASE(a_forked_child_has_its_own_copy_of_memory_from_alloc_mem) {
  // The longer one is too long to be kept when it is freed.
  for (const std::size_t bytes : {100, 33 << 20}) {
    char* memory = nullptr;
    MPI_Alloc_mem(static_cast<MPI_Aint>(bytes), MPI_INFO_NULL, &memory);
    memory[0] = memory[bytes - 1] = 'a';
    int written[2];
    CHECK_EQ(pipe(written), 0);
    const pid_t child = fork();
    if (child == 0) {
      close(written[1]);
      char nothing = 0;
      const bool is_as_before = read(written[0], &nothing, 1) == 0 && memory[0] == 'a';
      memory[bytes - 1] = 'c';
      MPI_Free_mem(memory);
      _exit(is_as_before ? 0 : 1);
    }
    memory[0] = 'p';
    close(written[0]);
    close(written[1]);
    CHECK(has_succeeded(child));
    CHECK(memory[0] == 'p' && memory[bytes - 1] == 'a');
    MPI_Free_mem(memory);
  }
}

MPI_CASE(a_forked_child_shares_a_shared_window) {
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int ranks = 0;
  MPI_Comm_size(host, &ranks);
  int* cell = nullptr;
  MPI_Win win;
  MPI_Win_allocate_shared(sizeof *cell, 1, MPI_INFO_NULL, host, &cell, &win);
  *cell = 1;
  const pid_t child = fork();
  if (child == 0) _exit(std::exchange(*cell, 2) == 1 ? 0 : 1);
  CHECK(has_succeeded(child));
  if (ranks > 1) CHECK_EQ(*cell, 2);  // a rank that is alone gets ordinary memory
  MPI_Win_free(&win);
  MPI_Comm_free(&host);
}

std::ptrdiff_t count_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

std::ptrdiff_t count_shared_mappings() {
  std::ifstream maps("/proc/self/maps");
  std::ptrdiff_t count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find("memfd:") != line.npos;
  return count;
}

MPI_CASE(a_thousand_windows_hold_no_descriptors_and_few_mappings) {
  const std::ptrdiff_t descriptors = count_descriptors();
  const std::ptrdiff_t mappings = count_shared_mappings();
  std::vector<MPI_Win> wins(1000);
  std::vector<int*> bases(wins.size());
  for (int i = 0; i < std::ssize(wins); ++i) {
    MPI_Win_allocate(4000, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &bases[i], &wins[i]);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, wins[i]);
    MPI_Put(&i, 1, MPI_INT, next_rank(), 999, 1, MPI_INT, wins[i]);
    MPI_Win_unlock(next_rank(), wins[i]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(count_descriptors() <= descriptors + size());  // a connection to each peer
  CHECK(count_shared_mappings() < mappings + 100);
  for (int i = 0; i < std::ssize(wins); ++i) {
    CHECK_EQ(bases[i][999], i);
    MPI_Win_free(&wins[i]);
  }
}

MPI_CASE(a_thousand_regions_may_share_pages_and_one_access) {
  constexpr int kRegions = 1000;
  std::vector<int> cells(2 * kRegions, -1);
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  for (int i = 0; i < kRegions; ++i) MPI_Win_attach(win, &cells[2 * i], sizeof(int));
  MPI_Aint start = 0;
  MPI_Get_address(cells.data(), &start);
  MPI_Sendrecv_replace(&start, 1, MPI_AINT, previous_rank(), 0, next_rank(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  MPI_Datatype every_other;
  MPI_Type_vector(kRegions, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  const std::vector<int> sevens(kRegions, 7);
  MPI_Win_fence(0, win);
  MPI_Put(sevens.data(), kRegions, MPI_INT, next_rank(), start, 1, every_other, win);
  MPI_Win_fence(0, win);
  for (int i = 0; i < kRegions; ++i) {
    CHECK(cells[2 * i] == 7 && cells[2 * i + 1] == -1);
    MPI_Win_detach(win, &cells[2 * i]);
  }
  MPI_Type_free(&every_other);
  MPI_Win_free(&win);
}

MPI_CASE(allocations_never_overlap_and_freed_memory_is_used_again) {
  std::mt19937 random(rank());
  std::vector<std::span<char>> live(50);
  const std::ptrdiff_t mappings = count_shared_mappings();
  for (int step = 0; step < 3000; ++step) {
    const auto slot = static_cast<char>(random() % live.size());
    std::span<char>& block = live[slot];
    CHECK(block.empty() ||
          (block.front() == slot && block[block.size() / 2] == slot && block.back() == slot));
    if (block.data() != nullptr) MPI_Free_mem(block.data());
    const std::size_t bytes = random() % (std::size_t{1} << random() % 20);
    const std::size_t alignment = std::size_t{1} << random() % 14;
    MPI_Info info = hint("mpi_minimum_memory_alignment", std::to_string(alignment).c_str());
    char* memory = nullptr;
    MPI_Alloc_mem(static_cast<MPI_Aint>(bytes), info, &memory);
    MPI_Info_free(&info);
    CHECK(is_aligned(memory, std::max<std::size_t>(alignment, 64)));
    std::memset(memory, slot, bytes);
    block = {memory, bytes};
  }
  for (const std::span<char> block : live) MPI_Free_mem(block.data());
  CHECK(count_shared_mappings() < mappings + 50);
}

}  // namespace window_basics
