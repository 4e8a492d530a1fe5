# find_package(minimpi) gives minimpi::mpi, minimpi::minimpi and minimpi::minirun, and
# minimpi::mpi_fortran if it was built with Fortran.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/minimpi-targets.cmake")
