minimpi_unit_test(launcher minimpi_launcher)

add_executable(scenario scenario.c)
target_link_libraries(scenario PRIVATE mpi_abi)
add_dependencies(scenario minirun)

foreach(name command_line streams endings reports pmi)
  minimpi_python_test(launcher ${name} launcher)
endforeach()
foreach(name wrappers cluster slurm soak)
  minimpi_python_test(launcher ${name} slow)
endforeach()
