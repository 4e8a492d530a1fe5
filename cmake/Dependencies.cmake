# Third-party libraries. None of their types or symbols cross a public library's boundary.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

find_path(MINIMPI_ASIO_INCLUDE_DIR asio.hpp REQUIRED)
add_library(minimpi_asio INTERFACE)
target_include_directories(minimpi_asio SYSTEM INTERFACE ${MINIMPI_ASIO_INCLUDE_DIR})
target_compile_definitions(minimpi_asio INTERFACE ASIO_STANDALONE ASIO_DISABLE_VISIBILITY)

# Headers only: loading libhwy.so would cost every rank 3.5 ms.
find_path(MINIMPI_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
add_library(minimpi_highway INTERFACE)
target_include_directories(minimpi_highway SYSTEM INTERFACE ${MINIMPI_HIGHWAY_INCLUDE_DIR})
