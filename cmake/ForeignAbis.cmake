# Sets MINIMPI_HAS_FOREIGN_ABIS if the libraries with Open MPI's and MPICH's ABIs are wanted and can
# be built. A program that was built elsewhere could not load sanitized ones.

option(MINIMPI_FOREIGN_ABIS "Build libraries with Open MPI's and MPICH's ABIs" ON)

set(MINIMPI_HAS_FOREIGN_ABIS OFF)
if(MINIMPI_FOREIGN_ABIS AND NOT MINIMPI_SANITIZE)
  find_package(Python3 3.10 COMPONENTS Interpreter)
  set(MINIMPI_HAS_FOREIGN_ABIS ${Python3_FOUND})
  if(NOT Python3_FOUND)
    message(STATUS "No libraries with Open MPI's and MPICH's ABIs: they need Python 3.10")
  endif()
endif()
