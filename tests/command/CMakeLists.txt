add_test(NAME command COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_command.py)
set_tests_properties(command PROPERTIES TIMEOUT 600 ENVIRONMENT "BIN=${PROJECT_BINARY_DIR}/bin")

add_executable(one_allreduce one_allreduce.c)
target_link_libraries(one_allreduce PRIVATE mpi_abi)
set_property(TEST command APPEND PROPERTY ENVIRONMENT "PROGRAM=$<TARGET_FILE:one_allreduce>")
