# The package is its Python files, the library, and the C header that cffi reads.
set(header ${PROJECT_SOURCE_DIR}/api/cpp/include/minimpi/minimpi.h)

# For pip, which adds the Python files itself: see pyproject.toml.
install(FILES ${header} DESTINATION minimpi COMPONENT python EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:minimpi> RENAME libminimpi.so DESTINATION minimpi
        COMPONENT python EXCLUDE_FROM_ALL)

# For PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/minimpi)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS minimpi/*.py minimpi/py.typed)
foreach(file ${files} ${header} ${PROJECT_BINARY_DIR}/lib/libminimpi.so)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
