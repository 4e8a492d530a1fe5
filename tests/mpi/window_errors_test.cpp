// Each misuse of a window has its error class, and changes nothing.
//
// ranks: 3

#include <cstdint>

#include "windows.hpp"

namespace window_errors {

using harness::rank;
using harness::size;
using namespace windows;

// Only a dynamic window's target knows its range, so there the error comes with the flush.
MPI_CASE(an_access_outside_the_window_touches_nothing) {
  constexpr int kLength = 30000;
  for (const Source source : kSources) {
    const Window<int> window(source, kLength);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    const int to = next_rank();
    const auto flushed = [&](int code) { return code != 0 ? code : MPI_Win_flush(to, window); };
    std::vector<int> data(kLength, 9);
    MPI_Datatype strided;
    MPI_Type_vector(kLength / 2 + 1, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, window);
    for (const int count : {2, kLength}) {
      const MPI_Aint at = window.at(to, kLength - count + 1);
      int* buffer = data.data();
      CHECK_ERROR(MPI_ERR_RMA_RANGE,
                  flushed(MPI_Put(buffer, count, MPI_INT, to, at, count, MPI_INT, window)));
      CHECK_ERROR(MPI_ERR_RMA_RANGE,
                  flushed(MPI_Get(buffer, count, MPI_INT, to, at, count, MPI_INT, window)));
      CHECK_ERROR(MPI_ERR_RMA_RANGE, flushed(MPI_Accumulate(buffer, count, MPI_INT, to, at, count,
                                                            MPI_INT, MPI_SUM, window)));
      MPI_Request request;
      const int code = MPI_Rget(buffer, count, MPI_INT, to, at, count, MPI_INT, window, &request);
      CHECK_EQ(code != 0 ? code : MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
    }
    CHECK_ERROR(MPI_ERR_RMA_RANGE, flushed(MPI_Put(data.data(), kLength / 2 + 1, MPI_INT, to,
                                                   window.at(to), 1, strided, window)));
    CHECK_ERROR(MPI_ERR_RMA_RANGE,
                MPI_Put(data.data(), 1, MPI_INT, to, INTPTR_MAX, 1, MPI_INT, window));
    CHECK_ERROR(source == Source::dynamic ? MPI_ERR_RMA_RANGE : MPI_ERR_DISP,
                MPI_Put(data.data(), 1, MPI_INT, to, -4, 1, MPI_INT, window));
    CHECK_EQ(std::ranges::count(data, 9), kLength);
    // The window still works, up to its last byte.
    MPI_Put(data.data(), 1, MPI_INT, to, window.at(to, kLength - 1), 1, MPI_INT, window);
    CHECK_EQ(MPI_Win_unlock(to, window), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(std::count(window.data(), window.data() + kLength, 0), kLength - 1);
    CHECK_EQ(window.data()[kLength - 1], 9);
    MPI_Type_free(&strided);
  }
}

MPI_CASE(refusals_by_several_targets_fail_only_one_call) {
  const Window<int> window(Source::dynamic, 1);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  const int value = 1;
  MPI_Win_fence(0, window);
  for (int to = 0; to < size(); ++to) {
    MPI_Put(&value, 1, MPI_INT, to, window.at(to, 1), 1, MPI_INT, window);
  }
  CHECK_EQ(MPI_Win_fence(0, window), MPI_ERR_RMA_RANGE);
  CHECK_EQ(MPI_Win_fence(0, window), MPI_SUCCESS);
}

MPI_CASE(calls_outside_their_epoch_are_refused) {
  for (const Source source : {Source::program, Source::allocated}) {
    const Window<int> window(source, 1);
    MPI_Win win = window;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    const int to = next_rank();
    const int value = 5;
    int flag = 0;
    const auto put = [&](int target) {
      return MPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, win);
    };
    for (const int code : {put(to), MPI_Win_unlock(to, win), MPI_Win_unlock_all(win),
                           MPI_Win_flush(to, win), MPI_Win_flush_all(win), MPI_Win_complete(win),
                           MPI_Win_wait(win), MPI_Win_test(win, &flag)}) {
      CHECK_EQ(code, MPI_ERR_RMA_SYNC);
    }
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win);
    for (const int code :
         {put(rank()), MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win), MPI_Win_lock_all(0, win),
          MPI_Win_start(MPI_GROUP_EMPTY, 0, win), MPI_Win_fence(0, win), MPI_Win_free(&win)}) {
      CHECK_EQ(code, MPI_ERR_RMA_SYNC);
    }
    MPI_Win_unlock(to, win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    MPI_Win_post(MPI_GROUP_EMPTY, 0, win);
    for (const int code :
         {put(to), MPI_Win_post(MPI_GROUP_EMPTY, 0, win), MPI_Win_flush(to, win)}) {
      CHECK_EQ(code, MPI_ERR_RMA_SYNC);
    }
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_EQ(put(to), MPI_ERR_RMA_SYNC);
    MPI_Win_fence(0, win);
    CHECK_EQ(*window.data(), 0);
  }
}

MPI_CASE(bad_arguments_name_their_kind) {
  const Window<double> window(Source::allocated, 2);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  double cells[2] = {};
  CHECK_ERROR(MPI_ERR_LOCKTYPE, MPI_Win_lock(0, 0, 0, window));
  CHECK_ERROR(MPI_ERR_ASSERT, MPI_Win_lock_all(1, window));
  CHECK_ERROR(MPI_ERR_RMA_FLAVOR, MPI_Win_attach(window, cells, 8));
  CHECK_ERROR(MPI_ERR_WIN, MPI_Win_sync(MPI_WIN_NULL));
  MPI_Win_lock_all(0, window);
  CHECK_ERROR(MPI_ERR_RANK, MPI_Get(cells, 1, MPI_DOUBLE, size(), 0, 1, MPI_DOUBLE, window));
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Get(cells, 1, MPI_DOUBLE, 0, 0, -1, MPI_DOUBLE, window));
  CHECK_ERROR(MPI_ERR_TRUNCATE, MPI_Get(cells, 1, MPI_DOUBLE, 0, 0, 2, MPI_DOUBLE, window));
  CHECK_ERROR(MPI_ERR_TRUNCATE, MPI_Put(cells, 2, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window));
  for (MPI_Op op : {MPI_BAND, MPI_NO_OP, MPI_OP_NULL}) {
    CHECK_ERROR(MPI_ERR_OP, MPI_Accumulate(cells, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, op, window));
  }
  CHECK_ERROR(MPI_ERR_TYPE,
              MPI_Accumulate(cells, 1, MPI_DOUBLE, 0, 0, 1, MPI_LONG, MPI_SUM, window));
  CHECK_ERROR(MPI_ERR_TYPE,
              MPI_Compare_and_swap(cells, cells, cells + 1, MPI_DOUBLE, 0, 0, window));
  MPI_Win_unlock_all(window);

