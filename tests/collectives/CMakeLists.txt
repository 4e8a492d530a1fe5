minimpi_unit_test(collectives minimpi_collectives)
target_sources(collectives_test PRIVATE trial.cpp)
target_compile_definitions(collectives_test PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
# It fills and checks the buffers of some 25,000 collectives.
set_source_files_properties(trial.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
