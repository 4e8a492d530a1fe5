#include "runtime/os/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/wait.h>

#include "runtime/os/channels.hpp"
#include "runtime/os/process.hpp"

namespace minimpi::os {
namespace {

std::string last_component(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// A Fortran program calls this library through another, whose frames are not the program's.
bool is_fortran_binding(const void* address) {
  Dl_info where{};
  return ::dladdr(address, &where) != 0 &&
         last_component(where.dli_fname).starts_with("libmpifort");
}

// What addr2line prints first; empty if it is not installed.
std::string source_line(const std::string& object, std::uintptr_t address) {
  Ends output = make_pipe();
  const Descriptor nothing = open_null_device();
  Command command{{"addr2line", "-e", object, fmt::format("{:#x}", address)},
                  Environment::inherited()};
  command.stdio = {nothing.get(), output.far.get(), nothing.get()};
  const pid_t child = spawn(command).pid;
  if (child == 0) return {};
  output.far.reset();
  std::array<char, 4096> text{};
  const std::string line(text.data(), read_some(output.near.get(), text.data(), text.size()));
  ::waitpid(child, nullptr, 0);
  return line.substr(0, std::min(line.find('\n'), line.find(" (discriminator")));
}

}  // namespace

CallSite CallSite::of_this_thread() {
  CallSite site;
  site.depth_ = ::backtrace(site.frames_.data(), static_cast<int>(site.frames_.size()));
  return site;
}

int CallSite::entry_frame() const {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&of_this_thread), &library);
  bool inside = false;  // a sanitizer puts a frame of its own first
  for (int frame = 0; frame < depth_; ++frame) {
    Dl_info where{};
    ::dladdr(frames_[frame], &where);
    if (inside && where.dli_fbase != library.dli_fbase) return frame - 1;
    inside = where.dli_fbase == library.dli_fbase;
  }
  return -1;
}

std::string CallSite::function() const {
  const int frame = entry_frame();
  Dl_info where{};
  if (frame >= 0) ::dladdr(frames_[frame], &where);
  return where.dli_sname != nullptr ? where.dli_sname : "";
}

std::string CallSite::place() const {
  int frame = entry_frame();
  while (frame >= 0 && frame + 2 < depth_ && is_fortran_binding(frames_[frame + 1])) ++frame;
  Dl_info where{};
  link_map* object = nullptr;
  if (frame < 0 || ::dladdr1(frames_[frame + 1], &where, reinterpret_cast<void**>(&object),
                             RTLD_DL_LINKMAP) == 0) {
    return "an unknown place";
  }
  // One byte before the return address is still in the calling line.
  const auto address = reinterpret_cast<std::uintptr_t>(frames_[frame + 1]) - 1 - object->l_addr;
  const std::string path = *object->l_name != '\0' ? object->l_name : executable_path();
  const std::string line = source_line(path, address);
  const bool known = !line.empty() && !line.starts_with("??") && !line.ends_with('?');
  return known ? last_component(line) : fmt::format("{}+{:#x}", last_component(path), address);
}

}  // namespace minimpi::os
