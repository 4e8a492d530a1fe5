minimpi_python_test(ucc backend slow)
set_property(TEST ucc.backend APPEND PROPERTY ENVIRONMENT TEST_HAS_UCC=$<TARGET_EXISTS:minimpi_ucc>)
