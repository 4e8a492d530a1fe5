project('mixed', 'c', 'fortran')

mpi = [dependency('mpi', language: 'c'), dependency('mpi', language: 'fortran')]
executable('mixed', 'mixed.f90', 'count_ranks.c', dependencies: mpi, link_language: 'fortran')
