// Programs with one window that end badly. Usage: window_stories STORY allocated|created

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static const char* story;
static int rank;
static MPI_Win win;
static int value = 1;

static int is(const char* name) { return strcmp(story, name) == 0; }

static MPI_Group only(int member) {
  MPI_Group world;
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &member, &group);
  return group;
}

static int put(int target) { return MPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, win); }

// Returns once the lock is held.
static int take_lock(int type, int target) {
  const int code = MPI_Win_lock(type, target, 0, win);
  return code != MPI_SUCCESS ? code : MPI_Win_flush(target, win);
}

// minirun would end the job at a rank's death, so the rank is a child of the process that it sees.
static void hide_death_from_minirun(void) {
  int status = 0;
  if (fork() == 0) return;
  wait(&status);
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  for (;;) pause();
}

// It would also end the job soon after the rank's connection to it closed, so a child keeps that
// open. The bare system call passes by the library's fork handler.
static void stay_connected_to_minirun(void) {
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) != 0) return;
  for (int descriptor = 3; descriptor < 256; ++descriptor) {
    struct sockaddr_un peer = {0};
    getpeername(descriptor, (struct sockaddr*)&peer, &(socklen_t){sizeof peer});
    if (memcmp(peer.sun_path, "\0minirun-", 9) != 0) close(descriptor);
  }
  for (;;) pause();
}

// What rank 0 does after rank 2's death. Rank 1 lives on, and serves.
static int meet_death(void) {
  int code = MPI_SUCCESS;
  if (is("dead-holder") || is("dead-sharer")) return take_lock(MPI_LOCK_EXCLUSIVE, 1);
  if (is("dead-at-fence")) return MPI_Win_fence(0, win);
  if (is("dead-origin")) return MPI_Win_post(only(2), 0, win), MPI_Win_wait(win);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
  while (code == MPI_SUCCESS) {
    MPI_Request request;
    code = MPI_Rget(&value, 1, MPI_INT, 2, 0, 1, MPI_INT, win, &request);
    if (code == MPI_SUCCESS) code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (code == MPI_SUCCESS) code = MPI_Win_flush(2, win);
  }
  return code;
}

static void tell_of_death(void) {
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  if (rank == 2 && is("dead-holder")) take_lock(MPI_LOCK_EXCLUSIVE, 1);
  if (rank == 2 && is("dead-sharer")) take_lock(MPI_LOCK_SHARED, 1);
  // Rank 2 dies only when the others have left every collective.
  if (rank != 2) MPI_Send(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD);
  if (rank == 2) {
    for (int other = 0; other < 2; ++other)
      MPI_Recv(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    stay_connected_to_minirun();
    raise(SIGKILL);
  }
  MPI_Recv(NULL, 0, MPI_INT, rank == 0 ? 2 : 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  printf("%s\n", meet_death() == MPI_ERR_PROC_ABORTED ? "told of the death" : "another outcome");
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  story = argv[1];
  const int deadly = strncmp(story, "dead-", 5) == 0;
  if (deadly) hide_death_from_minirun();
  static int cell;
  int* base = NULL;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[2], "allocated") == 0) {
    MPI_Win_allocate(sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  } else {
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  }
  MPI_Win_set_name(win, "table");

  if (deadly) tell_of_death();
  if (is("crossed-locks")) {
    take_lock(MPI_LOCK_EXCLUSIVE, rank);
    MPI_Barrier(MPI_COMM_WORLD);
    take_lock(MPI_LOCK_EXCLUSIVE, 1 - rank);
  }
  if (is("no-start") && rank == 0) MPI_Win_post(only(1), 0, win), MPI_Win_wait(win);
  if (is("locked-put") || is("other-type") || is("left-locked")) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - rank, 0, win);
    MPI_Put(&value, 1, MPI_INT, 1 - rank, 0, 1, is("other-type") ? MPI_FLOAT : MPI_INT, win);
    (is("left-locked") ? MPI_Win_flush : MPI_Win_unlock)(1 - rank, win);
  }
  if (is("other-assertion")) MPI_Win_fence(rank == 0 ? MPI_MODE_NOPRECEDE : 0, win);
  if (is("no-epoch")) put(0);
  is("left-locked") ? MPI_Barrier(MPI_COMM_WORLD) : MPI_Win_free(&win);
  MPI_Finalize();
}
