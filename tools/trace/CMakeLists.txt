# The page is compiled in, so that a trace is one file and the command needs no others.
set(scripts page/model.js page/words.js page/timeline.js page/panels.js page/controls.js
            page/input.js)
file(READ page/page.html page_markup)
foreach(script ${scripts})
  file(READ ${script} text)
  string(APPEND page_script "${text}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.html ${scripts})
configure_file(page_text.hpp.in page_text.hpp @ONLY)

minimpi_layer(trace_view minimpi_runtime)
target_link_libraries(minimpi_trace_view PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(minimpi_trace_view PRIVATE ${PROJECT_BINARY_DIR})
target_compile_options(minimpi_trace_view PRIVATE $<$<CONFIG:Release>:-O1>)
