set(c_include ${PROJECT_SOURCE_DIR}/api/c/include)
set(generator ${PROJECT_SOURCE_DIR}/api/generator)
set(include ${PROJECT_BINARY_DIR}/include)
set(written ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The generator touches only the files that change, so a stamp says when it last ran.
file(GLOB_RECURSE description CONFIGURE_DEPENDS ${c_include}/*.h ${generator}/*.py)
set(includes handle_types.inc handle_comparisons.inc mpi.inc mpi_f08.inc)
list(TRANSFORM includes PREPEND ${written}/)
add_custom_command(
  OUTPUT generated.stamp DEPENDS ${description} VERBATIM
  BYPRODUCTS ${written}/entries.cpp ${includes} ${include}/mpif.h ${include}/no-interfaces/mpif.h
  COMMAND Python3::Interpreter -B ${generator}/write_fortran.py ${c_include} ${written} ${include}
  COMMAND ${CMAKE_COMMAND} -E touch generated.stamp
  COMMENT "Generating the Fortran bindings")
add_custom_target(mpifort_generated DEPENDS generated.stamp)

# A copy, because the compiler's folder also has headers that would mislead another C++ compiler.
execute_process(COMMAND ${CMAKE_Fortran_COMPILER} -print-file-name=include
                OUTPUT_VARIABLE compiler_include OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET CMAKE_Fortran_COMPILER PARENT_PATH compiler_folder)
find_file(MINIMPI_FORTRAN_BINDING_H ISO_Fortran_binding.h REQUIRED
          HINTS ${compiler_include} ${compiler_folder}/../include PATH_SUFFIXES flang)
configure_file(${MINIMPI_FORTRAN_BINDING_H} compiler/ISO_Fortran_binding.h COPYONLY)

file(GLOB conversions CONFIGURE_DEPENDS *.cpp)
file(GLOB modules CONFIGURE_DEPENDS modules/*.f90)
# Only this part is for clang-tidy: the rest is generated, or Fortran.
add_library(mpifort_conversions OBJECT ${conversions})
add_library(mpifort_abi SHARED ${written}/entries.cpp ${modules} $<TARGET_OBJECTS:mpifort_conversions>)
add_dependencies(mpifort_abi mpifort_generated)
foreach(part mpifort_conversions mpifort_abi)
  target_include_directories(${part} PRIVATE ${PROJECT_SOURCE_DIR} ${c_include} ${written})
  target_include_directories(${part} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/compiler)
endforeach()
# The entries are short and many: more optimisation, or sanitizers, would only slow the build.
set_source_files_properties(${written}/entries.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CONFIG:Release>:-O1>;-fno-exceptions;-fno-sanitize=all;-Wno-unused-parameter")
target_compile_options(mpifort_abi PRIVATE $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wno-c-binding-type>)
target_link_libraries(mpifort_abi PUBLIC mpi_abi)
target_link_options(mpifort_abi PRIVATE LINKER:--as-needed)
set_target_properties(mpifort_abi PROPERTIES
  SOVERSION 1 EXPORT_NAME mpi_fortran INSTALL_RPATH $ORIGIN Fortran_MODULE_DIRECTORY ${include}
  LINKER_LANGUAGE CXX LINK_DEPENDS_NO_SHARED ON EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(mpifort_abi INTERFACE $<BUILD_INTERFACE:${include}>)
add_library(minimpi::mpi_fortran ALIAS mpifort_abi)

install(TARGETS mpifort_abi EXPORT minimpi LIBRARY DESTINATION lib)
install(FILES ${include}/mpif.h ${include}/mpi.mod ${include}/mpi_f08.mod
              ${include}/minimpi_types.mod DESTINATION include)
install(DIRECTORY ${include}/no-interfaces DESTINATION include)

# What minifort-rebuild needs to make all this for another compiler.
set(sources share/minimpi/fortran)
file(GLOB headers CONFIGURE_DEPENDS *.hpp)
install(FILES ${modules} ${includes} ${written}/entries.cpp DESTINATION ${sources})
install(FILES ${conversions} ${headers} DESTINATION ${sources}/api/fortran)
install(FILES ../c/binding_support.hpp DESTINATION ${sources}/api/c)
install(PROGRAMS minifort-rebuild DESTINATION bin)
