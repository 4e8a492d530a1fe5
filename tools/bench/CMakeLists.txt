# compare.py builds the benchmark for measuring. This copy is for the tests, which run each case
# once to check its result.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(minimpi-bench ${sources})
add_executable(minimpi-bench-idle idle.c)
add_executable(minimpi-bench-scale scale.c)
set_target_properties(minimpi-bench minimpi-bench-idle minimpi-bench-scale
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(minimpi-bench PRIVATE -O1)
target_link_libraries(minimpi-bench PRIVATE minimpi::mpi)
target_link_libraries(minimpi-bench-idle PRIVATE minimpi::mpi)
target_link_libraries(minimpi-bench-scale PRIVATE minimpi::mpi)

foreach(transport shm tcp)
  add_test(NAME bench.${transport} COMMAND minirun -np 2 --transport ${transport} --timeout 300
                                           $<TARGET_FILE:minimpi-bench> --seconds 0 --batch-ms 0)
  set_tests_properties(bench.${transport} PROPERTIES LABELS slow)
endforeach()
add_test(NAME bench.256_ranks COMMAND minirun -np 256 --timeout 300
                                      $<TARGET_FILE:minimpi-bench-idle> memory)
set_tests_properties(bench.256_ranks PROPERTIES LABELS slow)
