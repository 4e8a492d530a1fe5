#include "io/run_list.hpp"

#include <bit>
#include <cstring>
#include <string>

namespace minimpi::io {

RunList::RunList(const View& view, Position position, std::size_t size, Offset origin) {
  for (std::size_t done = 0; done < size;) {
    const StridedSegments runs = view.runs_at(position + done);
    const std::size_t length = std::min(runs.size, size - done);
    const std::size_t count = std::min(runs.count, (size - done) / length);
    done += count * length;
    const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
    entries.push_back({narrow(runs.offset - origin), narrow(length),
                       narrow(count > 1 ? runs.stride : length), narrow(count), narrow(done)});
  }
}

std::size_t RunList::count_before(std::size_t limit) const {
  const auto after = std::ranges::lower_bound(entries, limit, {}, &Entry::offset);
  if (after == entries.begin()) return 0;
  const Entry& last = *std::prev(after);
  const std::size_t reach = limit - last.offset;
  const std::size_t whole_runs = reach / last.stride;
  if (whole_runs >= last.count) return last.packed_end;
  return last.packed_end - (last.count - whole_runs) * last.size +
         std::min<std::size_t>(reach % last.stride, last.size);
}

void RunList::pack(const std::byte* base, std::size_t offset, Bytes out) const {
  copy(true, const_cast<std::byte*>(base), offset, out);
}

void RunList::unpack(std::byte* base, std::size_t offset, ConstBytes in) const {
  copy(false, base, offset, {const_cast<std::byte*>(in.data()), in.size()});
}

void RunList::copy(bool packing, std::byte* base, std::size_t offset, Bytes packed) const {
  static const Kernels& kernels = kernels_for(best_instruction_set());
  auto entry = std::ranges::upper_bound(entries, offset, {}, &Entry::packed_end);
  while (!packed.empty()) {
    const std::size_t within = offset - (entry->packed_end - entry->count * entry->size);
    const std::size_t run = within / entry->size;
    const std::size_t skipped = within % entry->size;
    // Either part of one run, or as many whole ones as there is room for.
    const std::size_t size = std::min(entry->size - skipped, packed.size());
    const std::size_t count = skipped != 0 ? 1 : std::min(entry->count - run, packed.size() / size);
    const Strided runs{base + entry->offset + run * entry->stride + skipped, entry->stride};
    const Strided message{packed.data(), static_cast<std::ptrdiff_t>(size)};
    kernels.for_size(size).strided(packing ? message : runs, packing ? runs : message, count, size);
    offset += count * size;
    packed = packed.subspan(count * size);
    if (offset == entry->packed_end) ++entry;
  }
}

Range hull_of(std::span<const RunList* const> lists) {
  Range hull{kMaxOffset, 0};
  for (const RunList* list : lists) {
    const RunList::Entry& last = list->entries.back();
    hull.begin = std::min<Offset>(hull.begin, list->entries.front().offset);
    hull.end = std::max<Offset>(hull.end, last.offset + (last.count - 1) * last.stride + last.size);
  }
  return hull;
}

// Adding up sizes would not do: an overlap in one place could hide a hole in another. So it marks
// cells, of the greatest power of two that all the runs are aligned to.
std::vector<Range> covered_ranges(std::span<const RunList* const> lists) {
  std::uint32_t all_bits = 0;
  for (const RunList* list : lists) {
    for (const RunList::Entry& entry : list->entries)
      all_bits |= entry.offset | entry.size | entry.stride;
  }
  const int shift = std::countr_zero(all_bits);
  std::string cells(hull_of(lists).end >> shift, 0);
  for (const RunList* list : lists) {
    for (const RunList::Entry& entry : list->entries) {
      char* const first = &cells[entry.offset >> shift];
      const std::size_t size = entry.size >> shift;
      const std::size_t stride = entry.stride >> shift;
      for (std::size_t run = 0, count = entry.count; run < count; ++run) {
        first[run * stride] = 1;
        if (size > 1) std::memset(first + run * stride, 1, size);
      }
    }
  }
  std::vector<Range> ranges;
  for (std::size_t first = cells.find('\1'); first != std::string::npos;) {
    const std::size_t last = std::min(cells.find('\0', first), cells.size());
    ranges.push_back({first << shift, last << shift});
    first = cells.find('\1', last);
  }
  return ranges;
}

}  // namespace minimpi::io
