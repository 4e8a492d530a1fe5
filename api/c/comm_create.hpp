#pragma once

#include <string_view>

#include "api/c/arguments.hpp"
#include "api/c/comm.hpp"
#include "api/c/group.hpp"

// What the calls that make communicators share. A null Ref stands for MPI_COMM_NULL.
namespace minimpi::c {

// Publishes what `make` returns. The result is MPI_COMM_NULL if that is null or it throws.
template <class Make>
void produce(MPI_Comm* newcomm, Make make) {
  out(newcomm, "the new communicator") = MPI_COMM_NULL;
  if (const Ref<Comm> comm = make()) *newcomm = publish(comm);
}

// Constructs a communicator that inherits from `parent`.
template <class... Args>
Ref<Comm> make_child(const Comm& parent, const Args&... args) {
  Ref<Comm> child = make_ref<Comm>(args...);
  child->errhandler = parent.errhandler;
  child->session = parent.session;
  return child;
}

// All of the parent's ranks in their order, and nothing that was attached to it.
Ref<Comm> same_ranks(Comm& parent);

// A context that no other call on any rank returns.
ContextId fresh_context();

// A context in which ranks that share no communicator can find each other by a name.
ContextId meeting_context(std::string_view name);
std::string_view to_meeting_name(const char* stringtag);

// Gives the members of a group, this rank among them, a communicator with a new context. `place` is
// the context in which they find each other. All must make their calls for one place and group in
// the same order. Revoking the `parent`, if there is one, ends the call.
Communicator agree_on_communicator(const Group& group, ContextId place,
                                   const Comm* parent = nullptr);

}  // namespace minimpi::c
