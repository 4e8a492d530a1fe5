minimpi_unit_test(launcher minimpi_launcher)

add_executable(scenario scenario.c)
target_link_libraries(scenario PRIVATE mpi_abi)
add_dependencies(scenario minirun)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# Runs test_<name>.py, which exits with 77 where it lacks a program or a privilege.
function(launcher_suite name label)
  add_test(NAME launcher.${name} COMMAND Python3::Interpreter -B
                                         ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(
    launcher.${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 LABELS ${label}
    ENVIRONMENT TEST_PREFIX=${PROJECT_BINARY_DIR})
endfunction()

foreach(name command_line streams endings pmi)
  launcher_suite(${name} launcher)
endforeach()
foreach(name wrappers cluster slurm soak)
  launcher_suite(${name} slow)
endforeach()
