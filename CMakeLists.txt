cmake_minimum_required(VERSION 3.22)
project(minimpi VERSION 0.1.0 DESCRIPTION "A small, fast MPI runtime" LANGUAGES C CXX)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" minimpi_is_top_level)
option(MINIMPI_BUILD_TESTS "Build the tests and examples" ${minimpi_is_top_level})
option(MINIMPI_WERROR "Treat compiler warnings as errors" OFF)
set(MINIMPI_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(minimpi_is_top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

foreach(layer runtime datatype collectives topo api launcher tools)
  add_subdirectory(${layer})
endforeach()

include(cmake/Install.cmake)
if(minimpi_is_top_level)
  include(cmake/Packages.cmake)
endif()

if(MINIMPI_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(tools/bench)
endif()
