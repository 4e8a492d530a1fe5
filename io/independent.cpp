// A view with holes cuts the data into runs. The usual way to write many short ones is to read
// their whole range, fill them in and write it back. That undoes whatever another rank has put in
// the holes meanwhile, unless every writer takes locks. Here no hole is ever written:
//
// - Few or distant runs take a call each. A long one is written through a mapping if it is cached.
// - Dense runs in a local file are copied through a mapping.
// - Dense runs elsewhere are picked out of one read of their range, and written with a call each.

#include "io/independent.hpp"

#include <memory>

namespace minimpi::io {
namespace {

// The size of a buffer that data passes through.
constexpr std::size_t kStagingBytes = std::size_t{1} << 20;

// Moves packed bytes to or from the positions of a view. Each method returns how many.
class PackedMover {
 public:
  PackedMover(PosixFile& file, FileMapping& mapping, const Portion& portion)
      : file_(file), mapping_(mapping), view_(portion.view), writing_(portion.writing) {}

  std::size_t move(Position position, Bytes bytes) const {
    if (!view_.has_holes() || !view_.ascending()) return run_by_run(position, bytes);
    return in_ranges(FileMapping::kLongestRange, position, bytes, &PackedMover::move_range);
  }

 private:
  using Method = std::size_t (PackedMover::*)(const Range&, Position, Bytes) const;

  // Cuts the bytes so that no part's hull is longer than `longest`.
  std::size_t in_ranges(std::size_t longest, Position position, Bytes bytes, Method method) const {
    std::size_t done = 0;
    while (done < bytes.size()) {
      const Position next = position + done;
      const Offset limit = view_.offset_of(next) + longest;
      const Bytes part = bytes.subspan(done, view_.count_before(limit, next, bytes.size() - done));
      const std::size_t moved = (this->*method)(view_.hull(next, part.size()), next, part);
      done += moved;
      if (moved < part.size()) break;
    }
    return done;
  }

  std::size_t move_range(const Range& hull, Position position, Bytes bytes) const {
    const std::size_t runs = view_.count_runs(bytes.size());
    if (!FileMapping::are_dense(runs, hull)) return run_by_run(position, bytes);
    if (writing_) {
      const auto scatter = [&](std::byte* mirror) { view_.scatter(mirror, position, bytes); };
      if (!mapping_.try_write(hull, runs, bytes.back(), scatter)) run_by_run(position, bytes);
      return bytes.size();
    }
    const auto gather = [&](std::byte* mirror) { view_.gather(mirror, position, bytes); };
    if (mapping_.try_read(hull, gather)) return bytes.size();
    return in_ranges(kStagingBytes, position, bytes, &PackedMover::read_with_holes);
  }

  std::size_t read_with_holes(const Range& hull, Position position, Bytes bytes) const {
    const auto copy = std::make_unique_for_overwrite<std::byte[]>(hull.size());
    const Offset end = hull.begin + file_.read(hull.begin, {copy.get(), hull.size()});
    const std::size_t found = view_.count_before(end, position, bytes.size());
    view_.gather(displace(copy.get(), -static_cast<std::int64_t>(hull.begin)), position,
                 bytes.first(found));
    return found;
  }

  std::size_t run_by_run(Position position, Bytes bytes) const {
    std::size_t done = 0;
    while (done < bytes.size()) {
      const Segment run = view_.runs_at(position + done);
      const Bytes part = bytes.subspan(done, std::min(run.size, bytes.size() - done));
      if (writing_) {
        write_run(run.offset, part);
      } else if (const std::size_t found = file_.read(run.offset, part); found < part.size()) {
        return done + found;
      }
      done += part.size();
    }
    return done;
  }

  void write_run(Offset offset, ConstBytes run) const {
    constexpr std::size_t kLongRun = std::size_t{256} << 10;
    while (run.size() >= kLongRun) {
      const ConstBytes part = run.first(std::min(run.size(), FileMapping::kLongestRange));
      const Range range{offset, offset + part.size()};
      const auto copy = [&](std::byte* mirror) {
        std::memcpy(displace(mirror, offset), part.data(), part.size());
      };
      if (!mapping_.is_cached(range) || !mapping_.try_write(range, 1, part.back(), copy)) break;
      offset = range.end;
      run = run.subspan(part.size());
    }
    if (!run.empty()) file_.write(offset, run);
  }

  PosixFile& file_;
  FileMapping& mapping_;
  const View& view_;
  bool writing_;
};

}  // namespace

std::size_t move_independently(PosixFile& file, FileMapping& mapping, const Portion& portion) {
  const PackedMover mover(file, mapping, portion);
  const Payload& data = portion.data;
  if (data.contiguous()) return mover.move(portion.position, {data.data(), data.size()});

  const auto staging =
      std::make_unique_for_overwrite<std::byte[]>(std::min(kStagingBytes, data.size()));
  std::size_t done = 0;
  while (done < data.size()) {
    const Bytes part{staging.get(), std::min(kStagingBytes, data.size() - done)};
    if (portion.writing) data.read(done, part);
    const std::size_t moved = mover.move(portion.position + done, part);
    if (!portion.writing) data.write(done, part.first(moved));
    done += moved;
    if (moved < part.size()) break;
  }
  return done;
}

}  // namespace minimpi::io
