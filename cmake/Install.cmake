# What other tools look for in a prefix. Each layer installs its own programs and libraries. All
# paths are relative, so a prefix can be moved, and the build tree gets the same files.

include(CMakePackageConfigHelpers)

# Everything that is installed, without the tests.
add_custom_target(minimpi_product ALL)
add_dependencies(minimpi_product mpi_abi minimpi minirun minimpi_command)
if(MINIMPI_HAS_FOREIGN_ABIS)
  add_dependencies(minimpi_product minimpi_foreign)
endif()

# minimpi_links(<folder> <file> <name>...): other names for a file in that folder of the prefix.
function(minimpi_links folder file)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  foreach(name ${ARGN})
    file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${folder}/${name} DESTINATION ${folder})
  endforeach()
endfunction()

minimpi_links(bin minicc mpicc)
minimpi_links(bin minicxx mpicxx mpic++ mpig++)
minimpi_links(bin minifort mpifort mpif77 mpif90 mpif95)
minimpi_links(bin minirun mpiexec mpirun)
minimpi_links(lib libmpi_abi.so.1 libmpi.so)

# pkg-config

function(minimpi_pkg_config name library description)
  set(file ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${file} @ONLY)
  install(FILES ${file} DESTINATION lib/pkgconfig)
endfunction()

minimpi_pkg_config(minimpi minimpi "The C++20 embedding library of minimpi")
minimpi_pkg_config(minimpi-mpi mpi_abi "The MPI C library of minimpi")
# Debian's names for the default MPI, and the only names that Meson asks pkg-config for.
minimpi_links(lib/pkgconfig minimpi-mpi.pc mpi.pc mpi-c.pc mpi-cxx.pc ompi-c.pc ompi-cxx.pc)
if(MINIMPI_HAS_FORTRAN)
  add_dependencies(minimpi_product mpifort_abi)
  minimpi_pkg_config(minimpi-fort "mpifort_abi -lmpi_abi" "The MPI Fortran library of minimpi")
else()
  # It is there and fails, or pkg-config would go on to another MPI's file.
  set(requires "Requires: a-minimpi-built-with-Fortran")
  minimpi_pkg_config(minimpi-fort mpifort_abi "This minimpi was built without Fortran")
endif()
minimpi_links(lib/pkgconfig minimpi-fort.pc mpi-fort.pc ompi-fort.pc ompi-f77.pc ompi-f90.pc)

# CMake: the same target names after find_package() as after add_subdirectory()

set_target_properties(mpi_abi PROPERTIES EXPORT_NAME mpi)
add_library(minimpi::mpi ALIAS mpi_abi)
add_executable(minimpi::minirun ALIAS minirun)
install(EXPORT minimpi NAMESPACE minimpi:: FILE minimpi-targets.cmake DESTINATION lib/cmake/minimpi)
write_basic_package_version_file(minimpi-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/minimpi-config.cmake ${PROJECT_BINARY_DIR}/minimpi-config-version.cmake
        DESTINATION lib/cmake/minimpi)

# Man pages

# minimpi_man_page(<name> [<target>]): docs/man/<name>.1.in, with the target's --help filled in.
function(minimpi_man_page name)
  set(template ${PROJECT_SOURCE_DIR}/docs/man/${name}.1.in)
  set(page ${PROJECT_BINARY_DIR}/share/man/man1/${name}.1)
  set(script ${PROJECT_SOURCE_DIR}/cmake/WriteManPage.cmake)
  if(ARGN AND NOT CMAKE_CROSSCOMPILING)
    set(program -Dprogram=$<TARGET_FILE:${ARGN}>)
  endif()
  add_custom_command(OUTPUT ${page} DEPENDS ${template} ${script} ${ARGN} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -Dtemplate=${template} -Dpage=${page}
                             -Dversion=${PROJECT_VERSION} ${program} -P ${script})
  target_sources(minimpi_product PRIVATE ${page})
  install(FILES ${page} DESTINATION share/man/man1)
endfunction()

minimpi_man_page(minirun minirun)
minimpi_man_page(minimpi minimpi_command)
minimpi_man_page(minicc)
minimpi_man_page(minifort)
minimpi_links(share/man/man1 minifort.1 minifort-rebuild.1 mpifort.1 mpif77.1 mpif90.1 mpif95.1)
minimpi_links(share/man/man1 minirun.1 mpiexec.1 mpirun.1)
minimpi_links(share/man/man1 minicc.1 minicxx.1 mpicc.1 mpicxx.1 mpic++.1 mpig++.1)
