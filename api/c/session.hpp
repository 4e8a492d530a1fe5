#pragma once

#include "api/c/errhandler.hpp"
#include "api/c/handles.hpp"
#include "api/c/send_buffer.hpp"

namespace minimpi::c {

// What an MPI_Session names.
struct Session : Counted {
  Errhandler errhandler;
  Ref<SendBuffer> send_buffer;
};

inline constinit HandleTable<MPI_Session, Ref<Session>> sessions;

inline Session& to_session(MPI_Session handle) { return *sessions.at(handle); }

// The members of "mpi://WORLD" or "mpi://SELF", in any case of letters; else null.
Members find_process_set(std::string_view name);

}  // namespace minimpi::c
