# A user's project. USE says how it gets minimpi: find_mpi, find_package, subdirectory or fetch.
cmake_minimum_required(VERSION 3.22)
project(user C CXX)

add_executable(mpi_c mpi.c)
add_executable(mpi_cxx mpi.cpp)

if(USE STREQUAL "find_mpi")
  find_package(MPI REQUIRED)
  target_link_libraries(mpi_c MPI::MPI_C)
  target_link_libraries(mpi_cxx MPI::MPI_CXX)
else()
  target_link_libraries(mpi_c minimpi::mpi)
  target_link_libraries(mpi_cxx minimpi::mpi)
endif()

add_executable(embedded embedded.cpp)
target_link_libraries(embedded minimpi::minimpi)

if(USE MATCHES "^find_")
  find_package(minimpi 0.1 REQUIRED)
elseif(USE STREQUAL "subdirectory")
  add_subdirectory(${SOURCE} minimpi)
else()
  include(FetchContent)
  FetchContent_Declare(minimpi GIT_REPOSITORY ${SOURCE} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(minimpi)
endif()

if(TARGET example_pi)
  message(FATAL_ERROR "minimpi's tests became part of a user's build")
endif()
