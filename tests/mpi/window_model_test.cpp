// Random epochs against a model. All ranks draw the same plan from a seed, each makes its own
// accesses, and each plays everybody's on a local copy of all the windows.
//
// ranks: 1 2 5
// networks: shm tcp mixed tight shuffled

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>

#include "windows.hpp"

namespace window_model {

using harness::rank;
using harness::size;

constexpr int kCells = 60000;  // long enough for accesses that need several requests

// Which cells a buffer covers, in order, and how MPI is told.
struct Shape {
  enum Form { run, strided, scattered, nested, kForms };

  Form form;
  int stride;
  std::vector<int> cells;

  int span() const { return cells.empty() ? 0 : *std::ranges::max_element(cells) + 1; }

  // The type is freed as soon as the access has begun, as a program may do.
  std::pair<int, MPI_Datatype> make_type() const {
    const int count = static_cast<int>(cells.size());
    if (form == run) return {count, MPI_INT};
    MPI_Datatype type;
    if (form == strided) MPI_Type_vector(count, 1, stride, MPI_INT, &type);
    if (form == scattered) MPI_Type_create_indexed_block(count, 1, cells.data(), MPI_INT, &type);
    if (form == nested) {
      MPI_Datatype inner;
      const int one = 1;
      const MPI_Aint offset = sizeof(int);
      MPI_Datatype element = MPI_INT;
      MPI_Type_create_struct(1, &one, &offset, &element, &inner);
      MPI_Type_create_resized(inner, 0, stride * offset, &type);
      MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    return {form == nested ? count : 1, type};
  }
};

struct Access {
  enum Call { put, get, accumulate, get_accumulate, fetch_and_op, compare_and_swap };

  Call call;
  int origin;
  int target;
  int first;  // the cell that the target's shape starts from
  MPI_Op op;
  Shape target_shape;
  Shape origin_shape;
  bool with_request;
  std::vector<int> operand = {};
  std::vector<int> result = {};
  std::vector<int> expected = {};
  int compared = 0;
};

enum class Style { fence, post, exclusive_locks, shared_locks, lock_all, unchecked, kStyles };

class Trial {
 public:
  Trial(windows::Source source, unsigned seed)
      : random_(seed), window_(source, kCells), model_(size(), std::vector<int>(kCells)) {}

  void run_epoch() {
    const auto style = static_cast<Style>(below(static_cast<int>(Style::kStyles)));
    accesses_.clear();
    for (int target = 0; target < size(); ++target) plan_accesses_to(target);
    for (Access& access : accesses_) play(access);
    synchronize(style);
    for (const Access& access : accesses_) {
      if (access.origin == rank()) CHECK(access.result == access.expected);
    }
    // After a fence or a wait, the memory must be right with no further step.
    if (style > Style::post) MPI_Barrier(MPI_COMM_WORLD);
    CHECK(std::equal(model_[rank()].begin(), model_[rank()].end(), window_.data()));
    MPI_Barrier(MPI_COMM_WORLD);
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  Shape draw_shape(int count) {
    Shape shape{static_cast<Shape::Form>(below(Shape::kForms)), 2, std::vector<int>(count)};
    std::iota(shape.cells.begin(), shape.cells.end(), 0);
    if (shape.form == Shape::run) return shape;
    for (int& cell : shape.cells) cell = 2 * cell + (shape.form == Shape::nested ? 1 : 0);
    if (shape.form == Shape::scattered) {
      std::rotate(shape.cells.begin(), shape.cells.begin() + below(count + 1), shape.cells.end());
    }
    return shape;
  }

  // Cuts the window into parts, and gives each a use in which the outcome is defined.
  void plan_accesses_to(int target) {
    for (int first = below(100), parts = below(6); parts > 0; --parts) {
      const int count = below(12) == 0 ? below(20000) : below(40);
      if (first + 2 * count + 1 > kCells) return;
      const auto add = [&](Access::Call call, int origin, MPI_Op op) {
        const bool single = call >= Access::fetch_and_op;
        const Shape one{Shape::run, 1, {0}};
        accesses_.push_back({call, origin, target, first, op, single ? one : draw_shape(count),
                             single ? one : draw_shape(count), below(3) == 0});
      };
      const int use = below(4);
      const int only_origin = below(size());
      if (use == 0) add(Access::put, only_origin, MPI_REPLACE);
      for (int left = below(4) + 1; use != 0 && left > 0; --left) {
        const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_BXOR, MPI_REPLACE, MPI_NO_OP};
        const auto call = static_cast<Access::Call>(Access::accumulate + below(4));
        if (use == 1) add(Access::get, below(size()), MPI_NO_OP);
        if (use == 2) add(Access::accumulate, below(size()), MPI_SUM);
        // One origin's accumulates keep their order.
        if (use == 3) add(call, only_origin, ops[below(call == Access::accumulate ? 4 : 5)]);
      }
      first += 2 * count + 1;
    }
  }

  static int combine(MPI_Op op, int old, int operand) {
    if (op == MPI_SUM) return old + operand;
    if (op == MPI_MAX) return std::max(old, operand);
    if (op == MPI_BXOR) return old ^ operand;
    return op == MPI_REPLACE ? operand : old;
  }

