minimpi_unit_test(embed minimpi::minimpi minimpi_asio spdlog::spdlog)
set_tests_properties(embed PROPERTIES ENVIRONMENT GTEST_FILTER=-Slow*)
add_test(NAME embed.cycles COMMAND embed_test --gtest_filter=Slow*)

add_executable(chaos chaos.cpp)
target_link_libraries(chaos PRIVATE minimpi::minimpi)
target_compile_options(chaos PRIVATE -O1)
add_test(NAME embed.chaos COMMAND chaos 1 300)
add_test(NAME embed.short_chaos COMMAND chaos 1000 9)
set_tests_properties(embed.cycles embed.chaos PROPERTIES LABELS slow)
set_tests_properties(embed.cycles embed.chaos embed.short_chaos PROPERTIES TIMEOUT 900)

# It replaces operator new, so it is a program of its own.
add_executable(no_memory no_memory.cpp)
target_link_libraries(no_memory PRIVATE minimpi::minimpi minimpi_asio GTest::gtest_main)
target_compile_options(no_memory PRIVATE -O0)
add_test(NAME embed.no_memory COMMAND no_memory)
set_tests_properties(embed.no_memory PROPERTIES TIMEOUT 300)

foreach(program partitioned elastic_member)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE minimpi::minimpi)
  target_compile_options(${program} PRIVATE -O0)
endforeach()

add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE minimpi::minimpi)
target_compile_options(from_c PRIVATE -std=c99 -pedantic)
add_test(NAME embed.from_c COMMAND minirun -np 3 --timeout 120 $<TARGET_FILE:from_c>)

minimpi_python_test(embed programs embed)
minimpi_python_test(embed hosts slow)
minimpi_python_test(embed growth_chaos slow)
set_property(TEST embed.hosts embed.growth_chaos
            APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher)

add_executable(absent_sender absent_sender.c)
target_link_libraries(absent_sender PRIVATE minimpi::mpi)
foreach(transport shm tcp)
  add_test(NAME embed.mpi_progress_thread.${transport}
           COMMAND minirun -np 2 --transport ${transport} --timeout 120 --set progress.thread=true
                   --set shm.cross_copy=false $<TARGET_FILE:absent_sender>)
endforeach()
# Its deadlines are real time, and it fills both cores by itself.
set_tests_properties(embed.chaos embed.short_chaos PROPERTIES RUN_SERIAL ON)
