// An average that cannot overflow, on P ranks:
//
//   1. divide each element by Q, the least power of two that is P or more
//   2. add the quotients up; no sum of P of them exceeds the largest element
//   3. divide by P / Q
//
// The first step is exact, so the result is that of adding and then dividing by P, had there been
// room for the sum. Numbers of 16 bits go through all three as floats, and so are rounded just
// once.
#include "collectives/average.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "collectives/context.hpp"
#include "collectives/ops/kernel.hpp"
#include "runtime/error.hpp"

namespace minimpi {
namespace {

// A complex number is averaged as its two parts.
Predefined part_of(Predefined number) {
  if (number == Predefined::cxx_float_complex) return Predefined::c_float;
  return number == Predefined::cxx_double_complex ? Predefined::c_double : number;
}

// out = in / divisor. Either may be scattered in memory, so it goes in pieces that fit the cache.
void divide_payload(const Division& division, const Payload& out, const Payload& in,
                    double divisor) {
  constexpr std::size_t kPiece = 512;
  using Stage = std::array<std::byte, kPiece * sizeof(long double)>;
  Stage in_stage;
  Stage out_stage;
  const std::size_t total = in.size() / division.in_size;
  for (std::size_t done = 0; done < total; done += kPiece) {
    const std::size_t count = std::min(kPiece, total - done);
    const Payload from = in.slice(done * division.in_size, count * division.in_size);
    const Payload to = out.slice(done * division.out_size, count * division.out_size);
    if (!from.contiguous()) from.read(0, {in_stage.data(), from.size()});
    division(to.contiguous() ? to.data() : out_stage.data(),
             from.contiguous() ? from.data() : in_stage.data(), count, divisor);
    if (!to.contiguous()) to.write(0, {out_stage.data(), to.size()});
  }
}

}  // namespace

Predefined summed_as(Predefined number, Collective collective) {
  if (collective == Collective::scan || collective == Collective::exscan) {
    fail(Fault::invalid_op, "a scan cannot take an average");
  }
  const Predefined part = part_of(number);
  const Division& division = best_kernels().averaging(facts_of(part).kind).before_sum;
  if (division.elements == nullptr) {
    fail(Fault::invalid_op, "an average needs floating-point numbers, not {}",
         facts_of(number).name);
  }
  return division.in_size == division.out_size ? part : Predefined::c_float;
}

Task average_of(Context& ctx, const Call& call, Predefined number) {
  const auto& [before_sum, after_sum] = best_kernels().averaging(facts_of(part_of(number)).kind);
  const std::size_t growth = before_sum.out_size / before_sum.in_size;
  const Payload input = call.input();
  const double power = std::bit_ceil(static_cast<unsigned>(ctx.size()));

  // Where it can, all three steps work in the output.
  const bool has_whole_result = call.kind == Collective::allreduce ||
                                (call.kind == Collective::reduce && ctx.rank() == call.root);
  const bool in_output = has_whole_result && growth == 1;
  const Scratch own_quotients(ctx, in_output ? 0 : growth * input.size());
  const Scratch own_sums(ctx, has_whole_result ? 0 : growth * call.recv.size());
  std::vector<std::size_t> bounds;
  for (const std::size_t bound : call.bounds) bounds.push_back(growth * bound);

  Call sum = call;
  sum.in_place = has_whole_result;
  sum.send = in_output ? call.recv : Payload(own_quotients);
  sum.recv = has_whole_result ? sum.send : Payload(own_sums);
  sum.bounds = bounds;

  divide_payload(before_sum, sum.send, input, power);
  const Task adding = delegate(ctx, sum);
  co_await adding;
  if (!in_output || power != ctx.size()) {
    divide_payload(after_sum, call.recv, sum.recv, ctx.size() / power);
  }
}

}  // namespace minimpi
