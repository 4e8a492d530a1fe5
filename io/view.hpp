#pragma once

#include <cstddef>

#include "datatype/datatype.hpp"
#include "datatype/plan/plan.hpp"

namespace minimpi::io {

// An *offset* counts all the bytes of a file. A *position* counts only those that a view shows.
using Offset = std::size_t;
using Position = std::size_t;

inline constexpr Offset kMaxOffset = kAnyCount;

// The offsets from `begin` up to `end`.
struct Range {
  std::size_t size() const { return end - begin; }
  bool empty() const { return begin >= end; }
  bool overlaps(const Range& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }

  Offset begin = 0;
  Offset end = 0;
};

// Where each run of a type begins: after the end of the one before it, within it, or before it. The
// worst case holds for the whole type.
enum class RunOrder : std::uint8_t { ascending, overlapping, descending };

RunOrder order_of_runs(const Datatype& type);

// The bytes of a file that one rank sees: instances of a filetype, end to end from a displacement.
//
//   file      . . . A B . . C D . . E F . .      displacement 3, filetype [x x . .]
//   position        0 1     2 3     4 5
//
// It is to a file what a datatype is to memory, so the type's plan answers every question, and no
// list of the runs is ever made.
class View {
 public:
  // Shows every byte.
  View() : View(0, TypeRef(predefined(Predefined::byte))) {}
  View(Offset displacement, TypeRef filetype);

  bool empty() const { return filetype_->size() == 0; }
  bool has_holes() const { return plan_ != nullptr; }
  // Within one instance of the filetype.
  RunOrder order() const { return order_; }
  // Whether later positions always lie later in the file, from one instance to the next as well.
  bool ascending() const { return ascending_; }

  // Throws unless all these positions lie between offset 0 and kMaxOffset. The rest trust that.
  void check(Position position, std::size_t size) const;

  // The rest of the run that holds this position, and any evenly spaced ones that follow.
  StridedSegments runs_at(Position position) const;
  Offset offset_of(Position position) const { return runs_at(position).offset; }
  // A range that holds all these positions. It is the least such, if the view is ascending.
  Range hull(Position position, std::size_t size) const;
  // About how many runs so many bytes make.
  std::size_t count_runs(std::size_t size) const;
  // How many of these positions come before the first that lies at `limit` or past it.
  std::size_t count_before(Offset limit, Position position, std::size_t size) const;
  // The first position that lies at `limit` or past it.
  Position first_from(Offset limit) const;

  // These copy between packed bytes and memory that mirrors the file, as a mapping does: offset n
  // is at `mirror` + n. They touch no hole, and need a view that has some.
  void gather(const std::byte* mirror, Position position, Bytes out) const {
    plan_->pack(displace(mirror, displacement_), position, out);
  }
  void scatter(std::byte* mirror, Position position, ConstBytes in) const {
    plan_->unpack(displace(mirror, displacement_), position, in);
  }

 private:
  std::int64_t displacement_;
  TypeRef filetype_;
  const Plan* plan_;  // null if there are no holes
  RunOrder order_;
  bool ascending_;
};

}  // namespace minimpi::io
