if(NOT MINIMPI_HAS_FOREIGN_ABIS)
  return()
endif()

set(MINIMPI_UNPACKED_PACKAGES "" CACHE PATH "Where .ci/run has unpacked Debian's NetPIPE and MPICH")
foreach(name tables programs loading)
  minimpi_python_test(foreign ${name} foreign)
  set_property(TEST foreign.${name} APPEND PROPERTY ENVIRONMENT
               PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/launcher
               TEST_ABI_REFERENCE=${MINIMPI_ABI_REFERENCE}
               TEST_UNPACKED=${MINIMPI_UNPACKED_PACKAGES})
endforeach()
