#include "runtime/net/secret.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "runtime/error.hpp"
#include "runtime/os/descriptor.hpp"
#include "tools/command/commands.hpp"

namespace minimpi::command {

// It never replaces a file, since a running group may depend on the secret there.
void make_secret(const std::string& path) {
  const std::string line = secret_to_text(random_secret()) + "\n";
  if (path.empty()) return fmt::print("{}", line);
  const os::Descriptor file(os::checked(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "create " + path));
  if (::write(file.get(), line.data(), line.size()) == std::ssize(line) && ::fsync(file.get()) == 0)
    return;
  ::unlink(path.c_str());
  fail(Fault::system, "cannot write the secret to {}", path);
}

}  // namespace minimpi::command
