minimpi_layer(runtime fmt::fmt Threads::Threads)
target_link_libraries(minimpi_runtime PRIVATE minimpi_asio spdlog::spdlog_header_only
                                              minimpi_openssl ${CMAKE_DL_LIBS})
target_compile_definitions(minimpi_runtime PUBLIC MINIMPI_VERSION="${PROJECT_VERSION}")
