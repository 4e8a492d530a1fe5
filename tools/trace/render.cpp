#include "tools/trace/render.hpp"

#include <iostream>
#include <sstream>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/observe/trace_buffer.hpp"
#include "runtime/os/files.hpp"

namespace minimpi::trace {

void save(const Timeline& timeline, const std::string& path) {
  os::replace_file(path, [&](std::FILE* file) {
    (path.ends_with(".json") ? write_chrome_trace : write_page)(timeline, file);
  });
}

void render(const std::string& path) {
  std::ios::sync_with_stdio(false);
  std::ostringstream input;
  input << std::cin.rdbuf();
  save(assemble(control::unpack<JobRecording>(input.view())), path);
}

}  // namespace minimpi::trace
