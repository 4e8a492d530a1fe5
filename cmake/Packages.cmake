# `cpack` in the build tree makes a tarball and a .deb.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME minimpi-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The minimpi project")
set(CPACK_PACKAGE_DESCRIPTION "MPI over shared memory and TCP: a library with the standard ABI,
a launcher, compiler wrappers, and a C++ library for embedding.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageOptions.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded by name, so the search for linked libraries misses it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libssl3)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, gfortran")

include(CPack)
