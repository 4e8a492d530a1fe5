#include "runtime/os/files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <random>

#include "runtime/os/descriptor.hpp"

namespace minimpi::os {
namespace {

struct CloseStream {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenStream = std::unique_ptr<std::FILE, CloseStream>;

OpenStream open_stream(const std::string& path, const char* mode, std::string_view action) {
  OpenStream file(std::fopen(path.c_str(), mode));
  if (!file) fail_errno(action);
  return file;
}

using StreamWriter = std::function<void(std::FILE*)>;

void write_to(const OpenStream& file, const StreamWriter& write, std::string_view action) {
  try {
    write(file.get());
  } catch (const std::system_error& error) {  // from fmt::print, which cannot name the file
    errno = error.code().value();
    fail_errno(action);
  }
  if (std::fflush(file.get()) != 0 || std::ferror(file.get()) != 0) fail_errno(action);
}

bool is_device_or_pipe(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_other(path, missing);
}

// A file that is to take the place of another. It is removed unless it does.
class Replacement {
 public:
  explicit Replacement(const std::string& path) : action_("write " + path), target_(path) {
    // A symbolic link stays, and the file that it leads to is replaced.
    constexpr int kMostLinks = 40;
    std::error_code missing;
    for (int links = 0; links < kMostLinks && is_symlink(target_, missing); ++links) {
      target_ = target_.parent_path() / read_symlink(target_);
    }
    struct stat old {};
    const bool has_old = ::stat(path.c_str(), &old) == 0 || errno != ENOENT;
    // Renaming would also replace a file that the user may not write.
    if (has_old) open_stream(path, "ae", action_);
    name_ = target_.parent_path() / fmt::format(".minimpi-{:08x}", std::random_device()());
    file_ = open_stream(name_, "wxe", action_);
    if (has_old) ::fchmod(::fileno(file_.get()), old.st_mode & ACCESSPERMS);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { ::unlink(name_.c_str()); }

  void complete(const StreamWriter& write) const {
    write_to(file_, write, action_);
    // Some file systems find that the disk is full only now.
    checked(::fsync(::fileno(file_.get())), action_);
    checked(std::rename(name_.c_str(), target_.c_str()), action_);
  }

 private:
  std::string action_;  // for error messages
  std::filesystem::path target_;
  std::filesystem::path name_;
  OpenStream file_;
};

}  // namespace

void replace_file(const std::string& path, const StreamWriter& write) {
  if (is_device_or_pipe(path)) {
    return write_to(open_stream(path, "we", "write " + path), write, "write " + path);
  }
  Replacement(path).complete(write);
}

void replace_file(const std::string& path, std::string_view contents) {
  replace_file(path,
               [&](std::FILE* file) { std::fwrite(contents.data(), 1, contents.size(), file); });
}

void check_replaceable(const std::string& path) {
  // Opening a pipe would wait for its reader, and closing it would end the reader's input.
  if (is_device_or_pipe(path)) {
    checked(::access(path.c_str(), W_OK), "write " + path);
  } else {
    const Replacement unused(path);
  }
}

}  // namespace minimpi::os
