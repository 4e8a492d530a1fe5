#include "api/c/diagnosis/epilogue.hpp"

#include "api/c/request.hpp"
#include "api/c/windows/diagnosis.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/report_channel.hpp"
#include "runtime/connect/connected_jobs.hpp"
#include "runtime/observe/recorder.hpp"
#include "runtime/observe/wait_reporter.hpp"
#include "runtime/runtime.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

constexpr std::size_t kMostHistories = 32;
constexpr std::size_t kMostComplaints = 5;

diagnosis::Epilogue& epilogue() {
  return lasting([] { return diagnosis::Epilogue(); });
}

std::string last_call_of(const Team& team) {
  const Collective kind = team.last_kind();
  if (kind == Collective::other) return "a neighbour exchange or the making of a communicator";
  return is_rooted(kind) ? fmt::format("{} with root {}", name_of(kind), team.last_root())
                         : std::string(name_of(kind));
}

std::uint64_t digest_of(const Team& team) {
  return derive_context(derive_context(team.comm().context(), team.calls()), team.history());
}

void keep_history(const Comm& comm) {
  const Team& team = comm.team;
  if (team.comm().size() == 1 || team.comm().spans_jobs() ||
      epilogue().histories.size() == kMostHistories)
    return;
  epilogue().histories.push_back(
      {team.comm().context(), display_name(comm), digest_of(team),
       team.calls() == 0
           ? "made none"
           : fmt::format("made {}, the last being {}", team.calls(), last_call_of(team))});
}

// A long list would cost more than it tells: few other ranks can be left to run.
std::vector<Rank> members_of_blocking_collective() {
  constexpr Rank kMostListed = 256;
  const Comm* comm = find_comm_where([](const Comm& each) { return each.in_blocking_collective; });
  if (comm == nullptr || comm->team.comm().size() > kMostListed) return {};
  std::vector<Rank> ranks(comm->team.comm().size());
  for (Rank member = 0; member < std::ssize(ranks); ++member) {
    ranks[member] = comm->team.comm().job_rank(member);
  }
  return ranks;
}

void report_unfinished_work() {
  std::vector<std::string>& complaints = epilogue().complaints;
  requests.for_each([&](const std::unique_ptr<Request>& request) {
    if (request->life == Request::Life::inactive || complaints.size() == kMostComplaints) return;
    const Operation* awaited = request->awaited();
    std::string& complaint = complaints.emplace_back("never completed a request");
    if (awaited != nullptr) {
      complaint += fmt::format(" (peer {}, tag {})", awaited->peer, awaited->envelope.tag);
    }
    if (const Origin origin = request->origin()) complaint += ", begun at " + line_of(origin);
  });
  for (std::string& line : describe_unfreed_windows()) complaints.push_back(std::move(line));
  epilogue().warnings = describe_leaks();
  process.engine->progress();
  for (const std::string& message : process.runtime->wait_reporter().unreceived(kMostComplaints)) {
    complaints.push_back(fmt::format("never received a message ({})", message));
  }
}

}  // namespace

std::string display_name(const Comm& comm) {
  if (!comm.name.empty()) return comm.name;
  return fmt::format("an unnamed communicator of {} ranks", comm.team.comm().size());
}

void set_report_vocabulary() {
  diagnosis::Vocabulary& vocabulary = process.runtime->wait_reporter().vocabulary;
  vocabulary.communicator = [](ContextId context) -> std::optional<std::string> {
    if (context == 0) return "MPI_COMM_WORLD";  // even while MPI_Finalize takes it apart
    const Comm* comm =
        find_comm_where([&](const Comm& each) { return each.peers.context() == context; });
    return comm != nullptr ? std::optional(display_name(*comm)) : std::nullopt;
  };
  vocabulary.peer = [](Rank peer) {
    if (peer < process.engine->job().size) return std::to_string(peer);
    return fmt::format("{} of another job", process.runtime->connected_jobs().process(peer).rank);
  };
  vocabulary.collective_members = members_of_blocking_collective;
  vocabulary.open_epochs = describe_open_epochs;
  vocabulary.last_collective = [] {
    const Comm* comm = find_comm_where([](const Comm& each) {
      return each.team.comm().context() == process.workspace->last_context;
    });
    if (comm == nullptr) return std::string();
    return fmt::format("collective {} on {}: {}", comm->team.calls(), display_name(*comm),
                       last_call_of(comm->team));
  };
}

// The balance is a checksum over all ranks: the terms cancel only if all members made the same
// calls. Rank r adds hash(digest, r) and subtracts hash(digest, r + 1), round the ring.
void note_end_of(const Comm& comm) {
  const Communicator& members = comm.team.comm();
  if (comm.team.calls() != 0 && !members.spans_jobs()) {  // minirun hears only its own ranks
    const std::uint64_t digest = digest_of(comm.team);
    epilogue().balance += derive_context(digest, members.rank()) -
                          derive_context(digest, (members.rank() + 1) % members.size());
  }
  if (&comm == process.world) keep_history(comm);
  if (trace::Recorder* recorder = process.engine->job().recorder; recorder && !comm.name.empty()) {
    recorder->name_communicator(comm.peers.context(), comm.name);
  }
}

void report_epilogue() {
  comms.for_each([](const Ref<Comm>& comm) {
    note_end_of(*comm);
    keep_history(*comm);
  });
  epilogue().saw_failure = process.engine->job().failures() != 0;
  if (process.checking) report_unfinished_work();
  const diagnosis::Epilogue gathered = std::exchange(epilogue(), {});
  if (diagnosis::ReportChannel* reports = process.runtime->bootstrap().launcher().reports()) {
    return reports->report(control::Kind::epilogue, control::pack(gathered));
  }
  for (const std::string& complaint : gathered.complaints) {
    process.runtime->log().write(LogLevel::warning, "{}", complaint);
  }
  for (const std::string& warning : gathered.warnings) {
    process.runtime->log().write(LogLevel::warning, "{}", warning);
  }
}

}  // namespace minimpi::c
