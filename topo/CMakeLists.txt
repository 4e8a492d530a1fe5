minimpi_layer(topo minimpi_datatype)
