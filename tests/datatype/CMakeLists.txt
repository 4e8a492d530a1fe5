minimpi_unit_test(datatype minimpi_datatype)

add_test(NAME datatype.dump_in_log COMMAND minirun -np 1 --set log.level=debug
                                           $<TARGET_FILE:example_transpose>)
set_tests_properties(datatype.dump_in_log PROPERTIES PASS_REGULAR_EXPRESSION "rank 0: plan:\n")
