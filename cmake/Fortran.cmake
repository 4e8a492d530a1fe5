# Sets MINIMPI_HAS_FORTRAN if the Fortran bindings are wanted and can be built.

option(MINIMPI_FORTRAN "Build the Fortran bindings, if there is a Fortran compiler" ON)

set(MINIMPI_HAS_FORTRAN OFF)
if(MINIMPI_FORTRAN)
  if(NOT CMAKE_CROSSCOMPILING) # where the search would find the host's compiler
    include(CheckLanguage)
    check_language(Fortran)
  endif()
  find_package(Python3 3.10 COMPONENTS Interpreter)
  if(CMAKE_Fortran_COMPILER AND Python3_FOUND)
    enable_language(Fortran)
    set(MINIMPI_HAS_FORTRAN ON)
  else()
    message(STATUS "No Fortran bindings: they need a Fortran compiler and Python 3.10")
    unset(CMAKE_Fortran_COMPILER CACHE) # so that one installed later is found
  endif()
endif()

# minimpi_fortran_program(<target> <source>...): a test or an example.
function(minimpi_fortran_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE minimpi::mpi_fortran)
  # mpif.h has constants that a program does not use, and tests compare reals that are exact.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wno-unused-parameter -Wno-compare-reals>)
  set_target_properties(${target} PROPERTIES
    Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules/${target}
    LINKER_LANGUAGE Fortran LINK_DEPENDS_NO_SHARED ON EXPORT_COMPILE_COMMANDS OFF)
endfunction()
