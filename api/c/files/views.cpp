// Views, and the pointers that move through them.

#include "api/c/datatype.hpp"
#include "api/c/entry.hpp"
#include "api/c/files/file.hpp"
#include "api/c/info.hpp"
#include "datatype/constructors.hpp"

namespace minimpi::c {
namespace {

TypeRef to_committed_type(MPI_Datatype handle) {
  const Datatype& type = to_datatype(handle);
  type.check_count(0);
  return TypeRef(type);
}

void set_file_view(OpenFile& open, MPI_Offset displacement, MPI_Datatype etype,
                   MPI_Datatype filetype, const char* representation, MPI_Info info) {
  const bool sequential = (open.mode & MPI_MODE_SEQUENTIAL) != 0;
  auto [recipe, hints] = convert_together(open.file.team(), [&] {
    if (sequential != (displacement == MPI_DISPLACEMENT_CURRENT)) {
      reject(MPI_ERR_ARG, "MPI_DISPLACEMENT_CURRENT and MPI_MODE_SEQUENTIAL go only together");
    }
    if (!sequential && displacement < 0) {
      reject(MPI_ERR_ARG, "the displacement {} is negative", displacement);
    }
    return std::pair(
        io::ViewRecipe{static_cast<io::Offset>(displacement), to_committed_type(etype),
                       to_committed_type(filetype),
                       to_representation(to_text(representation, "the representation"))},
        to_hints(info));
  });
  if (sequential) recipe.displacement = open.file.settled_shared_offset();
  open.file.set_view(std::move(recipe), hints);
  open.representation = representation;
}

// The program frees what it gets, unless that is predefined.
MPI_Datatype publish_copy(const TypeRef& type) {
  return publish(type->is_predefined() ? type : make_dup(*type));
}

void get_file_view(const OpenFile& open, MPI_Offset& displacement, MPI_Datatype& etype,
                   MPI_Datatype& filetype, char* representation) {
  const io::ViewRecipe& recipe = open.file.view_recipe();
  write_text(open.representation, representation, MPI_MAX_DATAREP_STRING);
  displacement = static_cast<MPI_Offset>(recipe.displacement);
  etype = publish_copy(recipe.etype);
  filetype = publish_copy(recipe.filetype);
}

MPI_Count extent_in_file(const io::File& file, const Datatype& type) {
  const io::Representation* representation = file.view_recipe().representation;
  return representation != nullptr ? representation->stored_type(type)->extent() : type.extent();
}

io::Whence to_whence(int whence) {
  if (whence == MPI_SEEK_SET) return io::Whence::start;
  if (whence == MPI_SEEK_CUR) return io::Whence::current;
  if (whence == MPI_SEEK_END) return io::Whence::end;
  reject(MPI_ERR_ARG, "{} is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
}

io::File& to_seekable_file(MPI_File handle) {
  OpenFile& open = to_file(handle);
  open.require_random_access();
  return open.file;
}

void seek_shared(io::File& file, MPI_Offset offset, int whence) {
  file.seek_shared(offset, convert_together(file.team(), [&] { return to_whence(whence); }));
}

}  // namespace

MINIMPI_ENTRY(MPI_File_set_view,
              (MPI_File file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
               const char* representation, MPI_Info info),
              file,
              set_file_view(to_file(file), displacement, etype, filetype, representation, info))
MINIMPI_ENTRY(MPI_File_get_view,
              (MPI_File file, MPI_Offset* displacement, MPI_Datatype* etype, MPI_Datatype* filetype,
               char* representation),
              file,
              get_file_view(to_file(file), out(displacement), out(etype), out(filetype),
                            representation))
MINIMPI_SIZED_ENTRY(MPI_File_get_type_extent, (MPI_File file, MPI_Datatype type, Extent* extent),
                    file, out(extent) = extent_in_file(to_file(file).file, to_datatype(type)))
MINIMPI_ENTRY(MPI_File_get_byte_offset, (MPI_File file, MPI_Offset offset, MPI_Offset* bytes), file,
              out(bytes) = to_file(file).file.offset_of(offset))

MINIMPI_ENTRY(MPI_File_seek, (MPI_File file, MPI_Offset offset, int whence), file,
              to_seekable_file(file).seek(offset, to_whence(whence)))
MINIMPI_ENTRY(MPI_File_get_position, (MPI_File file, MPI_Offset* offset), file,
              out(offset) = to_seekable_file(file).pointer())
MINIMPI_ENTRY(MPI_File_seek_shared, (MPI_File file, MPI_Offset offset, int whence), file,
              seek_shared(to_seekable_file(file), offset, whence))
MINIMPI_ENTRY(MPI_File_get_position_shared, (MPI_File file, MPI_Offset* offset), file,
              out(offset) = to_file(file).file.shared_pointer())

}  // namespace minimpi::c
