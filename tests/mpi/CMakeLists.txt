# Each <name>_test.cpp is a suite of harness.hpp's cases, and a test for each rank count and network.
# Comment lines in it may say "// ranks: 1 2 5" (the default is 4), "// networks: shm mixed" (the
# default is shm and tcp) and "// labels: slow". A suite whose name ends in "threads" gets
# MPI_THREAD_MULTIPLE.
set(network_shm --transport shm)
set(network_tcp --transport tcp)
set(network_mixed --set test.hosts=2)
set(network_shuffled --shuffle 1 --network ethernet --ppn 2)
# Nearly every message has to wait for its receive, or for credit.
set(network_tight ${network_mixed} --set shm.eager_limit=1K --set tcp.eager_limit=1K
                  --set unexpected_limit=64K)

file(GLOB random_program CONFIGURE_DEPENDS random_program/*.cpp)
file(GLOB suites CONFIGURE_DEPENDS *_test.cpp)
add_executable(mpi_test harness.cpp ${suites} ${random_program})
target_link_libraries(mpi_test PRIVATE mpi_abi Threads::Threads)
target_compile_options(mpi_test PRIVATE -O0)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${suites})

# Sets <key> to the words of the file's "// <key>:" line, or to the remaining arguments.
function(read_suite_option file key)
  file(STRINGS ${file} words REGEX "^// ${key}: ")
  string(REPLACE "// ${key}: " "" words "${words}")
  separate_arguments(words)
  if(NOT words)
    set(words ${ARGN})
  endif()
  set(${key} ${words} PARENT_SCOPE)
endfunction()

foreach(file ${suites})
  string(REGEX REPLACE ".*/(.*)_test.cpp" "\\1" suite ${file})
  read_suite_option(${file} ranks 4)
  read_suite_option(${file} labels mpi)
  read_suite_option(${file} networks shm tcp)
  foreach(count ${ranks})
    foreach(network ${networks})
      set(name mpi.${suite}.${count}.${network})
      add_test(NAME ${name} COMMAND minirun -np ${count} ${network_${network}}
                                    $<TARGET_FILE:mpi_test> ${suite})
      set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS "${labels}")
    endforeach()
  endforeach()
endforeach()

add_executable(lifetime lifetime.c)
target_link_libraries(lifetime PRIVATE mpi_abi)
target_compile_options(lifetime PRIVATE -std=c89 -pedantic)

set(MINIMPI_ABI_REFERENCE "" CACHE PATH "A prefix with MPICH 5, whose ABI the tests compare with ours")
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(environment TEST_PREFIX=${PROJECT_BINARY_DIR} TEST_CC=${CMAKE_C_COMPILER}
                TEST_ABI_REFERENCE=${MINIMPI_ABI_REFERENCE})
foreach(name abi lifetime)
  add_test(NAME mpi.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(mpi.${name} PROPERTIES TIMEOUT 300 LABELS mpi ENVIRONMENT "${environment}")
endforeach()
