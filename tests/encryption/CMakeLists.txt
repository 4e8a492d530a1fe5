add_executable(marked_messages marked_messages.c)
target_link_libraries(marked_messages PRIVATE mpi_abi ${CMAKE_DL_LIBS})
add_executable(stored_member stored_member.cpp)
target_link_libraries(stored_member PRIVATE minimpi::minimpi)
target_compile_options(stored_member PRIVATE -O0)

minimpi_python_test(encryption relay slow)
set_property(TEST encryption.relay APPEND PROPERTY ENVIRONMENT
                                                   PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)

# These use a stream in every way, so they run over TLS as well.
foreach(suite point_to_point busy_peer random_program)
  add_test(NAME encryption.${suite}
           COMMAND minirun -np 4 --transport tcp --set tcp.encrypt=always --timeout 600
                   $<TARGET_FILE:mpi_test> ${suite})
  set_tests_properties(encryption.${suite} PROPERTIES LABELS slow ENVIRONMENT SEEDS=1)
endforeach()
