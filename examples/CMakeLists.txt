# Each file here is one program, and one test for each transport. It must exit with 0 under minirun.
# Two comment lines in the file steer the test:
#   // prints: TEXT   a part of its output
#   // ranks: N       the size of the job (default 4); 0 if a test elsewhere runs it
# A program that includes <minimpi/...> links the embedding library; the others link MPI.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB_RECURSE examples CONFIGURE_DEPENDS *.c *.cpp *.f90)
if(NOT MINIMPI_HAS_FORTRAN)
  list(FILTER examples EXCLUDE REGEX "\\.f90$")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${examples})
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  file(READ ${source} text)

  if(source MATCHES "\\.f90$")
    minimpi_fortran_program(example_${name} ${source})
  elseif(text MATCHES "#include <minimpi/")
    add_executable(example_${name} ${source})
    target_link_libraries(example_${name} PRIVATE minimpi::minimpi minimpi_asio)
  else()
    add_executable(example_${name} ${source})
    target_link_libraries(example_${name} PRIVATE minimpi::mpi m)
  endif()
  # For source lines in reports and traces. Those of a unity build can name the wrong file.
  target_compile_options(example_${name} PRIVATE $<$<COMPILE_LANGUAGE:C>:-g>)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} UNITY_BUILD OFF)

  set(ranks 4)
  if(text MATCHES "// ranks: ([0-9]+)")
    set(ranks ${CMAKE_MATCH_1})
  endif()
  if(ranks EQUAL 0)
    continue()
  endif()
  set(expected "")
  if(text MATCHES "(//|!) prints: ([^\r\n]+)")
    set(expected "${CMAKE_MATCH_2}")
  endif()
  foreach(transport shm tcp)
    add_test(NAME example.${name}.${transport}
             COMMAND ${PROJECT_SOURCE_DIR}/tests/support/expect_output "${expected}"
                     $<TARGET_FILE:minirun> -np ${ranks} --transport ${transport} --timeout 120
                     $<TARGET_FILE:example_${name}>)
  endforeach()
endforeach()
