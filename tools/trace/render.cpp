#include "tools/trace/render.hpp"

#include <iostream>
#include <sstream>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/observe/trace_buffer.hpp"
#include "runtime/os/files.hpp"
#include "tools/trace/summary.hpp"

namespace minimpi::trace {

void save(const Timeline& timeline, const std::string& path) {
  os::replace_file(path, [&](std::FILE* file) {
    (path.ends_with(".json") ? write_chrome_trace : write_page)(timeline, file);
  });
}

void render(const std::string& path, bool profile) {
  std::ios::sync_with_stdio(false);
  std::ostringstream input;
  input << std::cin.rdbuf();
  const Timeline timeline = assemble(control::unpack<JobRecording>(input.view()));
  if (!path.empty()) save(timeline, path);
  if (profile) fmt::print("{}", profile_of(timeline));
}

}  // namespace minimpi::trace
