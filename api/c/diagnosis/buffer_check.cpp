#include "api/c/diagnosis/buffer_check.hpp"

#include <array>

#include "api/c/diagnosis/message_check.hpp"
#include "datatype/cursor.hpp"
#include "runtime/os/memory_blocks.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {

void check_length(const TypedBuffer& buffer, Origin origin) {
  // One instance of a derived type may rightly span several variables.
  const bool is_array = buffer.type->is_predefined() || buffer.count > 1;
  if (!is_array || !buffer.contiguous() || buffer.size() == 0) return;
  // Looking is slow, so each line of the program gets only so many looks, at different buffers.
  constexpr std::size_t kMostLooks = 64;
  using Looks = std::vector<std::pair<const std::byte*, std::size_t>>;
  Looks& looks = lasting([] { return std::map<Origin, Looks>(); })[origin];
  const Looks::value_type look{buffer.payload().data(), buffer.size()};
  if (looks.size() == kMostLooks || std::ranges::find(looks, look) != looks.end()) return;
  if (const auto block = lasting([] { return os::MemoryBlocks(); }).around(look.first)) {
    const std::size_t room = block->end - number_of(look.first);
    if (room < buffer.size()) {
      reject(MPI_ERR_BUFFER,
             "the buffer is too short for {}: that takes {} bytes, and {} ends after {}",
             describe_data(signature_of(*buffer.type, buffer.size()), buffer.size()), buffer.size(),
             block->description, room);
    }
  }
  looks.push_back(look);
}

std::vector<Bytes> first_runs_of(const TypedBuffer& buffer) {
  constexpr std::size_t kMostRuns = 1024;
  if (buffer.size() == 0) return {};
  if (buffer.contiguous()) return {Bytes(buffer.payload().data(), buffer.size())};
  std::vector<Bytes> runs(kMostRuns);
  runs.resize(Cursor(buffer).segments(runs));
  return runs;
}

struct BufferInUse::Runs {
  const Run* overlapping(Bytes bytes) const {
    const std::uintptr_t begin = number_of(bytes.data());
    for (auto each = by_address.lower_bound(begin - std::min(begin, longest));
         each != by_address.end() && each->first < begin + bytes.size(); ++each) {
      if (each->first + each->second.size > begin) return &each->second;
    }
    return nullptr;
  }

  RunsByAddress by_address;
  std::uintptr_t longest = 0;  // so no run that begins further back can reach an address
};

BufferInUse::Runs& BufferInUse::runs_for(Access access) {
  return lasting([] { return std::array<Runs, 2>(); })[static_cast<std::size_t>(access)];
}

BufferInUse::BufferInUse(const TypedBuffer& buffer, Access access, Origin origin)
    : access_(access) {
  const std::vector<Bytes> runs = first_runs_of(buffer);
  for (const Access other : {Access::write, Access::read}) {
    if (access == Access::read && other == Access::read) continue;
    for (const Bytes run : runs) {
      const Run* used = runs_for(other).overlapping(run);
      if (used == nullptr) continue;
      reject(MPI_ERR_BUFFER, "the {} buffer overlaps one that the call at {} is still {}",
             access == Access::read ? "send" : "receive", line_of(used->origin),
             other == Access::read ? "sending from" : "receiving into");
    }
  }
  Runs& alike = runs_for(access);
  for (const Bytes run : runs) {
    entries_.push_back(alike.by_address.emplace(number_of(run.data()), Run{run.size(), origin}));
    alike.longest = std::max(alike.longest, run.size());
  }
}

BufferInUse::~BufferInUse() {
  Runs& alike = runs_for(access_);
  for (const RunsByAddress::iterator entry : entries_) alike.by_address.erase(entry);
  if (alike.by_address.empty()) alike.longest = 0;
}

}  // namespace minimpi::c
