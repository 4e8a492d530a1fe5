// ranks: 2

#include <string>

#include "messages.hpp"

namespace messages {

static std::string text_of(int code) {
  char text[MPI_MAX_ERROR_STRING];
  int length = -1;
  MPI_Error_string(code, text, &length);
  CHECK_EQ(text[length], '\0');
  return text;
}

MPI_CASE(every_transfer_checks_every_argument) {
  struct Arguments {
    int error;
    void* buf;
    int count;
    MPI_Datatype type;
    int peer;
    int tag;
    MPI_Comm comm;
  };
  int value = 0;
  MPI_Comm freed;
  MPI_Comm_dup(MPI_COMM_WORLD, &freed);
  MPI_Comm stale = freed;
  MPI_Comm_free(&freed);
  MPI_Datatype uncommitted;
  MPI_Type_contiguous(1, MPI_INT, &uncommitted);
  MPI_Comm world = MPI_COMM_WORLD;
  for (const auto& [error, buf, count, type, peer, tag, comm] : {
           Arguments{MPI_ERR_BUFFER, nullptr, 1, MPI_INT, 0, 0, world},
           {MPI_ERR_BUFFER, MPI_IN_PLACE, 1, MPI_INT, 0, 0, world},
           {MPI_ERR_COUNT, &value, -1, MPI_INT, 0, 0, world},
           {MPI_ERR_TYPE, &value, 1, MPI_DATATYPE_NULL, 0, 0, world},
           {MPI_ERR_TYPE, &value, 1, uncommitted, 0, 0, world},
           {MPI_ERR_RANK, &value, 1, MPI_INT, 2, 0, world},
           {MPI_ERR_RANK, &value, 1, MPI_INT, MPI_ROOT, 0, world},
           {MPI_ERR_TAG, &value, 1, MPI_INT, 0, -1, world},
           {MPI_ERR_COMM, &value, 1, MPI_INT, 0, 0, MPI_COMM_NULL},
           {MPI_ERR_COMM, &value, 1, MPI_INT, 0, 0, nullptr},
           {MPI_ERR_COMM, &value, 1, MPI_INT, 0, 0, stale},
           {MPI_ERR_COMM, &value, 1, MPI_INT, 0, 0, reinterpret_cast<MPI_Comm>(uncommitted)},
           {MPI_ERR_COMM, &value, 1, MPI_INT, 0, 0, reinterpret_cast<MPI_Comm>(&value)},
       }) {
    MPI_Request request;
    for (const auto send : {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend}) {
      CHECK_ERROR(error, send(buf, count, type, peer, tag, comm));
    }
    for (const auto send : {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Send_init}) {
      CHECK_ERROR(error, send(buf, count, type, peer, tag, comm, &request));
    }
    for (const auto receive : {MPI_Irecv, MPI_Recv_init}) {
      CHECK_ERROR(error, receive(buf, count, type, peer, tag, comm, &request));
    }
    CHECK_ERROR(error, MPI_Recv(buf, count, type, peer, tag, comm, MPI_STATUS_IGNORE));
    CHECK_ERROR(error,
                MPI_Sendrecv_replace(buf, count, type, 0, 0, peer, tag, comm, MPI_STATUS_IGNORE));
  }
  MPI_Type_free(&uncommitted);

  CHECK_ERROR(MPI_ERR_RANK, MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, world));
  CHECK_ERROR(MPI_ERR_TAG, MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, world));
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Send_c(&value, INT64_MAX, MPI_INT, 0, 0, world));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Isend(&value, 1, MPI_INT, 0, 0, world, nullptr));
  CHECK_ERROR(MPI_ERR_RANK, MPI_Probe(2, 0, world, MPI_STATUS_IGNORE));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Iprobe(0, 0, world, nullptr, MPI_STATUS_IGNORE));
  CHECK_ERROR(MPI_ERR_COUNT, MPI_Waitall(-1, nullptr, MPI_STATUSES_IGNORE));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Waitall(1, nullptr, MPI_STATUSES_IGNORE));

  // None of them sent anything.
  MPI_Barrier(world);
  MPI_Iprobe(MPI_ANY_SOURCE, 0, world, &value, MPI_STATUS_IGNORE);
  CHECK_EQ(value, 0);
}

