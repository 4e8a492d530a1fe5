all: mpi_c mpi_cxx

mpi_c: mpi.c
	mpicc $< -o $@

mpi_cxx: mpi.cpp
	mpicxx $< -o $@
