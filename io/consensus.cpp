#include "io/consensus.hpp"

#include "collectives/execution.hpp"
#include "collectives/ops/reducer.hpp"
#include "io/error.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::io {
namespace {

constexpr int kBadArgument = INT32_MAX;  // no errno

}  // namespace

Call greatest_of(const Payload& numbers) {
  const Reducer* maximum =
      &lasting([] { return Reducer(Builtin::max, predefined(Predefined::int64)); });
  return {.kind = Collective::allreduce, .in_place = true, .recv = numbers, .reducer = maximum};
}

void Failure::note(const std::exception_ptr& error, Rank rank) {
  if (!error) return;
  std::int64_t cause = kBadArgument;
  try {
    std::rethrow_exception(error);
  } catch (const FileError& failed) {
    cause = failed.cause();
  } catch (const std::bad_alloc&) {
    cause = ENOMEM;
  } catch (const std::exception&) {
  }
  code_ = cause << 32 | rank;
}

void Failure::raise(const std::exception_ptr& own, std::string_view action,
                    std::string_view path) const {
  if (own) std::rethrow_exception(own);
  if (code_ == 0) return;
  const auto cause = static_cast<int>(code_ >> 32);
  const auto rank = static_cast<Rank>(code_);
  if (cause != kBadArgument)
    throw FileError(cause, action, fmt::format("{} on rank {}", path, rank));
  throw Error(Fault::invalid_argument,
              cannot(action, path, fmt::format("rank {} gave a bad argument", rank)));
}

void Consensus::reach(Team& team, const std::exception_ptr& error, std::string_view action,
                      std::string_view path) {
  failure.note(error, team.comm().rank());
  run(team, greatest_of({this, sizeof *this}));
  failure.raise(error, action, path);
  if (argument != -negated_argument) {
    throw ArgumentMismatch(cannot(action, path, "the ranks gave different arguments"));
  }
}

void abstain(Team& team) {
  Consensus consensus;
  consensus.failure.note(std::make_exception_ptr(std::exception()), team.comm().rank());
  run(team, greatest_of({&consensus, sizeof consensus}));
}

}  // namespace minimpi::io
