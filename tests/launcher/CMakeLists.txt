minimpi_unit_test(launcher minimpi_launcher)

add_executable(scenario scenario.c)
target_link_libraries(scenario PRIVATE mpi_abi)
add_dependencies(scenario minirun)

add_library(pretend_pbs MODULE pretend_pbs.c)
set_target_properties(pretend_pbs PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(impatient_member impatient_member.cpp)
target_link_libraries(impatient_member PRIVATE minimpi::minimpi)

foreach(name command_line streams endings reports joining pmi batch_systems pbs)
  minimpi_python_test(launcher ${name} launcher)
endforeach()
foreach(name wrappers cluster network slurm soak tree pmix)
  minimpi_python_test(launcher ${name} slow)
endforeach()
