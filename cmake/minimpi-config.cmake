# find_package(minimpi) gives minimpi::mpi, minimpi::minimpi and minimpi::minirun.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/minimpi-targets.cmake")
