#include "launcher/output/rank_output.hpp"

#include <array>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "runtime/error.hpp"

namespace minimpi::launcher {
namespace {

std::string time_of_day() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%F %T ", ::localtime_r(&now, &local));
  return text.data();
}

}  // namespace

RankOutput::RankOutput(const OutputOptions& options, const JobPlan& plan, Console& console)
    : options_(options), plan_(plan), console_(console) {
  for (Rank rank = 0; rank < plan.size(); ++rank) {
    for (const Console::Stream stream : {Console::Stream::output, Console::Stream::error}) {
      const std::string path = path_of(rank, stream);
      if (path.empty() || files_.contains(path)) continue;
      std::error_code shown_below;
      std::filesystem::create_directories(std::filesystem::path(path).parent_path(), shown_below);
      if (!std::ofstream(path)) {
        fail(Fault::system, "cannot write {}: {}", path, std::strerror(errno));
      }
      files_.try_emplace(path, [this, path](LineMerger::Writer, std::string_view text) {
        console_.append_to_file(path, text);
      });
    }
  }
}

void RankOutput::write(Rank rank, Console::Stream stream, std::string_view text) {
  const std::string tag = (options_.timestamps ? time_of_day() : "") + expand(options_.tag, rank);
  const std::string path = path_of(rank, stream);
  if (path.empty() || options_.also_to_console) {
    console_.write(rank, stream, tag, text);
  }
  if (path.empty()) return;
  LineMerger& file = files_.at(path);
  const LineMerger::Writer writer = 2 * rank + (stream == Console::Stream::error ? 1 : 0);
  const auto now = LineMerger::Clock::now();
  text.empty() ? file.end(writer, now) : file.write(writer, tag, text, now);
  file.poll(now);
}

void RankOutput::flush() {
  for (auto& [path, file] : files_) file.flush();
  console_.flush();
}

std::string RankOutput::expand(std::string_view pattern, Rank rank) const {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%' || at + 1 == pattern.size()) {
      text += pattern[at];
      continue;
    }
    const std::size_t host = plan_.host_of[rank];
    switch (pattern[++at]) {
      case 'r':
        text += std::to_string(rank);
        break;
      case 'R':
        text += fmt::format("{:0{}}", rank, std::to_string(plan_.size()).size());
        break;
      case 'h':
        text += plan_.hosts[host].name;
        break;
      case 'p':
        text += std::to_string(host);
        break;
      case 'g':  // MPICH's number for the job
        text += '0';
        break;
      default:
        text += pattern[at] == '%' ? "%" : pattern.substr(at - 1, 2);
    }
  }
  return text;
}

std::string RankOutput::path_of(Rank rank, Console::Stream stream) const {
  const bool is_output = stream == Console::Stream::output || options_.merges_streams;
  return expand(is_output ? options_.output_file : options_.error_file, rank);
}

}  // namespace minimpi::launcher
