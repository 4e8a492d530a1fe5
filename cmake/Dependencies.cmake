# Third-party libraries. None of their types or symbols cross a public library's boundary.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)

# Loading OpenSSL would slow a one-host launch, which needs only SHA-256. So those few kilobytes come
# from its static archive, where the system has one, and libssl is loaded when a process encrypts.
find_package(OpenSSL 3 REQUIRED)
find_library(MINIMPI_CRYPTO_LIBRARY NAMES libcrypto.a crypto NAMES_PER_DIR REQUIRED)
add_library(minimpi_openssl INTERFACE)
target_include_directories(minimpi_openssl SYSTEM INTERFACE ${OPENSSL_INCLUDE_DIR})
target_compile_definitions(minimpi_openssl INTERFACE OPENSSL_API_COMPAT=10101) # has bare SHA-256
target_link_libraries(minimpi_openssl INTERFACE ${MINIMPI_CRYPTO_LIBRARY})

find_path(MINIMPI_ASIO_INCLUDE_DIR asio.hpp REQUIRED)
add_library(minimpi_asio INTERFACE)
target_include_directories(minimpi_asio SYSTEM INTERFACE ${MINIMPI_ASIO_INCLUDE_DIR})
target_compile_definitions(minimpi_asio INTERFACE ASIO_STANDALONE ASIO_DISABLE_VISIBILITY)
# Asio 1.22 does not see that Clang 14 has coroutines.
target_compile_definitions(minimpi_asio INTERFACE ASIO_HAS_CO_AWAIT=1 ASIO_HAS_STD_COROUTINE=1)
if(MINIMPI_SANITIZE MATCHES undefined)
  # Asio's error categories are statics. When a rank exits without finalizing, its service thread may
  # still copy their addresses after their destructors have run; it never calls them.
  target_compile_options(minimpi_asio INTERFACE -fno-sanitize=vptr)
endif()

# Headers only: loading libhwy.so would cost every rank 3.5 ms.
find_path(MINIMPI_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
add_library(minimpi_highway INTERFACE)
target_include_directories(minimpi_highway SYSTEM INTERFACE ${MINIMPI_HIGHWAY_INCLUDE_DIR})
