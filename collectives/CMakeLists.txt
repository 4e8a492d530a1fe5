minimpi_layer(collectives minimpi_datatype)
target_link_libraries(minimpi_collectives PRIVATE minimpi_highway)
# A fused multiply-add rounds once, so it would make complex products depend on the loop that ran.
# Highway includes its file repeatedly, which a unity build would break.
set_source_files_properties(ops/element_kernels.cpp ops/vector_kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=off" SKIP_UNITY_BUILD_INCLUSION ON)
