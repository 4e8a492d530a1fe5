file(GLOB_RECURSE c_sources CONFIGURE_DEPENDS c/*.cpp)
add_library(mpi_abi SHARED ${c_sources})
set_target_properties(mpi_abi PROPERTIES SOVERSION 1 LINK_DEPENDS
                                         ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
target_include_directories(mpi_abi PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/c/include>
                                          $<INSTALL_INTERFACE:include>)
target_link_libraries(mpi_abi PRIVATE minimpi_dynamic minimpi_io minimpi_membership minimpi_rma
                                      minimpi_topo)
# A DT_RPATH, so that LD_LIBRARY_PATH cannot put another MPI in its place.
target_link_options(mpi_abi INTERFACE LINKER:--disable-new-dtags)
# dlclose() leaves it mapped: its threads may still run, and a process initializes MPI only once.
target_link_options(mpi_abi PRIVATE LINKER:-z,nodelete
                                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)

# The wrappers look for the header beside the library, in the build tree too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
foreach(name mpi.h mpi-ext.h minicc_checks.h mpi)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/c/include/${name}
       ${PROJECT_BINARY_DIR}/include/${name} SYMBOLIC)
endforeach()

install(TARGETS mpi_abi EXPORT minimpi LIBRARY DESTINATION lib)
install(DIRECTORY c/include/ DESTINATION include)

add_subdirectory(cpp)
add_subdirectory(python)
if(MINIMPI_HAS_FORTRAN)
  add_subdirectory(fortran)
endif()
if(MINIMPI_HAS_FOREIGN_ABIS)
  add_subdirectory(foreign)
endif()
