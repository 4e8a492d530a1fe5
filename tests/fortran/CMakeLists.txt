# Each <name>_test.f90 or .f is a program that runs on 3 ranks and both transports. A C file of the
# same name is its other half.
if(NOT MINIMPI_HAS_FORTRAN)
  return()
endif()

add_library(fortran_checks OBJECT checks.f90)
set_target_properties(fortran_checks PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB programs CONFIGURE_DEPENDS *_test.f90 *_test.f)
foreach(source ${programs})
  string(REGEX REPLACE ".*/(.*)_test.f(90)?" "\\1" name ${source})
  file(GLOB c_half ${name}_test.c)
  minimpi_fortran_program(fortran_${name}_test ${source} ${c_half})
  target_link_libraries(fortran_${name}_test PRIVATE fortran_checks)
  target_compile_options(fortran_${name}_test PRIVATE -O0
                         $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wno-unused-dummy-argument>)
  foreach(transport shm tcp)
    add_test(NAME fortran.${name}.${transport}
             COMMAND minirun -np 3 --transport ${transport} --timeout 120
                     $<TARGET_FILE:fortran_${name}_test>)
  endforeach()
endforeach()

minimpi_python_test(fortran tools fortran)
set_property(TEST fortran.tools APPEND PROPERTY ENVIRONMENT
             TEST_ABI_REFERENCE=${MINIMPI_ABI_REFERENCE})
