set(MINIMPI_TEST_PYTHON ${Python3_EXECUTABLE} CACHE FILEPATH "A Python that has cffi and NumPy")
add_test(NAME python.package COMMAND ${MINIMPI_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_package.py)
# The label keeps it from sanitized builds, whose library Python cannot load.
set_tests_properties(
  python.package PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 LABELS slow
  ENVIRONMENT "TEST_PREFIX=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
