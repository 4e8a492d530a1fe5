#include "runtime/net/passphrase.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

std::string_view without_line_ends(std::string_view text) {
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

}  // namespace

Identity identity_from(std::string_view passphrase, Rank rank, Encryption encryption) {
  const std::string_view text = without_line_ends(passphrase);
  return {.secret = derive_secret({}, text),
          .rank = rank,
          .same_user_only = text.empty(),
          .this_host_only = text.size() < kShortestPassphrase,
          .encryption = encryption};
}

std::string read_passphrase(const std::string& path) {
  constexpr std::size_t kLongestFile = 4096;
  std::string text(kLongestFile + 1, '\0');
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file != nullptr) text.resize(std::fread(text.data(), 1, text.size(), file));
  const int problem = file == nullptr || std::ferror(file) != 0 ? errno : 0;
  if (file != nullptr) std::fclose(file);
  if (problem != 0) {
    fail(Fault::invalid_argument, "cannot read the secret from {}: {}", path,
         std::generic_category().message(problem));
  }
  if (text.size() > kLongestFile) {
    fail(Fault::invalid_argument, "the secret in {} is over {} bytes long", path, kLongestFile);
  }
  if (without_line_ends(text).empty()) fail(Fault::invalid_argument, "{} holds no secret", path);
  return text;
}

void require_long_secret(const Identity& identity, std::string_view need) {
  if (!identity.this_host_only) return;
  fail(Fault::invalid_argument,
       "{} needs a secret of at least {} characters; `minimpi secret` makes one", need,
       kShortestPassphrase);
}

}  // namespace minimpi
