project('user', 'c', 'cpp')

executable('mpi_c', 'mpi.c', dependencies: dependency('mpi', language: 'c'))
executable('mpi_cxx', 'mpi.cpp', dependencies: dependency('mpi', language: 'cpp'))
