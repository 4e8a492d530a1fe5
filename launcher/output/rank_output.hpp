#pragma once

#include <map>
#include <string>

#include "launcher/output/console.hpp"
#include "launcher/placement/plan.hpp"

namespace minimpi::launcher {

// Takes what the ranks print to the console or to files, with the tags that the user has asked for.
class RankOutput {
 public:
  // Creates the files, or empties them. Throws if it cannot.
  RankOutput(const OutputOptions& options, const JobPlan& plan, Console& console);

  // Empty text ends the stream.
  void write(Rank rank, Console::Stream stream, std::string_view text);
  // Writes all that is held back.
  void flush();

 private:
  std::string expand(std::string_view pattern, Rank rank) const;
  std::string path_of(Rank rank, Console::Stream stream) const;

  const OutputOptions& options_;
  const JobPlan& plan_;
  Console& console_;
  std::map<std::string, LineMerger> files_;  // by path, which ranks may share
};

}  // namespace minimpi::launcher
