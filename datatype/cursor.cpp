#include "datatype/cursor.hpp"

#include "datatype/plan/plan.hpp"

namespace minimpi {

Payload Cursor::take(std::size_t most) {
  const Payload part = buffer_.payload().slice(position_, std::min(most, remaining()));
  position_ += part.size();
  return part;
}

std::size_t Cursor::pack(Bytes out) {
  const Payload part = take(out.size());
  part.read(0, out.first(part.size()));
  return part.size();
}

std::size_t Cursor::unpack(ConstBytes in) {
  const Payload part = take(in.size());
  part.write(0, in.first(part.size()));
  return part.size();
}

std::size_t Cursor::copy_to(Cursor& to) {
  const Payload part = take(to.remaining());
  copy(part, to.take(part.size()));
  return part.size();
}

std::size_t Cursor::segments(std::span<Bytes> out) {
  const Plan& plan = plan_of(*buffer_.type);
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
