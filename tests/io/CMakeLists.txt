# Suites of ../mpi/harness.hpp's cases. They have a program of their own, because faulty_disk.cpp
# replaces some of the C library's calls.
file(GLOB suites CONFIGURE_DEPENDS *_test.cpp)
add_executable(io_test ../mpi/harness.cpp faulty_disk.cpp ${suites})
target_link_libraries(io_test PRIVATE mpi_abi Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(io_test PRIVATE -O0)
set_target_properties(io_test PROPERTIES ENABLE_EXPORTS ON)

function(minimpi_io_suite suite ranks label)
  foreach(transport ${ARGN})
    set(name io.${suite}.${ranks}.${transport})
    add_test(NAME ${name} COMMAND minirun -np ${ranks} --transport ${transport}
                                  $<TARGET_FILE:io_test> ${suite})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS ${label})
  endforeach()
endfunction()

foreach(suite files pointers random_views representations faults file_threads)
  minimpi_io_suite(${suite} 4 mpi shm tcp)
endforeach()
foreach(suite files pointers random_views)
  minimpi_io_suite(${suite} 1 mpi shm)
endforeach()
minimpi_io_suite(random_views 11 slow shm)
minimpi_io_suite(huge_files 2 slow shm)

minimpi_python_test(io jobs mpi)
minimpi_python_test(io full_disk mpi)
