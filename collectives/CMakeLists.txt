minimpi_layer(collectives minimpi_datatype)
target_link_libraries(minimpi_collectives PRIVATE minimpi_highway nlohmann_json::nlohmann_json)
# A fused multiply-add rounds once, so it would make complex products depend on the loop that ran.
# Highway includes its file repeatedly, which a unity build would break.
set_source_files_properties(ops/element_kernels.cpp ops/vector_kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=off" SKIP_UNITY_BUILD_INCLUSION ON)
# Rules are read once, and JSON is slow to optimise.
set_source_files_properties(selection/json_tree.cpp selection/rules_json.cpp
  selection/rules_classic.cpp PROPERTIES COMPILE_OPTIONS -O1)

if(TARGET minimpi_ucc)
  target_link_libraries(minimpi_collectives PRIVATE minimpi_ucc ${CMAKE_DL_LIBS})
  set(left_out ucc/absent.cpp)
else()
  set(left_out ucc/collective.cpp ucc/library.cpp ucc/session.cpp)
endif()
set_source_files_properties(${left_out} PROPERTIES HEADER_FILE_ONLY ON)
