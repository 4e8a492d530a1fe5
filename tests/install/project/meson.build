project('user', 'c', 'cpp', default_options: ['cpp_std=c++20'])

executable('mpi_c', 'mpi.c', dependencies: dependency('mpi', language: 'c'))
executable('mpi_cxx', 'mpi.cpp', dependencies: dependency('mpi', language: 'cpp'))
executable('embedded', 'embedded.cpp', dependencies: dependency('minimpi'))
