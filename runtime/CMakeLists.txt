minimpi_layer(runtime fmt::fmt Threads::Threads)
target_link_libraries(minimpi_runtime PRIVATE minimpi_asio spdlog::spdlog_header_only
                                              PkgConfig::sodium)
target_compile_definitions(minimpi_runtime PUBLIC MINIMPI_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # Without this a prefetch for writing becomes one for reading. Processors that lack it ignore it.
  target_compile_options(minimpi_runtime PRIVATE -mprfchw)
endif()
