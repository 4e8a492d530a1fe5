add_executable(endings endings.cpp)
target_link_libraries(endings PRIVATE mpi_abi Threads::Threads)
target_compile_options(endings PRIVATE -O0)

add_executable(unload unload.c)
target_include_directories(unload PRIVATE ${PROJECT_SOURCE_DIR}/api/c/include)
target_link_libraries(unload PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(unload mpi_abi)

add_executable(out_of_memory out_of_memory.cpp)
target_link_libraries(out_of_memory PRIVATE mpi_abi)
target_compile_options(out_of_memory PRIVATE -O0)

minimpi_python_test(endings finalize mpi)
minimpi_python_test(endings leaks mpi)

add_executable(survivors survivors.c)
target_link_libraries(survivors PRIVATE mpi_abi)
minimpi_python_test(endings survival mpi)

add_executable(tool tool.c)
target_link_libraries(tool PRIVATE mpi_abi)
foreach(transport shm tcp)
  add_test(NAME endings.tool.${transport}
           COMMAND minirun -np 2 --transport ${transport} --set log.level=off $<TARGET_FILE:tool>)
  set_tests_properties(endings.tool.${transport} PROPERTIES TIMEOUT 120 LABELS mpi)
endforeach()
