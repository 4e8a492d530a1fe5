#pragma once

#include <vector>

#include "api/c/diagnosis/origins.hpp"
#include "rma/window.hpp"

namespace minimpi::c {

// Under the `check` setting, warns of two accesses between the same fences whose order decides the
// result. Each origin lists its accesses, and at the fence each target compares those aimed at it.
class ConflictCheck {
 public:
  enum class Kind : std::uint64_t { put, get, accumulate, atomic_get };

  void note(const rma::Window& window, const rma::Place& place, std::size_t bytes, Kind kind);
  // A collective.
  void at_fence(rma::Window& window);

 private:
  struct Access {
    std::uintptr_t begin;  // bytes from the start of the target's memory
    std::uintptr_t end;
    Kind kind;
    std::int64_t rank;
    PortableOrigin origin;
  };

  std::vector<Access> exchange(rma::Window& window);

  std::vector<std::vector<Access>> by_target_;
};

}  // namespace minimpi::c
