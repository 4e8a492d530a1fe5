# What a job with windows prints, and how it ends. The tests of their results are in tests/mpi.
add_executable(window_stories window_stories.c)
target_link_libraries(window_stories PRIVATE mpi_abi)
minimpi_python_test(rma stories mpi)
