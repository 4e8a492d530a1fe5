file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(minimpi SHARED ${sources})
add_library(minimpi::minimpi ALIAS minimpi)
# The headers hold inline code, so each minor version has an ABI of its own.
set_target_properties(minimpi PROPERTIES
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_features(minimpi PUBLIC cxx_std_20)
target_compile_options(minimpi PRIVATE -fno-semantic-interposition)
target_include_directories(minimpi PRIVATE include
  INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(minimpi PRIVATE minimpi_topo minimpi_membership INTERFACE Threads::Threads)
# dlclose() leaves it mapped: its threads may still run, and error codes point into it.
target_link_options(minimpi PRIVATE LINKER:-z,nodelete)
target_link_options(minimpi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                    LINKER:-Bsymbolic-functions LINKER:--no-undefined)

# Users get the public headers, and under minimpi/core/ those of the lower layers that they include.
# The copies name each other by that path, so "runtime/..." never meets a user's own folders.
set(copies ${PROJECT_BINARY_DIR}/include/minimpi)
set(internal_include "#include \"([^\"]+)\"")
function(minimpi_publish_header source name)
  get_property(published DIRECTORY PROPERTY published_headers)
  if(name IN_LIST published)
    return()
  endif()
  set_property(DIRECTORY APPEND PROPERTY published_headers ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REGEX REPLACE ${internal_include} "#include <minimpi/core/\\1>" copy "${text}")
  file(CONFIGURE OUTPUT ${copies}/${name} CONTENT "@copy@" @ONLY)
  string(REGEX MATCHALL ${internal_include} lines "${text}")
  foreach(line ${lines})
    string(REGEX REPLACE ${internal_include} "\\1" path ${line})
    minimpi_publish_header(${PROJECT_SOURCE_DIR}/${path} core/${path})
  endforeach()
endfunction()

file(GLOB headers CONFIGURE_DEPENDS include/minimpi/*.h*)
foreach(header ${headers})
  cmake_path(GET header FILENAME name)
  minimpi_publish_header(${header} ${name})
endforeach()

get_property(published DIRECTORY PROPERTY published_headers)
file(GLOB_RECURSE stale RELATIVE ${copies} ${copies}/*)
list(REMOVE_ITEM stale ${published})
foreach(name ${stale})
  file(REMOVE ${copies}/${name})
endforeach()

install(TARGETS minimpi EXPORT minimpi LIBRARY DESTINATION lib)
install(DIRECTORY ${copies} DESTINATION include)
