#include "datatype/cursor.hpp"

#include "datatype/plan/plan.hpp"

namespace minimpi {

std::size_t Cursor::segments(std::span<Bytes> out) {
  const Plan& plan = buffer_.type->plan();
  std::size_t listed = 0;
  while (remaining() != 0) {
    const Segment run = plan.locate(position_);
    std::byte* start = displace(buffer_.address, run.offset);
    const std::size_t size = std::min(run.size, remaining());
    if (listed != 0 && displace(out[listed - 1].data(), std::ssize(out[listed - 1])) == start) {
      out[listed - 1] = {out[listed - 1].data(), out[listed - 1].size() + size};
    } else if (listed < out.size()) {
      out[listed++] = {start, size};
    } else {
      break;
    }
    position_ += size;
  }
  return listed;
}

}  // namespace minimpi
