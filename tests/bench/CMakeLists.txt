minimpi_python_test(bench scoring quick)
set_property(TEST bench.scoring APPEND PROPERTY ENVIRONMENT
             PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/bench)
