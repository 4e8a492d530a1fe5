# Compiler settings shared by every layer, and the function that declares a layer.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the shape of an installed prefix, so the wrappers work in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wshadow -fno-plt $<$<BOOL:${MINIMPI_WERROR}>:-Werror>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # Without this a prefetch for writing becomes one for reading. Processors that lack it ignore it.
  add_compile_options(-mprfchw)
else()
  # GCC would note, hundreds of times, that its version 10.1 changed how pairs are passed.
  add_compile_options(-Wno-psabi)
endif()
if(CMAKE_UNITY_BUILD)
  # GCC takes an included source for a header, where an anonymous namespace would be a mistake.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
if(MINIMPI_SANITIZE)
  add_compile_options(-fsanitize=${MINIMPI_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  # GCC warns that ThreadSanitizer ignores fences.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=${MINIMPI_SANITIZE})
endif()

# minimpi_layer(<name> <dependency>...): every .cpp below this folder, as minimpi_<name>.
function(minimpi_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(minimpi_${name} STATIC ${sources})
  target_include_directories(minimpi_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(minimpi_${name} PUBLIC ${ARGN})
endfunction()
