#pragma once

#include <deque>
#include <map>
#include <utility>

#include "api/c/comm.hpp"
#include "api/c/diagnosis/buffer_check.hpp"
#include "collectives/call.hpp"
#include "datatype/datatype.hpp"

namespace minimpi::c {

// Under the `check` setting a collective begins with a comparison: each rank tells every other
// which call it makes and what it is about to send it, and fails if that is not what it expects.
class CollectiveCheck {
 public:
  enum class Form : std::uint8_t { blocking, nonblocking, persistent };

  // Remembers the type of one of the call's buffers.
  void note(const TypedBuffer& buffer);
  // A call that compares, and then makes `call`, which must stay in place.
  const minimpi::Call& wrap(const Comm& comm, const minimpi::Call& call, Form form);

  // The program learns that the call is done, and may use its buffers again.
  void complete() { in_use_.clear(); }

  const Origin origin = current_origin();
  MPI_Op op = MPI_OP_NULL;

 private:
  struct Data {
    std::uint64_t bytes = 0;
    std::uint64_t signature = 0;
    bool known = false;
  };
  struct Statement;

  static Task compare_then_run(Context& ctx, const minimpi::Call& outer);
  void check_buffers();
  Statement statement_for(Rank own, Rank peer) const;
  Data sent(Rank own, Rank peer) const;
  Data expected(Rank own, Rank peer) const;
  Data part(const Payload& whole, std::size_t parts = 1) const;
  void compare(Context& ctx, Rank peer, const Statement& theirs) const;

  std::map<std::pair<const std::byte*, std::size_t>, TypedBuffer> buffers_;
  std::deque<BufferInUse> in_use_;
  const Comm* comm_ = nullptr;
  const minimpi::Call* call_ = nullptr;
  Form form_ = Form::blocking;
  minimpi::Call outer_;
};

}  // namespace minimpi::c
