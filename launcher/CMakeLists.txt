pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(minimpi_launcher STATIC ${sources})
target_link_libraries(minimpi_launcher PUBLIC minimpi_collectives
                      PRIVATE CLI11::CLI11 PkgConfig::hwloc)
# It spends its time in the kernel, and this compiles in half the time.
target_compile_options(minimpi_launcher PRIVATE $<$<CONFIG:Release>:-O1>)

# The calls that `--inject kill` may name are those that the headers declare.
set(calls)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/api/c/include/mpi/*.h)
foreach(header ${headers})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL " MPIX?_[A-Z][a-z0-9_]*,[ \n]+\\(" declared "${text}")
  string(REGEX REPLACE ",[ \n]+\\(;?" "" declared "${declared}")
  string(APPEND calls "${declared}")
endforeach()
configure_file(call_names.hpp.in generated/launcher/call_names.hpp @ONLY)
target_include_directories(minimpi_launcher PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(minirun main.cpp)
target_link_libraries(minirun PRIVATE minimpi_launcher)
install(TARGETS minirun EXPORT minimpi RUNTIME DESTINATION bin)

# minirun puts this folder on its ranks' library path.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/minirun)
file(CREATE_LINK ../libmpi_abi.so.1 ${PROJECT_BINARY_DIR}/lib/minirun/libmpi_abi.so.1 SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/minirun DESTINATION lib)

function(minimpi_wrapper name language variable compiler)
  list(JOIN ARGN " " libraries)
  list(JOIN ARGN " -l" link_flags)
  string(PREPEND link_flags -l)
  configure_file(wrappers/wrapper.in ${PROJECT_BINARY_DIR}/bin/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/${name} DESTINATION bin)
endfunction()
minimpi_wrapper(minicc C MINICC_CC cc mpi_abi)
minimpi_wrapper(minicxx C++ MINICXX_CXX c++ mpi_abi)
if(MINIMPI_HAS_FORTRAN)
  # Modules suit only the compiler that made them.
  string(REGEX REPLACE "^/usr/bin/(f95|gfortran)$" gfortran fortran ${CMAKE_Fortran_COMPILER})
  minimpi_wrapper(minifort Fortran MINIFORT_FC ${fortran} mpifort_abi mpi_abi)
else()
  configure_file(wrappers/no_fortran ${PROJECT_BINARY_DIR}/bin/minifort COPYONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/minifort DESTINATION bin)
endif()
