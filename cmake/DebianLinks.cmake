# Run by cpack on the staged .deb. Makes the names that start with "mini", which no other MPI has,
# visible in the system's own folders.

set(prefix ${CPACK_PACKAGING_INSTALL_PREFIX})
set(staged ${CPACK_TEMPORARY_DIRECTORY}${prefix})
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)

file(MAKE_DIRECTORY ${usr}/bin ${usr}/share/man/man1)
file(GLOB files RELATIVE ${staged} ${staged}/bin/mini* ${staged}/share/man/man1/mini*)
foreach(file ${files})
  get_filename_component(folder ${usr}/${file} DIRECTORY)
  file(RELATIVE_PATH target ${folder} ${staged}/${file})
  file(CREATE_LINK ${target} ${usr}/${file} SYMBOLIC)
endforeach()

# These find the prefix from their own path, so a link would mislead them.
file(GLOB files RELATIVE ${staged} ${staged}/lib/cmake/minimpi/minimpi-config*.cmake)
foreach(file ${files})
  file(WRITE ${usr}/${file} "include(${prefix}/${file})\n")
endforeach()
file(GLOB files RELATIVE ${staged} ${staged}/lib/pkgconfig/mini*.pc)
foreach(file ${files})
  file(READ ${staged}/${file} text)
  string(REPLACE "\${pcfiledir}/../.." ${prefix} text "${text}")
  file(WRITE ${usr}/${file} "${text}")
endforeach()
