# Built only on request. It has Gloo's columns if Gloo is installed.
add_executable(minimpi-embedding-bench EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(minimpi-embedding-bench PRIVATE minimpi::minimpi minimpi::mpi minimpi_asio)

find_library(MINIMPI_GLOO_LIBRARY gloo)
if(MINIMPI_GLOO_LIBRARY)
  target_sources(minimpi-embedding-bench PRIVATE gloo.cpp)
  target_link_libraries(minimpi-embedding-bench PRIVATE ${MINIMPI_GLOO_LIBRARY})
  target_compile_definitions(minimpi-embedding-bench PRIVATE WITH_GLOO)
endif()

add_executable(minimpi-costs EXCLUDE_FROM_ALL costs.cpp)
target_link_libraries(minimpi-costs PRIVATE minimpi::minimpi)