static MPI_Comm handled_comm;
static int handled_code;

static void note_error(MPI_Comm* comm, int* code, ...) {
  handled_comm = *comm;
  handled_code = *code;
}

MPI_CASE(a_handler_is_inherited_and_outlives_its_handle) {
  MPI_Errhandler handler, same;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm parent, child;
  MPI_Comm_dup(MPI_COMM_SELF, &parent);
  MPI_Comm_set_errhandler(parent, handler);
  MPI_Comm_get_errhandler(parent, &same);
  CHECK(same == handler);
  MPI_Errhandler stale = handler;
  MPI_Errhandler_free(&same);
  MPI_Errhandler_free(&handler);
  CHECK_ERROR(MPI_ERR_ERRHANDLER, MPI_Errhandler_free(&stale));
  MPI_Comm_dup(parent, &child);
  MPI_Comm_free(&parent);

  CHECK_EQ(MPI_Send(nullptr, 0, MPI_INT, 9, 0, child), MPI_ERR_RANK);
  CHECK(handled_comm == child && handled_code == MPI_ERR_RANK);
  CHECK(text_of(MPI_ERR_RANK).find("MPI_Send: there is no rank 9") != std::string::npos);
  CHECK_EQ(MPI_Comm_call_errhandler(child, MPI_ERR_IO), MPI_SUCCESS);
  CHECK_EQ(handled_code, MPI_ERR_IO);

  // A request's error goes to its own communicator.
  MPI_Request request;
  MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, child, &request);
  send_int(1, 0, 0, child);
  CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  CHECK_EQ(handled_code, MPI_ERR_TRUNCATE);

  MPI_Comm joined;
  CHECK_EQ(MPI_Comm_accept("", MPI_INFO_NULL, 0, child, &joined), MPI_ERR_PORT);
  CHECK(text_of(handled_code).find("MPI_Comm_accept") != std::string::npos);
  MPI_Comm_free(&child);
  CHECK_ERROR(MPI_ERR_ERRHANDLER, MPI_Comm_set_errhandler(MPI_COMM_WORLD, stale));
}

static void throw_error(MPI_Comm*, int* code, ...) { throw std::to_string(*code); }

MPI_CASE(a_handler_may_throw) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(throw_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  std::string caught;
  try {
    MPI_Send(nullptr, 0, MPI_INT, 0, -5, MPI_COMM_WORLD);
  } catch (const std::string& thrown) {
    caught = thrown;
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  CHECK(caught == std::to_string(MPI_ERR_TAG));
}

MPI_CASE(every_class_has_a_text) {
  for (int code = MPI_SUCCESS; code <= MPI_ERR_ABI; ++code) {
    CHECK_EQ(harness::error_class(code), code);
    CHECK(text_of(code).starts_with("MPI_"));
  }
  int unused = 0;
  CHECK_ERROR(MPI_ERR_ARG, MPI_Error_class(-1, &unused));
}

MPI_CASE(programs_add_and_remove_codes) {
  int error_class = 0, code = 0;
  MPI_Add_error_class(&error_class);
  MPI_Add_error_code(error_class, &code);
  CHECK(error_class > MPI_ERR_LASTCODE && harness::error_class(code) == error_class);
  CHECK(text_of(code).empty());
  MPI_Add_error_string(code, "100% {odd}");
  CHECK(text_of(code) == "100% {odd}");
  CHECK_ERROR(MPI_ERR_ARG, MPI_Add_error_string(MPI_ERR_RANK, "mine"));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Remove_error_code(code));
  MPI_Remove_error_string(code);
  CHECK_ERROR(MPI_ERR_ARG, MPI_Remove_error_class(error_class));
  MPI_Remove_error_code(code);
  MPI_Remove_error_class(error_class);
  CHECK_ERROR(MPI_ERR_ARG, MPI_Add_error_code(error_class, &code));
}

}  // namespace messages