  MPI_Win win;
  CHECK_ERROR(MPI_ERR_SIZE, MPI_Win_create(cells, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  CHECK_ERROR(MPI_ERR_DISP, MPI_Win_create(cells, 8, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Win_attach(win, cells + 1, 8);
  CHECK_ERROR(MPI_ERR_RMA_ATTACH, MPI_Win_attach(win, cells, 9));
  CHECK_ERROR(MPI_ERR_RMA_ATTACH, MPI_Win_detach(win, cells));
  MPI_Win_free(&win);
}

MPI_CASE(one_rank_short_of_memory_fails_the_call_on_all) {
  constexpr MPI_Aint kTooMuch = MPI_Aint{1} << 50;
  const MPI_Aint bytes = rank() == 1 ? kTooMuch : 8;
  void* base = nullptr;
  MPI_Win win;
  CHECK_ERROR(MPI_ERR_NO_MEM, MPI_Alloc_mem(kTooMuch, MPI_INFO_NULL, &base));
  CHECK_ERROR(MPI_ERR_NO_MEM,
              MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win));
  CHECK(win == MPI_WIN_NULL);

  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int neighbours = 0;
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  CHECK_ERROR(neighbours == size() ? MPI_ERR_NO_MEM : MPI_ERR_RMA_SHARED,
              MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win));
}

}  // namespace window_errors
