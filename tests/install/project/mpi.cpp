// The same program, for the C++ compiler and its wrapper.
#include "mpi.c"
