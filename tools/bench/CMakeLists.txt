# compare.py builds the benchmark for measuring. This copy is for the tests, which run each case
# once to check its result.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/fortran/cases.cpp$")
add_executable(minimpi-bench ${sources})
add_executable(minimpi-bench-idle idle.c)
add_executable(minimpi-bench-scale scale.c)
add_executable(minimpi-bench-busy busy.c)
add_executable(minimpi-bench-spawn spawn.c)
set_target_properties(minimpi-bench minimpi-bench-idle minimpi-bench-scale minimpi-bench-busy
                      minimpi-bench-spawn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(minimpi-bench PRIVATE -O1)
target_link_libraries(minimpi-bench PRIVATE minimpi::mpi)
target_link_libraries(minimpi-bench-idle PRIVATE minimpi::mpi)
target_link_libraries(minimpi-bench-scale PRIVATE minimpi::mpi)
target_link_libraries(minimpi-bench-busy PRIVATE minimpi::mpi)
target_link_libraries(minimpi-bench-spawn PRIVATE minimpi::mpi)

foreach(transport shm tcp)
  add_test(NAME bench.${transport} COMMAND minirun -np 2 --transport ${transport} --timeout 300
                                           $<TARGET_FILE:minimpi-bench> --seconds 0 --batch-ms 0)
  set_tests_properties(bench.${transport} PROPERTIES LABELS slow)
endforeach()
add_test(NAME bench.256_ranks COMMAND minirun -np 256 --timeout 300
                                      $<TARGET_FILE:minimpi-bench-idle> memory)
set_tests_properties(bench.256_ranks PROPERTIES LABELS slow)

if(MINIMPI_HAS_FORTRAN)
  foreach(name mpif f08)
    add_library(bench_${name}_steps OBJECT fortran/steps.F90)
    target_link_libraries(bench_${name}_steps PRIVATE minimpi::mpi_fortran)
    target_compile_definitions(bench_${name}_steps PRIVATE PREFIX='${name}_' MODULE_NAME=${name}_steps)
    target_compile_options(bench_${name}_steps PRIVATE -w)
    set_target_properties(bench_${name}_steps PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_link_libraries(minimpi-bench PRIVATE bench_${name}_steps minimpi::mpi_fortran)
  endforeach()
  target_compile_definitions(bench_f08_steps PRIVATE F08)
  target_sources(minimpi-bench PRIVATE fortran/cases.cpp)
endif()
