# Read by cpack once for each format.

if(CPACK_GENERATOR STREQUAL "DEB")
  # A prefix of its own, because Debian's MPIs own mpicc, mpirun and libmpi.so under /usr.
  set(CPACK_PACKAGING_INSTALL_PREFIX /usr/lib/minimpi)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLinks.cmake)
endif()
