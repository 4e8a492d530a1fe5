minimpi_layer(io minimpi_collectives)
