// Sessions let a library use MPI without MPI_Init. Each keeps the one runtime running, and offers
// the job's ranks as named groups, called process sets.

#include "api/c/session.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "api/c/entry.hpp"
#include "api/c/finalize.hpp"
#include "api/c/group.hpp"
#include "api/c/info.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

constexpr std::string_view kWorldSet = "mpi://WORLD";
constexpr std::string_view kSelfSet = "mpi://SELF";
constexpr std::array kProcessSets{kWorldSet, kSelfSet};
constexpr std::array<std::string_view, 4> kThreadLevelNames{
    "MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};

// Libraries open sessions without knowing of each other, so each gets the highest thread level.
void open_session(const Info& hints, const Errhandler& errhandler, MPI_Session& handle) {
  const auto level = value_of(hints, "thread_level");
  if (level && std::ranges::count(kThreadLevelNames, *level) == 0) {
    reject(MPI_ERR_ARG, "'{}' is not a thread level", *level);
  }
  Ref<Session> session = make_ref<Session>();
  session->errhandler = errhandler;
  MPI_Session opened = sessions.insert(std::move(session));
  try {
    acquire_runtime(MPI_THREAD_MULTIPLE);
  } catch (const std::exception&) {
    sessions.erase(opened);
    throw;
  }
  handle = opened;
}

void close_session(MPI_Session& handle) {
  complete_pending_work({.session = &to_session(handle)});
  sessions.erase(std::exchange(handle, MPI_SESSION_NULL));
  release_runtime(IfUnused::keep);
}

Group process_set(MPI_Session session, const char* name) {
  Group group{nullptr, sessions.at(session)};
  group.members = find_process_set(to_text(name, "the name"));
  if (!group.members) reject(MPI_ERR_ARG, "there is no process set '{}'", name);
  return group;
}

std::span<const std::string_view> process_sets(MPI_Session session, MPI_Info info) {
  to_session(session);
  to_hints(info);
  return kProcessSets;
}

void name_process_set(std::span<const std::string_view> names, int n, int& length, char* buffer) {
  if (n < 0 || n >= std::ssize(names)) reject(MPI_ERR_ARG, "there is no process set number {}", n);
  if (length != 0) write_text(names[n], buffer, to_size(length, MPI_ERR_ARG));
  length = static_cast<int>(names[n].size()) + 1;
}

Info session_hints(MPI_Session session) {
  to_session(session);
  return {{"thread_level", std::string(kThreadLevelNames.back())}, kMemoryKinds};
}

}  // namespace

Members find_process_set(std::string_view name) {
  const auto is = [&](std::string_view other) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    return std::ranges::equal(name, other, {}, lower, lower);
  };
  const Communicator& world = process.runtime->world();
  if (is(kWorldSet)) return world.members();
  return is(kSelfSet) ? to_members({world.rank()}) : nullptr;
}

MINIMPI_ENTRY(MPI_Session_init, (MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session),
              errhandler,
              open_session(to_hints(info), Errhandler::for_session(errhandler), out(session)))
MINIMPI_ENTRY(MPI_Session_finalize, (MPI_Session * session), session, close_session(out(session)))
MINIMPI_ENTRY(MPI_Session_get_info, (MPI_Session session, MPI_Info* info_used), session,
              out(info_used) = publish(session_hints(session)))
MINIMPI_ENTRY(MPI_Session_get_num_psets, (MPI_Session session, MPI_Info info, int* npset_names),
              session, out(npset_names) = static_cast<int>(process_sets(session, info).size()))
MINIMPI_ENTRY(MPI_Session_get_nth_pset,
              (MPI_Session session, MPI_Info info, int n, int* pset_len, char* pset_name), session,
              name_process_set(process_sets(session, info), n, out(pset_len), pset_name))
MINIMPI_ENTRY(MPI_Session_get_pset_info,
              (MPI_Session session, const char* pset_name, MPI_Info* info), session,
              out(info) = publish(Info{
                  {"mpi_size", std::to_string(process_set(session, pset_name).ranks().size())}}))
MINIMPI_ENTRY(MPI_Group_from_session_pset,
              (MPI_Session session, const char* pset_name, MPI_Group* newgroup), session,
              out(newgroup) = publish(process_set(session, pset_name)))
MINIMPI_HANDLE_ENTRIES(MPI_Session, MPI_Session, sessions)

}  // namespace minimpi::c
