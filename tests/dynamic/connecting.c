// Stories of ports and names, for test_connecting.py.

#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "../support/descriptor_shortage.h"
#include "checks.h"

static const char* argument;
static char port[MPI_MAX_PORT_NAME];

// It prints the port's name, publishes it as the argument, and takes one client.
static MPI_Comm accept_client(void) {
  const int root = size_of(MPI_COMM_WORLD) - 1;
  if (rank_in(MPI_COMM_WORLD) == root) {
    MPI_Open_port(MPI_INFO_NULL, port);
    CHECK(strlen(port) < 256);
    MPI_Publish_name(argument, MPI_INFO_NULL, port);
    puts(port);
    fflush(stdout);
  }
  MPI_Comm client;
  MPI_Comm_accept(port, MPI_INFO_NULL, root, MPI_COMM_WORLD, &client);
  if (rank_in(MPI_COMM_WORLD) == root) {
    MPI_Unpublish_name(argument, MPI_INFO_NULL, port);
    MPI_Close_port(port);
  }
  return client;
}

static void server(void) {
  MPI_Comm client = accept_client();
  exercise_and_disconnect(&client, 0);
}

// Each way of awaiting any source finds out, though the two jobs have never talked.
static void deserted_server(void) {
  int* tolerant;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, &tolerant, &(int){0});
  const int failed = *tolerant ? MPIX_ERR_PROC_FAILED : MPI_ERR_PROC_ABORTED;
  MPI_Comm client = accept_client();
  MPI_Comm_set_errhandler(client, MPI_ERRORS_RETURN);
  puts("accepted");
  fflush(stdout);
  CHECK(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, client, MPI_STATUS_IGNORE) == failed);
  CHECK(MPI_Probe(MPI_ANY_SOURCE, 0, client, MPI_STATUS_IGNORE) == failed);
  CHECK(MPI_Iprobe(MPI_ANY_SOURCE, 0, client, &(int){0}, MPI_STATUS_IGNORE) == failed);
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, client, &request);
  CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) ==
        (*tolerant ? MPIX_ERR_PROC_FAILED_PENDING : failed));
  MPI_Cancel(&request);
  CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  MPI_Comm_disconnect(&client);
}

static void forgotten_server(void) {
  MPI_Comm client = accept_client();
  await_the_departed(client);
  MPI_Comm_disconnect(&client);
}

