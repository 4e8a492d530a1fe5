# The other scripts here need root or a second build, so only CI runs them.
add_test(NAME install.relocated COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/relocated ${PROJECT_BINARY_DIR})
set_tests_properties(install.relocated PROPERTIES LABELS slow TIMEOUT 600)

add_test(NAME install.info COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_info.py
                                   $<TARGET_FILE:minimpi_command>)

# Like CMake's own switches, it is read in either case.
add_test(NAME install.ucc_option
         COMMAND ${CMAKE_COMMAND} -DMINIMPI_WITH_UCC=auto -DCMAKE_FIND_ROOT_PATH=/nonexistent
                 -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -P ${PROJECT_SOURCE_DIR}/cmake/Ucc.cmake)
