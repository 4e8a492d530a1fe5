minimpi_unit_test(topo minimpi_topo)