static void brief_client(void) {
  MPI_Comm other;
  MPI_Comm_connect(argument, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
}

// Rank 0 waits at its own port, where nobody answers, until rank 1 revokes or dies.
static void interrupted_root(void) {
  const int is_root = rank_in(MPI_COMM_WORLD) == 0;
  if (is_root) MPI_Open_port(MPI_INFO_NULL, port);
  int root_process = getpid();
  MPI_Comm comms[3];
  for (int i = 0; i < 3; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
  for (int i = 0; i < 3; ++i) {
    const int dies = i == 2;
    MPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
    // The root only sends this, so the next place where it can sleep is its port.
    MPI_Bcast(&root_process, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (is_root) {
      MPI_Comm other;
      const int code =
          (i == 1 ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, comms[i], &other);
      CHECK(class_of(code) == (dies ? MPIX_ERR_PROC_FAILED : MPIX_ERR_REVOKED));
    } else {
      await_asleep(root_process);
      dies ? raise(SIGKILL) : MPIX_Comm_revoke(comms[i]);
    }
  }
}

static void idle_client(void) {
  MPI_Comm other;
  MPI_Comm_connect(argument, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
  pause();
}

static void client(void) {
  MPI_Comm other;
  MPI_Comm_connect(argument, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
  exercise_and_disconnect(&other, 1);
}

static void look_up(void) {
  MPI_Lookup_name(argument, MPI_INFO_NULL, port);
  argument = port;
  client();
}

// Another job has published the same name.
static void same_name(void) {
  MPI_Publish_name(argument, MPI_INFO_NULL, "our own");
  MPI_Lookup_name(argument, MPI_INFO_NULL, port);
  CHECK(strcmp(port, "our own") == 0);
}

// The argument is a connected socket.
static void join(void) {
  const int socket = atoi(argument);
  MPI_Comm other;
  MPI_Comm_join(socket, &other);
  exercise_intercomm(other);
  MPI_Comm_disconnect(&other);
  char byte = 'x';
  CHECK(send(socket, &byte, 1, 0) == 1 && recv(socket, &byte, 1, 0) == 1 && byte == 'x');
}

static int try_to_connect(const char* name, const char* timeout, MPI_Comm comm) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "timeout", timeout);
  MPI_Comm other = MPI_COMM_SELF;
  const int code = MPI_Comm_connect(name, info, 0, comm, &other);
  CHECK(other == MPI_COMM_NULL);
  MPI_Info_free(&info);
  return class_of(code);
}

// For two ranks.
static void mistakes(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm other;
  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  if (rank_in(world) == 0) MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Bcast(port, sizeof port, MPI_CHAR, 0, world);
  CHECK(try_to_connect("nonsense", "0", world) == MPI_ERR_PORT);
  CHECK(try_to_connect(port, "soon", world) == MPI_ERR_INFO_VALUE);
  CHECK(class_of(MPI_Comm_accept(port, MPI_INFO_NULL, 1, world, &other)) == MPI_ERR_PORT);
  CHECK(class_of(MPI_Comm_accept(port, MPI_INFO_NULL, 2, world, &other)) == MPI_ERR_ROOT);
  char wrong_key[sizeof port];
  strcpy(wrong_key, port);
  wrong_key[strlen("minimpi/")] ^= 1;
  CHECK(try_to_connect(wrong_key, "0", world) == MPI_ERR_PORT);

  // The caller that gives up is not the one that a later accept gets.
  CHECK(try_to_connect(port, "1", world) == MPI_ERR_PORT);
  CHECK((rank_in(world) == 0 ? MPI_Comm_accept : MPI_Comm_connect)(
            port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other) == MPI_SUCCESS);
  exercise_intercomm(other);
  MPI_Comm_disconnect(&other);

  if (rank_in(world) == 0) CHECK(MPI_Close_port(port) == MPI_SUCCESS);
  CHECK(class_of(MPI_Close_port(port)) == MPI_ERR_PORT);
  CHECK(try_to_connect(port, "0", world) == MPI_ERR_PORT);
  CHECK(MPI_Comm_join(-1, &other) != MPI_SUCCESS);

  if (rank_in(world) != 0) return;
  CHECK(MPI_Publish_name(argument, MPI_INFO_NULL, "first") == MPI_SUCCESS);
  CHECK(class_of(MPI_Publish_name(argument, MPI_INFO_NULL, "second")) == MPI_ERR_SERVICE);
  CHECK(class_of(MPI_Unpublish_name(argument, MPI_INFO_NULL, "second")) == MPI_ERR_SERVICE);
  CHECK(MPI_Unpublish_name(argument, MPI_INFO_NULL, "first") == MPI_SUCCESS);
  CHECK(class_of(MPI_Lookup_name(argument, MPI_INFO_NULL, port)) == MPI_ERR_NAME);
}

// Rank 1 calls while rank 0 has no descriptor to spare.
static void shortage(void) {
  enum { LIMIT = 256 };
  const int serves = rank_in(MPI_COMM_WORLD) == 0;
  int taken[LIMIT];
  int count = 0;
  if (serves) {
    MPI_Open_port(MPI_INFO_NULL, port);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT});
    while ((taken[count] = dup(STDERR_FILENO)) >= 0) ++count;
  }
  MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
  if (serves) await_second_try_for_a_descriptor();
  while (count > 0) close(taken[--count]);
  MPI_Comm other;
  (serves ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
  MPI_Comm_disconnect(&other);
}

int main(int argc, char** argv) {
  static const Story stories[] = {{"server", server},
                                  {"client", client},
                                  {"look_up", look_up},
                                  {"same_name", same_name},
                                  {"join", join},
                                  {"mistakes", mistakes},
                                  {"shortage", shortage},
                                  {"deserted_server", deserted_server},
                                  {"idle_client", idle_client},
                                  {"forgotten_server", forgotten_server},
                                  {"brief_client", brief_client},
                                  {"interrupted_root", interrupted_root},
                                  {NULL, NULL}};
  MPI_Init(&argc, &argv);
  argument = argv[2];
  run_story(stories, argv[1]);
  MPI_Finalize();
}
