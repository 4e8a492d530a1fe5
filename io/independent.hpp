#pragma once

#include "io/file_mapping.hpp"

namespace minimpi::io {

// What one rank moves in one call: its data, and where that lies in the file.
struct Portion {
  Range hull() const { return view.hull(position, data.size()); }

  const View& view;
  Position position;
  Payload data;
  bool writing;
};

// Moves a portion with no help from other ranks, and returns how many bytes it moved: fewer only if
// a read meets the end of the file. It uses nothing of the runtime, so any thread may call it.
std::size_t move_independently(PosixFile& file, FileMapping& mapping, const Portion& portion);

}  // namespace minimpi::io
