foreach(program timed races)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE mpi_abi)
endforeach()

foreach(name network shuffle)
  minimpi_python_test(pretend ${name} pretend)
endforeach()
