minimpi_unit_test(topo minimpi_topo)

add_test(NAME mpi.placement.8.hosts COMMAND minirun -np 8 --set test.hosts=2 $<TARGET_FILE:mpi_test>
                                            placement)
set_tests_properties(mpi.placement.8.hosts PROPERTIES TIMEOUT 300 LABELS mpi)
