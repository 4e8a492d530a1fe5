#pragma once

// What the tests of command lines share.

#include <gtest/gtest.h>
#include <unistd.h>

#include <deque>
#include <filesystem>
#include <fstream>

#include "launcher/options/text_file.hpp"
#include "launcher/output/text.hpp"
#include "launcher/placement/plan.hpp"
#include "runtime/error.hpp"

namespace minimpi::launcher {

// A variable that is set for as long as this lives.
class ScopedVariable {
 public:
  explicit ScopedVariable(std::string_view assignment) : name_(cut(assignment, '=').first) {
    ::setenv(name_.c_str(), std::string(cut(assignment, '=').second).c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ~ScopedVariable() { ::unsetenv(name_.c_str()); }

 private:
  std::string name_;
};

class ScopedFile {
 public:
  explicit ScopedFile(std::string_view text) {
    ::close(::mkstemp(path.data()));
    std::ofstream(path) << text;
  }
  ScopedFile(const ScopedFile&) = delete;
  ~ScopedFile() { ::unlink(path.c_str()); }

  std::string path = std::filesystem::temp_directory_path() / "minirun-test-XXXXXX";
};

// Gives `use` the options of a line, which may start with variables, as in a shell.
template <class Use>
auto with_options(std::string_view line, Use use) {
  std::vector<std::string> words = shell_words(line);
  std::deque<ScopedVariable> variables;
  while (!words.empty() && !words[0].starts_with('-') && words[0].find('=') != std::string::npos) {
    variables.emplace_back(words[0]);
    words.erase(words.begin());
  }
  return use(parse_options(words).value());
}

inline Options options_of(std::string_view line) {
  return with_options(line, [](Options options) { return options; });
}

inline JobPlan plan_of(std::string_view line) { return with_options(line, plan_job); }

// Each rank's host, in a row.
inline std::string placement(std::string_view line) {
  const JobPlan plan = plan_of(line);
  std::string row;
  for (const std::size_t host : plan.host_of) row += plan.hosts[host].name;
  return row;
}

template <class Action>
testing::AssertionResult is_refused(Action action, std::string_view reason) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(reason) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "refused with: " << error.what();
  }
  return testing::AssertionFailure() << "accepted";
}

}  // namespace minimpi::launcher
