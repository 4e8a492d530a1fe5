minimpi_unit_test(runtime minimpi_runtime OpenSSL::SSL)

add_executable(all_pairs all_pairs.c)
target_link_libraries(all_pairs PRIVATE mpi_abi)
add_executable(flood flood.c)
target_link_libraries(flood PRIVATE mpi_abi)
minimpi_python_test(runtime containers slow)

add_executable(footprint footprint.c)
target_link_libraries(footprint PRIVATE mpi_abi)
minimpi_python_test(runtime footprint slow)
