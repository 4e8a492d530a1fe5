// Usage: stored_member FOLDER RANK SECRET
// One of two members that meet through a store, whose keys are symbolic links in the folder.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <minimpi/minimpi.hpp>

int main(int /*argc*/, char** argv) try {
  namespace fs = std::filesystem;
  const auto path_of = [&](std::string key) {
    std::ranges::replace(key, '/', '-');
    return fs::path(argv[1]) / key;
  };
  const auto set = [&](const std::string& key, const std::string& value) {
    std::error_code both_have_set_it;
    fs::create_symlink("=" + value, path_of(key), both_have_set_it);
  };
  const auto get = [&](const std::string& key) -> std::optional<std::string> {
    if (!fs::is_symlink(path_of(key))) return std::nullopt;
    return fs::read_symlink(path_of(key)).string().substr(1);
  };
  minimpi::Group group = minimpi::join(
      {.store = {"group", set, get}, .rank = std::stoi(argv[2]), .size = 2, .secret = argv[3]});
  std::printf("a group of %d\n", group.allreduce_value(1, minimpi::sum));
} catch (const minimpi::Error& error) {
  std::puts(error.what());
}
