minimpi_layer(datatype minimpi_runtime)
target_link_libraries(minimpi_datatype PRIVATE minimpi_highway)

# It includes itself once for each instruction set.
set_source_files_properties(plan/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
