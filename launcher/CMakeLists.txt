pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(minimpi_launcher STATIC ${sources})
target_link_libraries(minimpi_launcher PUBLIC minimpi_runtime
                      PRIVATE minimpi_asio CLI11::CLI11 PkgConfig::hwloc)
# It spends its time in the kernel, and this compiles in half the time.
target_compile_options(minimpi_launcher PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(minirun main.cpp)
target_link_libraries(minirun PRIVATE minimpi_launcher)
install(TARGETS minirun EXPORT minimpi RUNTIME DESTINATION bin)

# minirun puts this folder on its ranks' library path.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/minirun)
file(CREATE_LINK ../libmpi_abi.so.1 ${PROJECT_BINARY_DIR}/lib/minirun/libmpi_abi.so.1 SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/minirun DESTINATION lib)

function(minimpi_wrapper name language variable compiler)
  configure_file(wrappers/wrapper.in ${PROJECT_BINARY_DIR}/bin/${name} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/${name} DESTINATION bin)
endfunction()
minimpi_wrapper(minicc C MINICC_CC cc)
minimpi_wrapper(minicxx C++ MINICXX_CXX c++)
