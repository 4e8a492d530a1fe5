#include "api/c/diagnosis/race_check.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

struct WildcardMatch {
  Origin origin;
  std::uint64_t number;
  Rank source;
};

// What this rank has done since it last could have told another anything.
struct Silence {
  void end() {
    first_receive = receives;
    matches.clear();
  }

  std::uint64_t receives = 0;  // posted, ever
  std::uint64_t first_receive = 0;
  std::map<std::pair<ContextId, Tag>, WildcardMatch> matches;  // the first of each pattern
};

Silence& silence() {
  return lasting([] { return Silence(); });
}

void warn_of_race(const WildcardMatch& match, Rank rival) {
  if (rival == match.source) return;
  warn_about(match.origin, [&] {
    return fmt::format(
        "ranks {} and {} raced for the receive from MPI_ANY_SOURCE at {}; rank {} won this time",
        std::min(match.source, rival), std::max(match.source, rival), line_of(match.origin),
        match.source);
  });
}

}  // namespace

void RaceCheck::note_call(std::string_view name) {
  constexpr std::array kSilentCalls = {
      "MPI_Recv",   "MPI_Irecv", "MPI_Wait",      "MPI_Test",      "MPI_Probe",
      "MPI_Iprobe", "MPI_Wtime", "MPI_Get_count", "MPI_Comm_rank", "MPI_Comm_size"};
  const auto begins_name = [name](const char* prefix) { return name.starts_with(prefix); };
  if (std::ranges::none_of(kSilentCalls, begins_name)) silence().end();
}

RaceCheck::RaceCheck(const Envelope& pattern, Origin origin)
    : pattern_(pattern), origin_(origin), number_(silence().receives++) {}

void RaceCheck::complete(const Operation& receive, bool was_synchronous) const {
  const Envelope& message = receive.envelope;
  for (const Tag tag : {message.tag, kAnyTag}) {
    const auto earlier = silence().matches.find({message.context, tag});
    if (earlier != silence().matches.end() && earlier->second.number < number_) {
      warn_of_race(earlier->second, message.source);
    }
  }
  if (was_synchronous) return silence().end();
  if (pattern_.source != kAnySource || number_ < silence().first_receive) return;
  const WildcardMatch match{origin_, number_, message.source};
  silence().matches.try_emplace({pattern_.context, pattern_.tag}, match);
  if (const Arrival* rival = process.engine->probe(pattern_)) {
    warn_of_race(match, rival->envelope.source);
  }
}

}  // namespace minimpi::c
