# minirun has its ranks load what is in this folder. It holds nothing else.
set(folder lib/minirun/foreign)
set(c_include ${PROJECT_SOURCE_DIR}/api/c/include)
set(generator ${PROJECT_SOURCE_DIR}/api/generator)
file(GLOB_RECURSE description CONFIGURE_DEPENDS ${c_include}/*.h ${generator}/*.py)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_custom_target(minimpi_foreign)

set(conversions abi.cpp arguments.cpp callbacks.cpp constants.cpp fortran_helpers.cpp handles.cpp
                split_types.cpp statuses.cpp ../fortran/arguments.cpp ../fortran/callbacks.cpp
                ../fortran/removed.cpp ../fortran/strings.cpp)
set(sections ../fortran/datatype_cache.cpp ../fortran/section.cpp ../fortran/strides.cpp)

# foreign_library(<abi> <version> <name>...): libmpi.so.<version>, with C's calls and Fortran's. The
# names are those of the other libraries that it stands for.
function(foreign_library abi version)
  set(target mpi_${abi})
  set(written ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  set(entries ${written}/frequent_entries.cpp ${written}/entries.cpp)
  string(COMPARE EQUAL ${abi} mpich is_mpich)
  # MPICH's mpi_f08 passes buffers as gfortran's descriptors, which only its header describes.
  if(is_mpich AND MINIMPI_HAS_FORTRAN AND CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    set(descriptors descriptors)
    list(APPEND conversions ${sections})
  endif()

  add_custom_command(
    OUTPUT ${abi}.stamp DEPENDS ${description} VERBATIM
    BYPRODUCTS ${entries} ${written}/names.ld
    COMMAND Python3::Interpreter -B ${generator}/write_foreign.py ${c_include} ${written} ${abi}
            ${descriptors}
    COMMAND ${CMAKE_COMMAND} -E touch ${abi}.stamp
    COMMENT "Generating the entries of ${target}")
  add_custom_target(${target}_generated DEPENDS ${abi}.stamp)

  # Only this part is for clang-tidy.
  add_library(${target}_conversions OBJECT ${conversions} ${abi}.cpp)
  set_target_properties(${target}_conversions PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_library(${target} SHARED ${entries} $<TARGET_OBJECTS:${target}_conversions>)
  add_dependencies(${target} ${target}_generated)
  add_dependencies(minimpi_foreign ${target})
  foreach(part ${target}_conversions ${target})
    target_include_directories(${part} PRIVATE ${PROJECT_SOURCE_DIR} ${c_include})
    target_include_directories(${part} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/../fortran/compiler)
    target_compile_definitions(${part} PRIVATE MINIMPI_IS_MPICH=${is_mpich})
    target_compile_options(${part} PRIVATE "SHELL:-include api/foreign/abi.hpp")
  endforeach()
  # The other entries are short and many: more optimisation would only slow the build.
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    set_source_files_properties(${written}/entries.cpp PROPERTIES COMPILE_OPTIONS "-Og;-fno-inline")
  endif()
  target_compile_options(${target} PRIVATE -fno-exceptions -Wno-unused-parameter)
  target_link_libraries(${target} PRIVATE mpi_abi ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE ${written}/names.ld LINKER:-z,nodelete
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME mpi SUFFIX .so.${version} INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON
    LINK_DEPENDS "${written}/names.ld;${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    LINK_DEPENDS_NO_SHARED ON EXPORT_COMPILE_COMMANDS OFF)
  install(TARGETS ${target} LIBRARY DESTINATION ${folder})

  foreach(name ${ARGN})
    set(link ${PROJECT_BINARY_DIR}/${folder}/lib${name})
    file(CREATE_LINK libmpi.so.${version} ${link} SYMBOLIC)
    install(FILES ${link} DESTINATION ${folder})
  endforeach()
endfunction()

# After MPICH's own names come Debian's, and those of MVAPICH from conda-forge.
foreign_library(mpich 12 mpifort.so.12 mpicxx.so.12 mpich.so.12 mpichfort.so.12 mpichcxx.so.12
                mpi.so.0 mpifort.so.0 mpicxx.so.0)
foreign_library(open_mpi 40 mpi_mpifh.so.40 mpi_usempi.so.40 mpi_usempi_ignore_tkr.so.40
                mpi_usempif08.so.40 mpi_cxx.so.40)

add_library(minimpi_auditor MODULE auditor.c)
set_target_properties(minimpi_auditor PROPERTIES PREFIX "" OUTPUT_NAME minimpi-auditor)
target_compile_definitions(minimpi_auditor PRIVATE MINIMPI_AUDITOR_NAME="minimpi-auditor.so")
target_compile_options(minimpi_auditor PRIVATE -ffreestanding -fno-stack-protector)
target_link_options(minimpi_auditor PRIVATE -nostdlib LINKER:--no-undefined)
add_dependencies(minimpi_foreign minimpi_auditor)
install(TARGETS minimpi_auditor LIBRARY DESTINATION ${folder})
