// Packing into the program's own buffers.

#include "api/c/comm.hpp"
#include "api/c/datatype.hpp"
#include "api/c/entry.hpp"
#include "datatype/external32.hpp"

namespace minimpi::c {
namespace {

// Calls `move` on the next `size` bytes of a packed buffer, and steps past them.
template <class Position, class Move>
void at_position(const void* packed, MPI_Count capacity, Position* position, std::size_t size,
                 Move move) {
  const MPI_Count start = out(position, "the position");
  if (start < 0 || start > capacity) {
    reject(MPI_ERR_ARG, "position {} is outside a packed buffer of {} bytes", start, capacity);
  }
  if (size > static_cast<std::size_t>(capacity - start)) {
    reject(MPI_ERR_TRUNCATE, "{} bytes at position {} do not fit a packed buffer of {}", size,
           start, capacity);
  }
  if (size == 0) return;
  if (packed == nullptr) reject(MPI_ERR_BUFFER, "the packed buffer is null");
  move(Bytes{displace(packed, start), size});
  *position += static_cast<Position>(size);
}

template <class Position>
void pack_native(const Payload& data, void* packed, MPI_Count capacity, Position* position,
                 const Comm& /*any*/) {
  at_position(packed, capacity, position, data.size(), [&](Bytes room) { data.read(0, room); });
}

template <class Position>
void unpack_native(const Payload& data, const void* packed, MPI_Count capacity, Position* position,
                   const Comm& /*any*/) {
  at_position(packed, capacity, position, data.size(), [&](Bytes room) { data.write(0, room); });
}

std::size_t external_size(const char* representation, const TypedBuffer& data) {
  if (const std::string_view name = to_text(representation, "the data representation");
      name != "external32") {
    reject(MPI_ERR_UNSUPPORTED_DATAREP, "the data representation is \"{}\", not \"external32\"",
           name);
  }
  return external32_size(data);
}

void pack_external(const char* representation, const TypedBuffer& data, void* packed,
                   MPI_Count capacity, MPI_Count* position) {
  at_position(packed, capacity, position, external_size(representation, data),
              [&](Bytes room) { pack_external32(data, room.data()); });
}

void unpack_external(const char* representation, const TypedBuffer& data, const void* packed,
                     MPI_Count capacity, MPI_Count* position) {
  at_position(packed, capacity, position, external_size(representation, data),
              [&](Bytes room) { unpack_external32(room.data(), data); });
}

// A buffer that is only measured.
TypedBuffer to_instances(MPI_Count count, MPI_Datatype handle) {
  const Datatype& type = to_datatype(handle);
  type.check_count(count);
  return {nullptr, count, type};
}

MPI_Count native_size(const TypedBuffer& data, const Comm& /*any*/) {
  return static_cast<MPI_Count>(data.size());
}

}  // namespace

MINIMPI_SIZED_ENTRY(MPI_Pack,
                    (const void* data, Count count, MPI_Datatype type, void* packed, Count capacity,
                     Count* position, MPI_Comm comm),
                    comm,
                    pack_native(to_payload(data, count, type), packed, capacity, position,
                                to_comm(comm)))

MINIMPI_SIZED_ENTRY(MPI_Unpack,
                    (const void* packed, Count capacity, Count* position, void* data, Count count,
                     MPI_Datatype type, MPI_Comm comm),
                    comm,
                    unpack_native(to_payload(data, count, type), packed, capacity, position,
                                  to_comm(comm)))

MINIMPI_SIZED_ENTRY(MPI_Pack_size, (Count count, MPI_Datatype type, MPI_Comm comm, Count* size),
                    comm,
                    out(size) = or_undefined<Count>(native_size(to_instances(count, type),
                                                                to_comm(comm))))

MINIMPI_SIZED_ENTRY(MPI_Pack_external,
                    (const char* representation, const void* data, Count count, MPI_Datatype type,
                     void* packed, Extent capacity, Extent* position),
                    kNoComm,
                    pack_external(representation, to_buffer(data, count, type), packed, capacity,
                                  position))

MINIMPI_SIZED_ENTRY(MPI_Unpack_external,
                    (const char* representation, const void* packed, Extent capacity,
                     Extent* position, void* data, Count count, MPI_Datatype type),
                    kNoComm,
                    unpack_external(representation, to_buffer(data, count, type), packed, capacity,
                                    position))

MINIMPI_SIZED_ENTRY(MPI_Pack_external_size,
                    (const char* representation, Count count, MPI_Datatype type, Extent* size),
                    kNoComm,
                    out(size) = static_cast<Extent>(external_size(representation,
                                                                  to_instances(count, type))))

}  // namespace minimpi::c
