#pragma once

#include <exception>
#include <string_view>

#include "collectives/call.hpp"
#include "io/hints.hpp"

// How the ranks of a file come to one outcome: each puts in some 64-bit numbers, and all get the
// greatest of each. So no rank goes on waiting for one that has failed.
namespace minimpi::io {

// The allreduce for that, in place, on a struct of such numbers.
Call greatest_of(const Payload& numbers);

// An error, as one such number. It holds the errno and the rank, and is 0 for none.
class Failure {
 public:
  // Notes this rank's error, if it has one. Any but a FileError counts as a bad argument.
  void note(const std::exception_ptr& error, Rank rank);
  // Once combined, throws this rank's own error, or else one like that of another rank.
  void raise(const std::exception_ptr& own, std::string_view action, std::string_view path) const;

  explicit operator bool() const { return code_ != 0; }

 private:
  std::int64_t code_ = 0;
};

// What the ranks combine in each collective call that moves no data.
struct Consensus {
  // Notes an argument that all ranks must give alike. It must not be negative.
  void require_same(std::int64_t value) {
    argument = value;
    negated_argument = -value;
  }

  // Combines with the other ranks. Throws on all of them if `error` is set on any.
  void reach(Team& team, const std::exception_ptr& error, std::string_view action,
             std::string_view path);

  Failure failure;
  std::int64_t argument = 0;
  std::int64_t negated_argument = 0;
  Hints hints;
  std::int64_t file_size = 0;
  std::int64_t block_size = 0;
  // These hold for all ranks if they hold for one.
  std::int64_t remote = false;
  std::int64_t view_has_holes = false;
  std::int64_t view_not_ascending = false;
};

// Stands in for such a call on a rank whose arguments were bad, so that the others fail as well.
void abstain(Team& team);

}  // namespace minimpi::io