  void play(Access& access) {
    const bool fetches = access.call != Access::put && access.call != Access::accumulate;
    access.operand.resize(access.origin_shape.span() + 1);
    std::iota(access.operand.begin(), access.operand.end(), below(1000));
    access.result.assign(access.operand.size(), -1);
    access.expected = access.result;
    for (std::size_t i = 0; i < access.target_shape.cells.size(); ++i) {
      int& cell = model_[access.target][access.first + access.target_shape.cells[i]];
      const int place = access.origin_shape.cells[i];
      if (fetches) access.expected[place] = cell;
      if (access.call != Access::compare_and_swap) {
        cell = combine(access.op, cell, access.operand[place]);
      } else if (access.compared = cell + below(2); access.compared == cell) {
        cell = access.operand[place];
      }
    }
  }

  void issue(Access& access, bool passive) {
    auto [count, type] = access.origin_shape.make_type();
    auto [target_count, target_type] = access.target_shape.make_type();
    const int* in = access.operand.data();
    int* out = access.result.data();
    const int to = access.target;
    const MPI_Aint at = window_.at(to, access.first);
    MPI_Request request = MPI_REQUEST_NULL;
    const auto call = [&](auto plain, auto with_request, auto... arguments) {
      passive&& access.with_request ? with_request(arguments..., window_, &request)
                                    : plain(arguments..., window_);
    };
    switch (access.call) {
      case Access::put:
        call(MPI_Put, MPI_Rput_c, in, count, type, to, at, target_count, target_type);
        break;
      case Access::get:
        call(MPI_Get_c, MPI_Rget, out, count, type, to, at, target_count, target_type);
        break;
      case Access::accumulate:
        call(MPI_Accumulate, MPI_Raccumulate, in, count, type, to, at, target_count, target_type,
             access.op);
        break;
      case Access::get_accumulate:
        call(MPI_Get_accumulate, MPI_Rget_accumulate, in, count, type, out, count, type, to, at,
             target_count, target_type, access.op);
        break;
      case Access::fetch_and_op:
        MPI_Fetch_and_op(in, out, MPI_INT, to, at, access.op, window_);
        break;
      case Access::compare_and_swap:
        MPI_Compare_and_swap(in, &access.compared, out, MPI_INT, to, at, window_);
    }
    if (type != MPI_INT) MPI_Type_free(&type);
    if (target_type != MPI_INT) MPI_Type_free(&target_type);
    if (!passive || (request == MPI_REQUEST_NULL && !access.with_request)) return;
    request != MPI_REQUEST_NULL ? MPI_Wait(&request, MPI_STATUS_IGNORE)
                                : MPI_Win_flush_local(to, window_);
    // The access is complete here, so its buffers are the program's again.
    CHECK(access.result == access.expected);
    std::ranges::fill(access.operand, -7);
  }

  // `target` may be MPI_ANY_SOURCE, for all.
  void issue_own(int target, bool passive) {
    for (Access& access : accesses_) {
      if (access.origin == rank() && (target == MPI_ANY_SOURCE || access.target == target)) {
        issue(access, passive);
      }
    }
  }

  // The other ends of this rank's accesses, and some ranks that it has nothing to do with.
  MPI_Group partners(bool as_origin) const {
    std::vector<int> ranks;
    for (int other = 0; other < size(); ++other) {
      const auto joins = [&](const Access& access) {
        return access.origin == (as_origin ? rank() : other) &&
               access.target == (as_origin ? other : rank());
      };
      if (std::ranges::any_of(accesses_, joins) || (other + rank()) % 3 == 0)
        ranks.push_back(other);
    }
    return windows::group_of(ranks);
  }

  void synchronize(Style style) {
    if (style == Style::fence) {
      MPI_Win_fence(MPI_MODE_NOPRECEDE, window_);
      issue_own(MPI_ANY_SOURCE, false);
      MPI_Win_fence(0, window_);
    } else if (style == Style::post) {
      MPI_Group origins = partners(false);
      MPI_Group targets = partners(true);
      MPI_Win_post(origins, 0, window_);
      MPI_Win_start(targets, 0, window_);
      issue_own(MPI_ANY_SOURCE, false);
      MPI_Win_complete(window_);
      for (int done = 0; done == 0 && rank() % 2 == 1;) MPI_Win_test(window_, &done);
      if (rank() % 2 == 0) MPI_Win_wait(window_);
      MPI_Group_free(&origins);
      MPI_Group_free(&targets);
    } else if (style >= Style::lock_all) {
      MPI_Win_lock_all(style == Style::unchecked ? MPI_MODE_NOCHECK : 0, window_);
      issue_own(MPI_ANY_SOURCE, true);
      if (rank() % 2 == 0) MPI_Win_flush_all(window_);
      MPI_Win_unlock_all(window_);
    } else {
      const int type = style == Style::shared_locks ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;
      for (int target = 0; target < size(); ++target) {
        MPI_Win_lock(type, target, 0, window_);
        issue_own(target, true);
        if (rank() % 2 == 1) MPI_Win_flush(target, window_);
        MPI_Win_unlock(target, window_);
      }
    }
  }

  std::mt19937 random_;
  windows::Window<int> window_;
  std::vector<std::vector<int>> model_;
  std::vector<Access> accesses_;
};

int number_from_environment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : otherwise;
}

MPI_CASE(random_epochs_agree_with_the_model) {
  const int first = number_from_environment("FIRST_SEED", 0);
  for (int seed = first; seed < first + number_from_environment("SEEDS", 5); ++seed) {
    if (rank() == 0) std::printf("seed %d\n", seed);
    Trial trial(windows::kSources[seed % std::size(windows::kSources)], seed);
    for (int epoch = 0; epoch < 18; ++epoch) trial.run_epoch();
  }
}

}  // namespace window_model
