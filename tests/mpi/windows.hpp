#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "harness.hpp"

namespace windows {

// Every way to come by a window's memory. In `mixed`, only even ranks use MPI_Alloc_mem.
enum class Source { program, alloc_mem, mixed, allocated, dynamic };
inline constexpr Source kSources[] = {Source::program, Source::alloc_mem, Source::mixed,
                                      Source::allocated, Source::dynamic};

// A window of `count` zeroes on each rank of MPI_COMM_WORLD.
template <class T>
class Window {
 public:
  Window(Source source, std::size_t count) : starts_(harness::size()) {
    const auto bytes = static_cast<MPI_Aint>(count * sizeof(T));
    if (source == Source::allocated) {
      MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &data_, &win_);
    } else if (source == Source::alloc_mem ||
               (source == Source::mixed && harness::rank() % 2 == 0)) {
      MPI_Alloc_mem(bytes, MPI_INFO_NULL, &data_);
      to_free_ = data_;
    } else {
      own_.resize(count);
      data_ = own_.data();
    }
    if (source == Source::dynamic) {
      MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win_);
      MPI_Win_attach(win_, data_, bytes);
      MPI_Aint start = 0;
      MPI_Get_address(data_, &start);
      MPI_Allgather(&start, 1, MPI_AINT, starts_.data(), 1, MPI_AINT, MPI_COMM_WORLD);
    } else if (source != Source::allocated) {
      MPI_Win_create(data_, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win_);
    }
    std::fill_n(data_, count, T{});
    MPI_Barrier(MPI_COMM_WORLD);
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() {
    MPI_Win_free(&win_);
    if (to_free_ != nullptr) MPI_Free_mem(to_free_);
  }

  operator MPI_Win() const { return win_; }  // NOLINT(google-explicit-constructor)
  T* data() const { return data_; }
  // The displacement of a rank's element.
  MPI_Aint at(int rank, MPI_Aint index = 0) const {
    return starts_[rank] + index * MPI_Aint{sizeof(T)};
  }

 private:
  MPI_Win win_ = MPI_WIN_NULL;
  T* data_ = nullptr;
  void* to_free_ = nullptr;
  std::vector<T> own_;
  std::vector<MPI_Aint> starts_;
};

inline int next_rank() { return (harness::rank() + 1) % harness::size(); }
inline int previous_rank() { return (harness::rank() + harness::size() - 1) % harness::size(); }

// The caller frees it.
inline MPI_Group group_of(const std::vector<int>& ranks) {
  MPI_Group world;
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, static_cast<int>(ranks.size()), ranks.data(), &group);
  MPI_Group_free(&world);
  return group;
}

}  // namespace windows
