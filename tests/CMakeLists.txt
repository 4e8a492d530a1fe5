find_package(GTest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

# minimpi_unit_test(<name> <library>...): every *_test.cpp in this folder, as one program.
function(minimpi_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE GTest::gtest_main ${ARGN})
  # Test code runs once and is slow to optimise.
  target_compile_options(${name}_test PRIVATE -O0)
  target_precompile_headers(${name}_test PRIVATE <gtest/gtest.h>)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# Runs test_<name>.py, which exits with 77 where it lacks a program or a privilege.
function(minimpi_python_test folder name label)
  add_test(NAME ${folder}.${name} COMMAND Python3::Interpreter -B
                                         ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(
    ${folder}.${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 LABELS ${label}
    ENVIRONMENT "TEST_PREFIX=${PROJECT_BINARY_DIR};TEST_SANITIZE=${MINIMPI_SANITIZE}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
