add_subdirectory(trace)

file(GLOB sources CONFIGURE_DEPENDS command/*.cpp)
add_executable(minimpi_command ${sources})
set_target_properties(minimpi_command PROPERTIES OUTPUT_NAME minimpi)
target_link_libraries(minimpi_command PRIVATE minimpi_collectives minimpi_trace_view CLI11::CLI11)
# Its time goes into the layers below, and CLI11 is slow to optimise.
target_compile_options(minimpi_command PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(command/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(command/info.cpp PROPERTIES COMPILE_DEFINITIONS
  MINIMPI_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
install(TARGETS minimpi_command RUNTIME DESTINATION bin)
