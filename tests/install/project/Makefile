all: mpi_c mpi_cxx embedded

mpi_c: mpi.c
	mpicc $< -o $@

mpi_cxx: mpi.cpp
	mpicxx $< -o $@

embedded: embedded.cpp
	$(CXX) -std=c++20 $< -o $@ $$(pkg-config --cflags --libs minimpi)
