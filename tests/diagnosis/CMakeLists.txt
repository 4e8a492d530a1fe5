minimpi_unit_test(diagnosis minimpi_launcher)

foreach(program beginners mistakes patterns traffic)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE mpi_abi Threads::Threads)
  target_compile_options(${program} PRIVATE -g -O0)
  # Under DWARF 5, addr2line 2.40 names the wrong file for code that a unity build includes.
  set_target_properties(${program} PROPERTIES UNITY_BUILD OFF)
endforeach()

foreach(name beginners blame mistakes trace)
  minimpi_python_test(diagnosis ${name} diagnosis)
endforeach()
foreach(name page dissector lessons)
  minimpi_python_test(diagnosis ${name} slow)
endforeach()
