minimpi_layer(datatype minimpi_runtime)
target_link_libraries(minimpi_datatype PRIVATE minimpi_highway)

# It includes itself once for each instruction set, except those named here.
set_source_files_properties(
  plan/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
