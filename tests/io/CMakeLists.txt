# Suites of ../mpi/harness.hpp's cases. They have a program of their own, because faulty_disk.cpp
# replaces some of the C library's calls.
file(GLOB suites CONFIGURE_DEPENDS *_test.cpp)
add_executable(io_test ../mpi/harness.cpp faulty_disk.cpp ${suites})
target_link_libraries(io_test PRIVATE mpi_abi Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(io_test PRIVATE -O0)
set_target_properties(io_test PROPERTIES ENABLE_EXPORTS ON)

# minimpi_io_suite(<suite> <ranks> <label> <job>...), where a job is shm, tcp or two_hosts.
function(minimpi_io_suite suite ranks label)
  foreach(job ${ARGN})
    set(name io.${suite}.${ranks}.${job})
    set(options --transport ${job})
    if(job STREQUAL two_hosts)
      set(options --set test.hosts=2)
    endif()
    add_test(NAME ${name} COMMAND minirun -np ${ranks} ${options} $<TARGET_FILE:io_test> ${suite})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS ${label})
  endforeach()
endfunction()

foreach(suite files pointers random_views representations faults file_threads)
  minimpi_io_suite(${suite} 4 mpi shm tcp)
endforeach()
foreach(suite files pointers random_views)
  minimpi_io_suite(${suite} 1 mpi shm)
endforeach()
minimpi_io_suite(pointers 5 mpi two_hosts)
minimpi_io_suite(random_views 19 slow two_hosts)
minimpi_io_suite(huge_files 2 slow shm)

minimpi_python_test(io jobs mpi)
minimpi_python_test(io full_disk mpi)
