#pragma once

#include <atomic>

#include "datatype/datatype.hpp"

namespace minimpi {

// Moves a small type's data straight from its description. Many types are made, used once and
// freed, and compiling a plan would cost them more than it saves. Once the interpreter has spent
// about as long as compiling takes, it hands all further work to the plan.
class Interpreter final : public Layout {
 public:
  // How many runs it copies in its whole life.
  static constexpr std::int64_t kMostRuns = 64;

  explicit Interpreter(const Datatype& type) : type_(type) {}

  void pack(const std::byte* base, std::size_t offset, Bytes out) const override;
  void unpack(std::byte* base, std::size_t offset, ConstBytes in) const override;
  bool copy_alike(const std::byte* from, std::byte* to, std::size_t size) const override;

 private:
  std::int64_t instances_to_interpret(std::size_t offset, std::size_t size) const;

  const Datatype& type_;
  mutable std::atomic<std::int64_t> runs_left_ = kMostRuns;
};

}  // namespace minimpi
