#include "tools/trace/render.hpp"

#include <iostream>
#include <memory>
#include <sstream>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/observe/trace_buffer.hpp"
#include "runtime/os/descriptor.hpp"

namespace minimpi::trace {

void save(const Timeline& timeline, const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "w"));
  if (!file) os::fail_errno("write " + path);
  (path.ends_with(".json") ? write_chrome_trace : write_page)(timeline, file.get());
  os::checked(std::fflush(file.get()), "write " + path);
}

void render(const std::string& path) {
  std::ios::sync_with_stdio(false);
  std::ostringstream input;
  input << std::cin.rdbuf();
  save(assemble(control::unpack<JobRecording>(input.view())), path);
}

}  // namespace minimpi::trace
